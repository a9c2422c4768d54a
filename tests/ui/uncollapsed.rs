#![deny(deprecated)]

#[accrt::routine]
fn half(len: usize) -> usize {
    len / 2
}

#[accrt::offload]
fn fill(a: &mut [f64], n: usize) {
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        for i in 0..half(n) {
            a[j * n + i] = 0.0;
        }
    }
    // A triangle cannot be collapsed, however it is written.
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        let end = half(j);
        for i in 0..end {
            a[j * n + i] = 1.0;
        }
    }
}

fn main() {}
