//! Only a `callee` can be marked.

fn plain(_: &mut [f64]) {}

#[accrt::offload]
fn no_callee(_: &mut [f64]) {}

struct Solver;

impl Solver {
    fn step(&self, _: &mut [f64]) {}
}

#[accrt::offload]
fn calls(a: &mut [f64]) {
    #[acc(data copy(a))]
    {
        #[acc(call)]
        plain(a);
        #[acc(call)]
        no_callee(a);
        #[acc(call)]
        Solver.step(a);
        #[acc(call)]
        Solver::step(&Solver, a);
    }
}

fn main() {}
