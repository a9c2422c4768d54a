//! What a body may be written in, beyond numbers and subscripts.

mod closures;
mod enums;
mod iterators;
mod lists;
mod patterns;
mod records;
mod references;
mod regions;
mod routines;
