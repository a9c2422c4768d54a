//! Host code in a region sees what the device wrote, however it names the variable.

use super::loops::total;
use super::observe::moving;
use std::fmt::Write;

#[test]
#[accrt::offload]
fn every_kind_of_statement_reads_fresh_data_and_uploads_nothing() {
    const ROUNDS: i64 = 14;
    let mut a = vec![0_i64; 4];
    moving(4, 4 * ROUNDS as u64, || {
        #[acc(data copy(a))]
        for round in 1..=ROUNDS {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            let mut text = String::new();
            let seen = match round {
                1 => a[3],
                2 => a.iter().sum::<i64>() / 4,
                3 => format!("{a:?}")[1..2].parse().unwrap(),
                4 => format!("{first}", first = a[0]).parse().unwrap(),
                5 => write!(text, "{}", a[1]).map(|()| text.parse().unwrap()).unwrap(),
                6 => (0..4).map(|at| a[at]).max().unwrap(),
                7 if a[0] == 7 => 7,
                8 => {
                    if round < 0 {
                        0
                    } else if a == [8; 4] {
                        8
                    } else {
                        -1
                    }
                }
                9 => {
                    let Some(&last) = a.last() else { unreachable!() };
                    last
                }
                10 => match a[..] {
                    [first, ..] => first,
                    [] => 0,
                },
                11 => {
                    let mut sum = 0;
                    for value in &a {
                        sum += value;
                    }
                    sum / 4
                }
                12 => a.clone().remove(0),
                13 => a[2].abs(),
                14 => total(&a[1..2]),
                _ => -1,
            };
            assert_eq!(seen, round);
        }
    });
}

#[test]
#[accrt::offload]
fn a_while_condition_is_fresh_each_time_and_len_is_free() {
    let mut a = vec![0_i64; 4];
    moving(4, 4 * 3, || {
        #[acc(data copy(a))]
        'steps: while a[0] < 3 {
            for _ in 0..a.len() {
                #[acc(parallel loop)]
                for i in 0..a.len() {
                    a[i] += 1;
                }
                assert!(!a.is_empty());
                if a.len() == 4 {
                    continue 'steps;
                }
            }
        }
    });
    assert_eq!(a, [3; 4]);
}

#[test]
#[accrt::offload]
fn a_guard_sees_what_its_scrutinee_wrote() {
    let mut a = vec![0_i64; 4];
    #[acc(data copy(a))]
    for round in 1..=2 {
        let seen = match if round > 0 {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            round
        } else {
            0
        } {
            1 if a[0] == 1 => 1,
            2 if let Some(&2) = a.first() => 2,
            _ => -1,
        };
        assert_eq!(seen, round);
    }
}

#[test]
#[accrt::offload]
fn ranges_and_clauses_read_fresh_data() {
    let (mut ends, mut a) = (vec![0_usize; 1], vec![0_i64; 4]);
    #[acc(data copy(ends, a))]
    for _ in 0..3 {
        #[acc(parallel loop)]
        for i in 0..ends.len() {
            ends[i] += 1;
        }
        #[acc(parallel loop present(a[..ends[0]]) if(ends[0] != 2))]
        for i in 0..ends[0] {
            a[i] += 1;
        }
    }
    assert_eq!(a, [3, 2, 1, 0]);
}

#[test]
#[accrt::offload]
fn a_macro_reads_a_variable_that_it_is_not_handed() {
    let mut a = vec![0_i64; 4];
    macro_rules! first {
        () => {
            a[0]
        };
    }
    #[acc(data create(a))]
    for round in 1..=2 {
        #[acc(parallel loop)]
        for i in 0..a.len() {
            a[i] += 1;
        }
        if round == 1 {
            assert_eq!(first!(), 1);
        }
    }
    assert_eq!(first!(), 2);
}

#[test]
#[accrt::offload]
fn a_shadowing_name_is_another_variable() {
    let mut a = vec![0_i64; 4];
    moving(4, 4, || {
        #[acc(data copy(a))]
        for _ in 0..2 {
            #[acc(parallel loop)]
            for i in 0..a.len() {
                a[i] += 1;
            }
            assert_eq!([1, 2].map(|a| a + 1), [2, 3]);
            let mut a = [0];
            a[0] += 5;
            assert_eq!(a, [5]);
        }
    });
    assert_eq!(a, [2; 4]);
}
