//! What a body may be written in, beyond numbers and subscripts.

mod closures;
mod effects;
mod enums;
mod items;
mod iterators;
mod lists;
mod mapped_structs;
mod namesakes;
mod operators;
mod patterns;
mod ports;
mod records;
mod references;
mod regions;
mod routines;
