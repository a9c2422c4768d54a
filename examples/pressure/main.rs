//! A pressure operator on an unstructured mesh, which fills each column of a basis from the column before.
//!
//! With a Fortran directive compiler this gave NaNs on the GPU alone, and zeros when the data clause was left implicit.
//! Here a clause only says when data moves, so the result is the same with it, without it, or with the wrong one. The
//! cells that the loop skips keep their values, temporaries are private by scope, and every subscript is checked.

mod mesh;

use clap::Parser;
use mesh::Mesh;

#[derive(Parser)]
struct Arguments {
    /// Cells along each side of the channel
    #[arg(default_value_t = 128, value_parser = clap::value_parser!(u16).range(1..=1024))]
    size: u16,
    /// Columns of the basis
    #[arg(default_value_t = 10, value_parser = clap::value_parser!(u16).range(2..))]
    columns: u16,
    /// Give this cell a face with no area and no distance across it, to try out the tools that find a NaN
    #[arg(long, value_name = "CELL")]
    collapse: Option<usize>,
}

#[accrt::offload]
fn apply(mesh: &Mesh, basis: &mut [f64], k: usize) {
    let n = mesh.cells();
    #[acc(parallel loop copy(basis[k * n..(k + 2) * n]))]
    for cell in 0..n {
        if !mesh.active[cell] {
            continue;
        }
        basis[(k + 1) * n + cell] = mesh.outflow(&basis[k * n..(k + 1) * n], cell);
    }
}

fn main() {
    let Arguments { size, columns, collapse } = Arguments::parse();
    let (mut mesh, columns) = (Mesh::channel(size.into()), usize::from(columns));
    if let Some(cell) = collapse {
        mesh.weights[cell][0] = f64::NAN;
    }
    let active = Vec::from_iter((0..mesh.cells()).filter(|cell| mesh.active[*cell]));
    println!("{} cells, {} of them active, on {}", mesh.cells(), active.len(), accrt::device_name());
    let (mut basis, mut expected) = (mesh.basis(columns), mesh.basis(columns));

    let ((), time) = accrt::time(|| (0..columns - 1).for_each(|k| apply(&mesh, &mut basis, k)));
    println!("{columns} columns in {:.3} s, transfers included", time.as_secs_f64());

    (0..columns - 1).for_each(|k| mesh.apply_on_host(&mut expected, k));
    let difference = basis
        .iter()
        .zip(&expected)
        .position(|(found, expected)| found != expected && !(found.is_nan() && expected.is_nan()));
    assert_eq!(difference, None, "an element differs from the host's");
    // What leaves one cell enters another.
    let last = &basis[(columns - 1) * mesh.cells()..];
    let net: f64 = active.iter().map(|cell| last[*cell]).sum();
    println!("net flux in the last column: {net:.1e}");
    assert!(net.abs() <= 1e-12 * active.len() as f64, "the operator does not conserve mass");
}
