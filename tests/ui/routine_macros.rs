//! Other macros, whose work a kernel would not see.

#[accrt::routine]
#[accrt::offload]
fn below(x: f64) -> f64 {
    x
}

#[accrt::offload]
#[accrt::routine]
#[inline]
#[rustfmt::skip]
fn above(x: f64) -> f64 {
    x
}

struct Cell(f64);

#[accrt::routine]
impl Cell {
    #[cfg_attr(all(), inline, cfg_attr(all(), accrt::offload))]
    fn enabled(&self) -> f64 {
        self.0
    }

    #[cfg_attr(any(), accrt::offload)]
    fn disabled(&self) -> f64 {
        self.0
    }

    #[cfg(any())]
    #[accrt::offload]
    fn absent(&self) {}
}

mod renamed {
    use std::prelude::v1::Debug as PartialEq;

    #[accrt::routine]
    #[derive(PartialEq)]
    struct Pair(f64, f64);
}

fn main() {}
