//! Nests that collapsing would change.

#[accrt::offload]
fn nests(a: &mut [f64], n: usize, i: usize, width: fn() -> usize) {
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        a[j] = 0.0;
    }
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        let start = j * i;
        for i in 0..n {
            a[start + i] = 0.0;
        }
    }
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        let mut x = 0.0;
        for i in 0..n {
            x += 1.0;
            a[j * n + i] = x;
        }
    }
    #[acc(parallel loop collapse(2))]
    for mut j in 0..n {
        for i in 0..n {
            j += 1;
            a[j * n + i] = 0.0;
        }
    }
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        for i in 0..j {
            a[j * n + i] = 0.0;
        }
    }
    #[acc(parallel loop collapse(2))]
    for j in 0..n {
        for i in 0..width() {
            a[j * n + i] = 0.0;
        }
    }
}

fn main() {}
