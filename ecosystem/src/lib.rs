//! Compiles and runs the code in the manual's page on other crates.
#![doc = include_str!("../../docs/ecosystem.md")]
