//! Neighbouring loops that become one kernel, and those that must not.

use crate::{contents, fields, with};
use accrt::{Array, Pass};

const STEPS: u64 = 300;

twins! {
    fn halve_and_add(input: &Array<f64>, output: &mut Array<f64>, term: f64) {
        #[acc(parallel loop)]
        for i in 0..output.len() {
            output[i] = 0.5 * input[i] + term;
        }
    }

    fn branching(n: usize) -> [Vec<f64>; 3] {
        let [mut a, mut b, mut c] = fields(n * n).map(|field| field.reshape([n, n]));
        for step in 0..STEPS {
            #[acc(parallel loop collapse(2))]
            for j in 0..n {
                for i in 1..n {
                    if a[[j, i]] < 0.0 {
                        continue;
                    }
                    b[[j, i]] += c[[j, i]];
                }
            }
            #[acc(parallel loop collapse(2))]
            for j in 0..n {
                for i in 1..n {
                    for power in 0..3 {
                        c[[j, i]] = 0.25 * c[[j, i]] + f64::from(power);
                    }
                    a[[j, i]] = (b[[j, i]] + step as f64) % 2.0 - 1.0;
                }
            }
        }
        contents([a, b, c])
    }

    fn shifted(n: usize) -> [Vec<f64>; 2] {
        let [mut a, mut b] = fields(n);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 0..n - 1 {
                b[i] = 0.5 * a[i] + 1.0;
            }
            #[acc(parallel loop)]
            for i in 0..n - 1 {
                a[i] = b[i + 1];
            }
        }
        contents([a, b])
    }

    fn with_own_copies(n: usize, offset: usize) -> [Vec<f64>; 3] {
        let [mut a, mut b, mut peaks] = fields(n);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for mut i in 0..n - offset {
                let mut shift = offset;
                i += shift;
                shift += 1;
                a[i] = 0.5 * a[i] + shift as f64;
            }
            #[acc(parallel loop reduction(max: peaks[1]))]
            for i in 0..n - offset {
                b[i] -= a[i + offset];
                peaks[1] = peaks[1].max(-b[i]);
            }
        }
        contents([a, b, peaks])
    }

    fn overrun(n: usize) -> usize {
        let (mut at, mut hits) = (Array::<usize>::zeros(n), Array::<u32>::zeros(n));
        let table = Array::from_iter(0..n as u32 + 200);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 0..n {
                at[i] += 1;
            }
            #[acc(parallel loop)]
            for i in 0..n {
                hits[i] = table[at[i] + n];
            }
        }
        hits[0] as usize
    }
}

#[accrt::offload]
fn descend(n: usize) -> Vec<f64> {
    let ([mut x, mut r, p], mut norms) = (fields(n), Vec::new());
    for _ in 0..20 {
        #[acc(parallel loop)]
        for i in 0..n {
            x[i] += 0.1 * p[i];
        }
        #[acc(parallel loop)]
        for i in 0..n {
            r[i] -= 0.1 * x[i];
        }
        let mut norm = 0.0;
        #[acc(parallel loop reduction(+: norm))]
        for i in 0..n {
            norm += r[i] * r[i];
        }
        norms.push(norm);
    }
    norms
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_chain_across_calls_is_one_kernel() {
    let chain = |stage: fn(&Array<f64>, &mut Array<f64>, f64)| {
        let mut arrays = fields::<9>(1001);
        for (step, at) in (0..STEPS).flat_map(|step| (0..8).map(move |at| (step, at))) {
            let [input, output] = arrays.get_disjoint_mut([at, at + 1]).unwrap();
            stage(input, output, (step * at as u64) as f64);
        }
        contents(arrays)
    };
    let stats = with(&[Pass::Fusion], || assert_eq!(chain(halve_and_add), chain(halve_and_add::plain)));
    assert!((STEPS..2 * STEPS).contains(&stats.launches), "{stats:?}");
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_continue_ends_only_its_own_loop() {
    assert!(with(&[Pass::Fusion], || assert_agree!(branching(19))).launches < STEPS + 10);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_loop_that_reads_a_neighbours_output_stays_apart() {
    assert_eq!(with(&[Pass::Fusion], || assert_agree!(shifted(700))).launches, 2 * STEPS);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_loop_may_change_its_counter_or_reduce_into_an_element() {
    assert!(with(&[Pass::Fusion], || assert_agree!(with_own_copies(300, 2))).launches < STEPS + 10);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_fused_sum_keeps_its_bits() {
    let (mut apart, mut fused) = (Vec::new(), Vec::new());
    assert_eq!(with(&[], || apart = descend(30_011)).launches, 60);
    assert!(with(&[Pass::Fusion, Pass::Reductions], || fused = descend(30_011)).launches < 40);
    assert_eq!(fused, apart);
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn the_first_fault_is_reported() {
    with(Pass::ALL, || {
        let [message, expected] = [overrun, overrun::plain].map(|run| crate::oracle::panic_of(|| run(50)));
        assert!(message.starts_with(&expected), "{message}");
    });
}

twins! {
    fn looking_up(n: usize) -> [Vec<f64>; 3] {
        const LEAPS: [isize; 3] = [-2, 0, 5];
        let ([a, mut b, mut c], last) = (fields(n), n - 1);
        for _ in 0..STEPS {
            #[acc(parallel loop)]
            for i in 0..n {
                b[i] = a[(i + 1) % n] - a[i / 2] + a[i.saturating_sub(3)] * a[(i + 4).min(last)];
            }
            #[acc(parallel loop)]
            for i in 0..n {
                for leap in LEAPS {
                    let at = i as isize + leap;
                    c[i] += b[i] * a[at.rem_euclid(n as isize) as usize] - a[at.clamp(0, last as isize) as usize];
                }
            }
        }
        contents([a, b, c])
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn periodic_halved_clamped_and_tabulated_subscripts_cannot_fault() {
    let stats = with(&[Pass::Fusion], || assert_agree!(looking_up(300)));
    assert!(stats.launches < STEPS + 10, "{stats:?}");
}

#[accrt::offload]
fn append_digit<const DIGIT: u64>(numbers: &mut Array<u64>) {
    #[acc(parallel loop)]
    for i in 0..numbers.len() {
        numbers[i] = numbers[i].wrapping_mul(19).wrapping_add(DIGIT);
    }
}

#[test]
#[ignore = "needs a GPU or the shim"]
fn a_cycle_too_long_for_one_kernel_is_cut_at_the_same_places_each_round() {
    macro_rules! each {
        ($($digit:literal)*) => { [$(append_digit::<$digit> as fn(&mut Array<u64>)),*] };
    }
    let cycle = each!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18);
    let mut numbers = Array::zeros(50);
    let stats = with(&[Pass::Fusion], || {
        (0..STEPS).for_each(|_| cycle.iter().for_each(|append| append(&mut numbers)));
        accrt::wait();
    });
    let expected = (0..19 * STEPS).fold(0_u64, |number, at| number.wrapping_mul(19).wrapping_add(at % 19));
    assert_eq!(numbers.to_vec(), [expected; 50]);
    assert!((2 * STEPS..3 * STEPS).contains(&stats.launches), "{stats:?}");
}
