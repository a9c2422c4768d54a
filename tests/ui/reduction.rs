//! Reduction variables that are used in other ways.

#[accrt::offload]
fn misused(a: &mut [f64], mut sum: f64) {
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i];
        a[i] = sum;
    }
    #[acc(parallel loop reduction(max: sum))]
    for i in 0..a.len() {
        sum += a[i];
    }
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..a.len() {
        a[i] = 0.0;
    }
    println!("{sum}");
}

#[accrt::offload]
fn subtracts(a: &[u32], mut left: u32) {
    #[acc(parallel loop reduction(+: left))]
    for i in 0..a.len() {
        left -= a[i];
    }
    #[acc(parallel loop reduction(+: left))]
    for _ in 0..9 {
        let mut own = 100_u32;
        #[acc(loop vector reduction(+: own))]
        for value in a {
            own -= value;
        }
        left += own;
    }
    println!("{left}");
}

fn main() {}
