//! Mistakes that rustc finds without the directive too, and must report only once.

#[accrt::offload]
fn immutable(a: &[f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
}

#[accrt::offload]
fn mismatched(a: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = i;
    }
}

#[accrt::offload]
fn unknown_in_a_loop(a: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = missing;
    }
}

#[accrt::offload]
fn unknown_in_a_clause() {
    #[acc(data copy(absent))]
    {}
}

fn main() {}
