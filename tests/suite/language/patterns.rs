//! `match`, `if let`, `let else`, labels, and the standard macros.

use crate::oracle::ramp;

const SPECIAL: i64 = 17;

twins! {
    fn matched(values: &[i64]) -> Vec<i64> {
        let mut results = vec![0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            results[i] = match (values[i], i % 4) {
                (SPECIAL, _) => -1,
                (small @ (..=2 | 5), rest) if rest > 0 => small * 100,
                (3..5, ..) | (_, 3) => -2,
                (x, 0) | (x @ 20.., _) => x + 1000,
                (ref x, _) => match &values[..i] {
                    [] => 0,
                    [first, .., last] if first + last > 9 => first * last,
                    [_, rest @ ..] => rest.len() as i64 + x,
                },
            };
        }
        results
    }

    fn optional(values: &[i64]) -> Vec<i64> {
        let mut results = vec![-1; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let Some(&next) = values.get(i + 1) else { continue };
            let [a, b] = [next, values[i]];
            let late;
            if let Some(before) = i.checked_sub(2) && let 0 | 1 = values[before] % 3 {
                late = values[before];
            } else {
                late = a - b;
            }
            let (mut rest, mut sum) = (&values[i..], late);
            while let [head, tail @ ..] = rest {
                (rest, sum) = (tail, sum + head);
            }
            results[i] = sum;
        }
        results
    }

    fn labelled(values: &[i64]) -> Vec<(i64, u32)> {
        let mut results = vec![(0, 0); values.len()];
        #[acc(parallel loop)]
        'cells: for i in 0..values.len() {
            let (mut n, mut steps) = (values[i], 0);
            let peak = 'search: loop {
                loop {
                    (n, steps) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, steps + 1);
                    match n {
                        1 => break 'search 0,
                        13 => continue 'cells,
                        50.. => break,
                        _ if steps > 9 => continue 'search,
                        _ => {}
                    }
                }
                if n > 90 {
                    break n;
                }
            };
            let bonus = 'early: {
                if peak == 0 {
                    break 'early 5;
                }
                7
            };
            results[i] = (peak + bonus, steps);
        }
        results
    }

    fn asserted(values: &[i64], case: u8) -> Vec<i64> {
        let mut results = vec![0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let value = values[i];
            results[i] = match case {
                _ if value < 3 => value,
                0 => panic!("{{cell}} {i} holds {:.2}, or {0:e}", value as f64 / 7.0),
                1 => unreachable!(),
                2 => todo!("case {case}"),
                _ => {
                    assert!(case != 3 || value < 2);
                    assert_eq!(case / 5, 1, "in cell {}", i);
                    assert_ne!(case, 5);
                    debug_assert!(case != 6, "six");
                    0
                }
            };
        }
        results
    }
}

#[test]
fn the_first_arm_that_matches_is_taken() {
    assert_agree!(matched(&ramp(30)));
}

#[test]
fn conditions_may_bind_names() {
    assert_agree!(optional(&ramp(30)));
}

#[test]
fn labels_name_loops_and_blocks() {
    assert_agree!(labelled(&ramp(40)));
}

#[test]
fn each_macro_panics_in_rusts_words() {
    for case in 0..if cfg!(debug_assertions) { 7 } else { 6 } {
        assert_fail_alike!(asserted(&ramp(3), case));
    }
    assert_agree!(asserted(&ramp(9), if cfg!(debug_assertions) { 7 } else { 6 }));
}
