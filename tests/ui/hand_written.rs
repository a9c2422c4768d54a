const KERNEL: accrt::Kernel = accrt::Kernel::source("k", "").grid(1).block(1);

#[accrt::offload]
fn total(a: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum) unsafe(kernel(KERNEL, &a)))]
    for i in 0..a.len() {
        sum += a[i];
    }
    sum
}

#[accrt::offload]
fn misplaced(a: &mut [f64]) {
    #[acc(parallel unsafe(kernel(KERNEL, &mut a)))]
    {}
    #[acc(parallel loop unsafe(kernel(KERNEL, &mut a[1..])))]
    for i in 1..a.len() {
        a[i] = 0.0;
    }
}

#[accrt::offload]
fn unborrowed(a: &[f64], b: &mut [f64]) {
    #[acc(parallel loop unsafe(kernel(KERNEL, a, &mut b)))]
    for i in 0..a.len() {
        b[i] = a[i];
    }
}

fn main() {}
