//! Loops whose iterations depend on each other.

#[accrt::offload]
fn dependent(a: &mut [f64], targets: &mut [usize], mut hits: usize) {
    #[acc(parallel loop)]
    for i in 1..99 {
        a[i] = a[i - 1] + a[i + 1];
    }
    #[acc(parallel loop)]
    for i in 0..99 {
        a[0] += i as f64;
    }
    #[acc(parallel loop)]
    for i in 0..a.len() {
        targets[targets[i]] = i;
    }
    #[acc(parallel loop)]
    for i in 0..a.len() {
        hits += i % 2;
    }
    println!("{hits}");
}

fn main() {}
