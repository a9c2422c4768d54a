//! A marked call is refused where the plain one might run another method of the same name.

struct Solver;

impl Solver {
    #[accrt::offload(callee)]
    fn step(&mut self, _a: &mut [f64]) {}
}

trait Scheme {
    fn step(&self, _: &mut [f64]) {}
}

impl Scheme for Solver {}

struct Logged(Solver);

impl Logged {
    fn step(&mut self, _: &mut [f64]) {}
}

impl std::ops::Deref for Logged {
    type Target = Solver;

    fn deref(&self) -> &Solver {
        &self.0
    }
}

#[accrt::offload]
fn calls(a: &mut [f64], mut solver: Solver, mut logged: Logged) {
    #[acc(data copy(a))]
    {
        #[acc(call)]
        solver.step(a);
        #[acc(call)]
        logged.step(a);
    }
}

fn main() {}
