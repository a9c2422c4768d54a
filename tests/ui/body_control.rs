//! Jumps and statements that a kernel cannot hold.

#[accrt::offload]
fn jumps(a: &mut [f64]) {
    'steps: for _ in 0..2 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            if a[i] < 0.0 {
                break;
            } else if a[i] < 1.0 {
                continue 'steps;
            } else if a[i] < 2.0 {
                return;
            }
        }
    }
}

#[accrt::offload]
fn statements(a: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        fn nested() {}
        format!("{i}");
        a[i] = 0.0;
    }
}

fn main() {}
