//! `offload` is missing, or not on a function.

#[accrt::offload(fast)]
fn with_arguments() {}

struct Grid(Vec<f64>);

#[accrt::offload(callee)]
impl Grid {
    fn clear(&mut self) {
        #[acc(parallel loop)]
        for i in 0..self.0.len() {
            self.0[i] = 0.0;
        }
    }
}

fn without_offload() {
    accrt::acc!(wait);
}

fn main() {}
