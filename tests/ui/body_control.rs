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
fn statements(a: &mut [f64], weights: &[f64]) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        const HALF: f64 = 0.5;
        println!("{i}");
        let 0 = i else { continue };
        for _weight in weights {}
        let _unit = {};
        let _value = loop {
            break 1;
        };
        a[i] = match i {
            0 => HALF,
            _ => 1.0,
        };
    }
}

fn main() {}
