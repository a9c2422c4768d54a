//! `if` clauses keep a region or a loop from the device.

use super::loops::present_total;
use super::observe::{assert_panics, moving};
use accrt::Array;

#[accrt::offload]
fn run(a: &mut [i64], region: bool, loops: [bool; 3]) {
    #[acc(data copy(a) if(region))]
    for on_device in loops {
        #[acc(parallel loop copy(a) if(on_device))]
        for i in 0..a.len() {
            a[i] += 1;
        }
    }
}

#[test]
fn each_mix_of_conditions_moves_only_what_it_must() {
    let mixes = [
        (true, [true; 3], 1, 1),
        (true, [false; 3], 1, 0),
        (true, [true, false, true], 2, 2),
        (false, [true; 3], 3, 3),
        (false, [false; 3], 0, 0),
    ];
    for (region, loops, uploads, downloads) in mixes {
        let mut a = [0; 10];
        moving(10 * uploads, 10 * downloads, || run(&mut a, region, loops));
        assert_eq!(a, [3; 10]);
    }
}

#[test]
#[accrt::offload]
fn a_region_that_is_declined_maps_nothing_and_checks_nothing() {
    let a = [1_i64; 4];
    #[acc(data present(a) if(a.len() > 100))]
    {
        assert_panics(&["is not present"], || present_total(&a));
    }
}

#[test]
#[accrt::offload]
fn an_array_follows_its_loops_between_host_and_device() {
    let mut a = Array::from(vec![0_i64; 10]);
    moving(20, 10, || {
        for on_device in [true, false, true] {
            #[acc(parallel loop if(on_device))]
            for i in 0..a.len() {
                a[i] += 1;
            }
        }
    });
    assert_eq!(a.to_vec(), [3; 10]);
}
