//! Statements that cannot be atomic, and hints that have no effect.
#![deny(deprecated)]

#[accrt::offload]
fn atomics(a: &mut [f64], n: usize) {
    #[acc(parallel loop)]
    for i in 0..n {
        #[acc(atomic)]
        a[0] = a[1] + 1.0;
        #[acc(atomic capture)]
        a[0] += 1.0;
        #[acc(atomic compare)]
        a[0] += 1.0;
        let _ = i;
    }
    #[acc(atomic)]
    {
        a[0] += 1.0;
    }
}

#[accrt::offload]
fn hints(a: &mut [f64], b: &[f64], n: usize) {
    #[acc(parallel loop num_gangs(8) vector_length(n) tile(32, 4) unsafe(independent(b)))]
    for j in 0..n {
        for i in 0..n {
            acc!(cache(a[j * n..][..n]));
            a[j * n + i] = 0.0;
        }
    }
    let mut last = b[0];
    #[acc(kernels loop)]
    for i in 0..n {
        last = 0.5 * last + a[i];
        a[i] = last;
    }
}

fn main() {}
