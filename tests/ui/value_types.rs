//! Outer values and ranges of types that a kernel cannot take.

#[accrt::offload]
fn wrapper(a: &mut [u32], scale: std::num::NonZeroU32) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] /= scale;
    }
}

#[accrt::offload]
fn iterator(a: &mut [f64], picks: Vec<usize>) {
    #[acc(parallel loop)]
    for i in picks {
        a[i] = 0.0;
    }
}

fn main() {}
