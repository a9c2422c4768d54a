//! Calls of what is not a routine.

fn plain(x: f64) -> f64 {
    x
}

#[derive(Clone, Copy, accrt::Value)]
struct Cell(f64);

impl Cell {
    fn energy(self) -> f64 {
        self.0
    }

    fn abs(self) -> f64 {
        -self.0
    }
}

#[accrt::offload]
fn calls(a: &mut [f64], cell: Cell) {
    #[acc(parallel loop)]
    for i in 0..a.len() {
        a[i] = plain(a[i]);
        a[i] += cell.energy();
        a[i] += cell.abs();
    }
}

#[accrt::routine]
trait Model {
    fn rate(&self) -> f64 {
        1.0
    }
}

impl Model for Cell {
    fn rate(&self) -> f64 {
        2.0
    }
}

fn main() {}
