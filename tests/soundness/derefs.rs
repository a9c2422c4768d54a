//! Fields that are reached through a `Deref` of the user's.

use crate::emulate;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

#[derive(Clone)]
struct Grid {
    cells: Vec<i64>,
}

/// Copies on write.
#[derive(Clone)]
struct Shared(Rc<Grid>);

impl Deref for Shared {
    type Target = Grid;

    fn deref(&self) -> &Grid {
        &self.0
    }
}

impl DerefMut for Shared {
    fn deref_mut(&mut self) -> &mut Grid {
        Rc::make_mut(&mut self.0)
    }
}

fn shared() -> Shared {
    Shared(Rc::new(Grid { cells: vec![1; 4] }))
}

twins! {
    fn writes_beside_snapshots(grid: &mut Shared) -> [Vec<i64>; 4] {
        let first = grid.clone();
        #[acc(parallel loop)]
        for i in 0..4 {
            grid.cells[i] += 1;
        }
        let second = grid.clone();
        #[acc(parallel loop copy(grid.cells))]
        for cell in grid.cells.iter_mut() {
            *cell += 1;
        }
        let third = grid.clone();
        #[acc(parallel loop)]
        for _ in 0..4 {
            #[acc(atomic)]
            grid.cells[0] += 1;
        }
        [&first, &second, &third, &*grid].map(|grid| grid.cells.clone())
    }

    fn writes_through_references(first: &mut [i64], second: &mut [i64]) -> [i64; 3] {
        let mut third = [0; 2];
        let views = ([first, second], &mut third);
        #[acc(parallel loop)]
        for i in 0..2 {
            (views.0[0][i], views.0[1][i]) = (1, 2);
            views.1[i] = 3;
        }
        [views.0[0][1], views.0[1][1], views.1[1]]
    }

    fn reads_by_another_path(grid: &mut Shared) -> Vec<i64> {
        let mut seen = Vec::new();
        #[acc(data copy(grid.cells))]
        for round in 0..2 {
            #[acc(parallel loop)]
            for i in 0..4 {
                grid.cells[i] += 1;
            }
            let mut sum = 0;
            if round == 0 {
                sum = grid.0.cells[0];
            } else {
                #[acc(parallel loop if(round == 0) reduction(+: sum))]
                for i in 0..4 {
                    sum += grid.0.cells[i];
                }
            }
            seen.push(sum);
        }
        seen
    }
}

#[test]
fn a_loop_that_writes_calls_deref_mut() {
    emulate();
    assert_agree!(writes_beside_snapshots(&mut shared()));
}

#[test]
fn a_struct_of_mutable_references_need_not_be_mutable() {
    emulate();
    assert_agree!(writes_through_references(&mut [0; 2], &mut [0; 2]));
}

#[test]
fn a_mapped_field_is_current_under_its_other_name() {
    emulate();
    assert_agree!(reads_by_another_path(&mut shared()));
}

#[test]
fn a_change_that_only_types_show_is_not_made_behind_deref_mut() {
    #[accrt::offload]
    fn halves(grid: &mut Shared) {
        let mut swap = || {
            #[acc(parallel loop)]
            for i in 0..2 {
                grid.cells.swap(i, i + 2);
            }
        };
        swap();
    }
    emulate();
    let message = crate::oracle::panic_of(|| halves(&mut shared()));
    assert!(message.contains("cannot run the `DerefMut` on the way to `grid.cells`"), "{message}");
}

#[test]
fn looking_for_a_deref_takes_nothing_from_the_struct() {
    struct Parts {
        cells: Vec<i64>,
        log: Vec<usize>,
        name: String,
    }
    #[accrt::offload]
    fn swapper(parts: &mut Parts) -> (impl FnMut(), &mut Vec<usize>) {
        let swap = || {
            #[acc(parallel loop)]
            for i in 0..2 {
                parts.cells.swap(i, i + 2);
            }
        };
        (swap, &mut parts.log)
    }
    #[accrt::offload]
    fn dismantled(mut parts: Parts) -> Vec<i64> {
        drop(parts.name);
        #[acc(parallel loop)]
        for i in 0..2 {
            parts.cells.swap(2 * i, 2 * i + 1);
        }
        parts.cells
    }
    emulate();
    let mut parts = Parts { cells: vec![1, 2, 3, 4], log: Vec::new(), name: String::new() };
    let (mut swap, log) = swapper(&mut parts);
    swap();
    log.push(1);
    drop(swap);
    assert_eq!(dismantled(parts), [4, 3, 2, 1]);
}

#[test]
fn a_pinned_struct_and_code_that_is_left_out_need_no_deref_mut() {
    #[accrt::offload]
    fn halves(mut grid: std::pin::Pin<&mut Grid>) {
        let mut swap = || {
            #[cfg(any())]
            #[acc(parallel loop)]
            for i in 0..2 {
                grid.absent.cells.swap(i, i + 2);
            }
            #[acc(parallel loop)]
            for i in 0..2 {
                grid.cells.swap(i, i + 2);
            }
        };
        swap();
    }
    emulate();
    let mut grid = Grid { cells: vec![1, 2, 3, 4] };
    halves(std::pin::Pin::new(&mut grid));
    assert_eq!(grid.cells, [3, 4, 1, 2]);
}
