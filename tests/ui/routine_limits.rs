//! Functions that cannot be routines.

#[accrt::routine]
fn factorial(n: u64) -> u64 {
    if n == 0 { 1 } else { n * factorial(n - 1) }
}

#[accrt::routine]
unsafe fn unchecked() {}

#[accrt::routine]
fn evens() -> impl Iterator<Item = u32> {
    (0..9).step_by(2)
}

#[accrt::routine]
const MISPLACED: u8 = 0;

fn main() {}
