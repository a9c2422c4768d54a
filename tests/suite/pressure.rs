//! The `pressure` example's loop, whose data clause may be right, wrong or missing.

#[path = "../../examples/pressure/mesh.rs"]
mod mesh;

use crate::oracle::assert_identical;
use mesh::Mesh;

const COLUMNS: usize = 4;

macro_rules! with_clauses {
    ($($name:ident: $($clause:ident)?;)*) => {$(
        #[test]
        #[accrt::offload]
        fn $name() {
            let mesh = Mesh::channel(7);
            let (n, mut basis, mut expected) = (mesh.cells(), mesh.basis(COLUMNS), mesh.basis(COLUMNS));
            assert!(mesh.active.contains(&false));
            (0..COLUMNS - 1).for_each(|k| mesh.apply_on_host(&mut expected, k));
            for k in 0..COLUMNS - 1 {
                #[acc(parallel loop $($clause(basis[k * n..(k + 2) * n]))?)]
                for cell in 0..n {
                    if !mesh.active[cell] {
                        continue;
                    }
                    basis[(k + 1) * n + cell] = mesh.outflow(&basis[k * n..(k + 1) * n], cell);
                }
            }
            assert_identical(basis, expected);
        }
    )*};
}

with_clauses! {
    the_right_clause_gives_the_hosts_result: copy;
    no_clause_gives_the_same: ;
    copyin_still_brings_the_new_column_back: copyin;
    copyout_still_reads_the_old_column_and_keeps_inactive_cells: copyout;
    create_still_moves_both_ways: create;
}
