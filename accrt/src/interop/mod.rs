//! Lets directives take the types of other crates. Each is behind the feature of that crate's name.

#[cfg(feature = "ndarray")]
mod ndarray;
