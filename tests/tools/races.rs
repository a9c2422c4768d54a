//! The emulated device checks what the user has vouched for.

use crate::on_emulate;
use crate::oracle::outcome;

#[accrt::offload]
fn follow(links: &mut [usize], count: usize) {
    #[acc(parallel loop unsafe(independent(links)))]
    for i in 0..count {
        let next = links[i];
        links[next] += 10;
    }
}

#[accrt::offload]
fn scatter_rows(targets: &[usize], out: &mut [u32]) {
    #[acc(parallel loop unsafe(independent(out)))]
    for row in 0..2 {
        out[4 * row] = 9;
        #[acc(loop vector)]
        for k in 0..targets.len() {
            out[4 * row + targets[k]] = 1;
        }
    }
}

#[test]
fn a_race_is_refused_before_anything_is_written() {
    let program = || {
        let mut links = [3, 5, 4, 0, 0, 0];
        follow(&mut links, 3);
        assert_eq!(links, [3, 5, 4, 10, 10, 10]);
        for (mut links, writer, other) in [([3, 5, 3, 0, 0, 0], 0, 2), ([3, 4, 1, 0, 0, 0], 2, 1)] {
            let (before, message) = (links, outcome(|| follow(&mut links, 3)).unwrap_err());
            let parts =
                [format!("iteration (i = {writer}) writes an element of `links`"), format!("(i = {other}) uses")];
            assert!(parts.iter().all(|part| message.contains(part)), "{message}");
            assert!(
                message.ends_with("`unsafe(independent(links))` does not hold; give each iteration its own elements")
            );
            assert_eq!(links, before);
        }
    };
    on_emulate(program).succeeds();
}

#[test]
fn the_lanes_of_an_inner_loop_are_checked_too() {
    let program = || {
        let mut out = [0; 8];
        scatter_rows(&[2, 0], &mut out);
        assert_eq!(out, [1, 0, 1, 0, 1, 0, 1, 0]);
        scatter_rows(&[2, 0, 2], &mut out);
    };
    on_emulate(program).fails_with(&["the iterations of the inner loop", "(k = 0) writes", "(k = 2) uses"]);
}

#[test]
fn a_subscript_out_of_range_is_still_a_fault() {
    on_emulate(|| follow(&mut [2, 9, 0], 2)).fails_with(&["index out of bounds: the len is 3 but the index is 9"]);
}
