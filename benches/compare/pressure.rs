//! The `pressure` example's operator, on a basis that stays on the device.

#[path = "../../examples/pressure/mesh.rs"]
mod mesh;

use crate::table::{Table, bandwidth, seconds};
use accrt::Array;
use mesh::Mesh;

#[accrt::offload]
fn apply(mesh: &Mesh, basis: &mut Array<f64>, k: usize) {
    let n = mesh.cells();
    #[acc(parallel loop)]
    for cell in 0..n {
        if !mesh.active[cell] {
            continue;
        }
        basis[(k + 1) * n + cell] = mesh.outflow(&basis[k * n..(k + 1) * n], cell);
    }
}

pub fn run(table: &mut Table) {
    const NAME: &str = "pressure 160^3";
    if table.wants(NAME) {
        let mesh = Mesh::channel(160);
        let (mut basis, mut expected) = (Array::from(mesh.basis(2)), mesh.basis(2));
        let time = seconds(20, || apply(&mesh, &mut basis, 0));
        mesh.apply_on_host(&mut expected, 0);
        // A flag for each cell; and for each active one, its neighbours, its weights, and an element of each column.
        let bytes = mesh.cells() + (24 + 48 + 16) * mesh.active.iter().filter(|active| **active).count();
        table.add(NAME, "accrt", bandwidth(bytes, time), basis.as_slice() == expected);
    }
}
