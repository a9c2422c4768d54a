//! What the device wrote comes back on every way out of a region, unless nothing could see it.

use super::observe::{assert_panics, moving};

#[derive(Clone, Copy, PartialEq)]
enum Exit {
    End,
    Break,
    Return,
    Question,
    Panic,
}

#[accrt::offload]
fn leave(a: &mut [i64], exit: Exit) -> Option<()> {
    'outer: {
        #[acc(data create(a))]
        {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            match exit {
                Exit::End => {}
                Exit::Break => break 'outer,
                Exit::Return => return None,
                Exit::Question => "not a number".parse().ok().map(|_: u8| ())?,
                Exit::Panic => panic!("the host gave up"),
            }
        }
    }
    Some(())
}

#[test]
fn jumps_out_of_a_region_bring_the_data_back() {
    for exit in [Exit::End, Exit::Break, Exit::Return, Exit::Question] {
        let mut a = [0; 4];
        let outcome = moving(4, 4, || leave(&mut a, exit));
        assert_eq!((a, outcome.is_some()), ([1; 4], matches!(exit, Exit::End | Exit::Break)));
    }
}

#[test]
fn a_panic_brings_the_data_back_and_empties_the_table() {
    let mut a = [0; 4];
    assert_panics(&["the host gave up"], || leave(&mut a, Exit::Panic));
    assert_eq!(a, [1; 4]);
    assert_panics(&["mapping table is empty"], || super::loops::present_total(&a));
}

#[test]
#[accrt::offload]
fn a_fault_surfaces_no_later_than_the_end_of_its_region() {
    let mut a = vec![0_i64; 4];
    assert_panics(&["the len is 4 but the index is 4"], || {
        #[acc(data copy(a))]
        #[acc(parallel loop)]
        for i in 0..5 {
            a[i] = 1;
        }
    });
    assert!(leave(&mut a, Exit::End).is_some());
}

#[test]
#[accrt::offload]
fn owned_scratch_that_is_never_named_again_stays_behind() {
    moving(4, 0, || {
        let (mut vector, mut boxed) = (vec![0_i64; 4], Box::<[i64]>::from([0; 4]));
        #[acc(data copy(vector) create(boxed))]
        {
            #[acc(parallel loop)]
            for i in 0..vector.len() {
                vector[i] += 1;
            }
            #[acc(parallel loop)]
            for i in 0..vector.len() {
                boxed[i] = vector[i] + 1;
            }
        }
    });
}

#[test]
#[accrt::offload]
fn scratch_that_only_a_format_string_names_comes_back() {
    let mut a = vec![0_i64; 2];
    #[acc(data create(a))]
    {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
    }
    assert_eq!(format!("{a:?}"), "[1, 1]");
}

#[test]
#[accrt::offload]
fn scratch_from_outside_a_loop_comes_back_for_the_next_turn() {
    let (mut a, mut seen) = (vec![0_i64; 2], Vec::new());
    while seen.len() < 3 {
        #[acc(data create(a))]
        {
            seen.push(a[0]);
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
        }
    }
    assert_eq!(seen, [0, 1, 2]);
}

#[test]
#[accrt::offload]
fn scratch_from_outside_a_closure_comes_back_for_the_next_call() {
    let mut a = vec![0_i64; 2];
    let mut step = move || {
        #[acc(data create(a))]
        {
            let seen = a[0];
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            seen
        }
    };
    assert_eq!([step(), step(), step()], [0, 1, 2]);
}

#[test]
#[accrt::offload]
fn a_variable_moved_out_of_its_region_is_current() {
    let mut a = vec![0_i64; 2];
    let moved = {
        #[acc(data create(a))]
        {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            a
        }
    };
    assert_eq!(moved, [1, 1]);
}
