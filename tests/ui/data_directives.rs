//! Data directives that are malformed or misplaced, and clauses that have no effect.

use accrt::Array;

struct Grid {
    cells: Vec<f64>,
}

#[accrt::offload]
fn malformed(a: &Array<f64, 2>, grid: &Grid) {
    acc!(enter copyin(a));
    acc!(enter data);
    acc!(enter data copyout(a));
    acc!(exit data delete(a) finalize(a));
    acc!(update self);
    acc!(enter data copyin(zero: a));
    acc!(update device(always: a));
    acc!(enter data copyin(a[[0..2, 1]]));
    acc!(wait(devnum: 0: 1));
    acc!(wait async async(2));
    acc!(set);
    acc!(init device_type(radeon));
    #[acc(data default(shared))]
    {}
    #[acc(update self(a))]
    {}
    #[acc(host_data use_device(grid.cells))]
    {}
    #[acc(parallel loop)]
    for _ in 0..a.len() + grid.cells.len() {
        acc!(update self(a));
    }
}

#[accrt::offload]
fn without_effect(a: &Array<f64>) {
    acc!(enter data copyin(always, readonly: a));
    acc!(exit data copyout(zero: a));
    acc!(declare link(a));
}

fn main() {}
