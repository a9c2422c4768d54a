//! Clauses whose arguments make no sense.

#[accrt::offload]
fn clauses(a: &[f64], n: usize) {
    #[acc(data)]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(data copy)]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(data copy())]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(data copy(a[0]))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(data copy(a[0:n]))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(data copy(a.iter()))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop collapse(n))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop collapse(1) collapse(1))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop if(true) if(false))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop if(n > 1, n < 9))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop reduction(+:))]
    for _ in 0..n {}
    #[acc(parallel loop reduction(n))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop reduction(-: n))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop reduction(+: a.len()))]
    for _ in 0..n {
        let _ = a[0];
    }
    #[acc(parallel loop reduction(+: n) reduction(max: n))]
    for _ in 0..n {
        let _ = a[0];
    }
}

fn main() {}
