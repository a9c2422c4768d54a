//! A loop that a GPU runs as a hand-written kernel, which uses shared memory.
//!
//! The body is still what the other devices run, what tells accrt which data to move, and what `ACCRT_COMPARE=1`
//! holds the kernel to.

use accrt::{Array, Kernel};
use clap::Parser;

const SIDE: usize = 32;
const TRANSPOSE: Kernel = Kernel::source("transpose", include_str!("transpose.cu")).block([SIDE, 8]);

#[derive(Parser)]
struct Arguments {
    #[arg(default_value_t = 4000)]
    rows: u16,
    #[arg(default_value_t = 3000)]
    columns: u16,
}

#[accrt::offload]
fn transpose(from: &Array<f32, 2>, to: &mut Array<f32, 2>) {
    let [rows, columns] = from.shape();
    let kernel = TRANSPOSE.grid([columns.div_ceil(SIDE), rows.div_ceil(SIDE)]);
    #[acc(parallel loop collapse(2) unsafe(kernel(kernel, &from, &mut to, rows, columns)))]
    for j in 0..rows {
        for i in 0..columns {
            to[[i, j]] = from[[j, i]];
        }
    }
}

fn main() {
    let arguments = Arguments::parse();
    let [rows, columns] = [arguments.rows, arguments.columns].map(usize::from);
    let from = Array::from_iter((0..rows * columns).map(|at| (at % 9973) as f32)).reshape([rows, columns]);
    let mut to = Array::zeros([columns, rows]);
    transpose(&from, &mut to);
    let ((), time) = accrt::time(|| transpose(&from, &mut to));
    println!("{rows} by {columns} in {time:?}, on {}", accrt::device_name());

    let (from, to) = (from.as_slice(), to.as_slice());
    let misplaced = (0..from.len()).find(|at| to[at % columns * rows + at / columns] != from[*at]);
    assert_eq!(misplaced, None, "an element is in the wrong place");
}
