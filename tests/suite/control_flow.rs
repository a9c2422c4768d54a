//! Branches, sequential loops and jumps inside an iteration.

use crate::oracle::ramp;

twins! {
    fn branches(len: usize) -> Vec<i64> {
        let mut out = ramp(len);
        #[acc(parallel loop)]
        for i in 0..len {
            let class = if i % 15 == 0 {
                continue;
            } else if i % 5 == 0 {
                let half = i / 2;
                half as i64
            } else if 100 / (i % 5) > 40 {
                -1
            } else {
                if i > 50 { 2 } else { 3 }
            };
            out[i] = 10 * if if class > 2 { i > 20 } else { i < 9 } { class } else { -class } + 1;
        }
        out
    }

    fn repetition(len: usize) -> Vec<u64> {
        let mut out = vec![0; len];
        #[acc(parallel loop)]
        for i in 0..len {
            let (mut value, mut steps) = (i as u64 + 1, 0);
            while value != 1 {
                steps += 1;
                if value & 1 == 0 {
                    value /= 2;
                    continue;
                }
                value = 3 * value + 1;
            }
            while { value += 3; value } < steps {}
            loop {
                value *= 2;
                if value > 500 {
                    break;
                }
            }
            out[i] = value * 1000 + steps;
        }
        out
    }

    fn labels(len: usize) -> Vec<usize> {
        let mut out = vec![1; len];
        #[acc(parallel loop)]
        'iteration: for i in 0..len {
            let mut trail = 0;
            'rows: for j in (0..9).rev() {
                let mut k = 0;
                'columns: while k < 9 {
                    k += 1;
                    for l in 0..3 {
                        let roll = (i * 31 + j * 17 + k * 7 + l * 3) % 199;
                        if roll == 0 {
                            continue 'iteration;
                        } else if roll < 3 {
                            break 'rows;
                        } else if roll < 9 {
                            continue 'rows;
                        } else if roll < 15 {
                            break 'columns;
                        } else if roll < 40 {
                            continue 'columns;
                        } else if roll < 60 {
                            break;
                        }
                        trail += roll;
                    }
                    let bonus = j * k;
                    trail += bonus;
                }
                let row_end = 1000;
                trail += row_end;
            }
            out[i] = trail;
        }
        out
    }

    fn search(sorted: &[i64], len: usize) -> Vec<usize> {
        let mut out = vec![0; len];
        #[acc(parallel loop)]
        for i in 0..len {
            let (mut low, mut high) = (0, sorted.len());
            while low < high && sorted[low] < i as i64 {
                let middle = (low + high) / 2;
                if sorted[middle] < i as i64 { low = middle + 1 } else { high = middle }
            }
            out[i] = low;
        }
        out
    }
}

#[test]
fn an_if_gives_the_value_of_the_arm_taken() {
    assert_agree!(branches(70));
}

#[test]
fn while_and_loop_repeat_until_told() {
    assert_agree!(repetition(70));
}

#[test]
fn labelled_jumps_reach_their_own_loop() {
    assert_agree!(labels(200));
}

#[test]
fn a_condition_guards_the_subscripts_after_it() {
    assert_agree!(search(&[2, 3, 5, 7, 11, 13, 17], 20));
    assert_agree!(search(&[], 3));
}
