//! Outer values and ranges of types that a kernel cannot take.

#[accrt::offload]
fn wrapper(a: &mut [u32], scale: std::num::NonZeroU32) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] /= scale;
    }
}

#[accrt::offload]
fn iterators(a: &mut [f64], picks: std::collections::BTreeSet<usize>) {
    #[acc(parallel loop)]
    for value in a.iter_mut().filter(|value| **value > 0.0) {
        *value = 0.0;
    }
    #[acc(parallel loop)]
    for i in picks {
        a[i] = 0.0;
    }
}

struct Underived(f64);

#[accrt::offload]
fn constructs(a: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = Underived(1.0).0;
    }
}

#[accrt::offload]
fn private_vec(a: &mut [f64], mut scratch: Vec<f64>) {
    #[acc(parallel loop private(scratch))]
    for i in 0..a.len() {
        scratch[0] = a[i];
        a[i] = scratch[0];
    }
}

fn main() {}
