//! References whose target is settled only as the loop runs.

use crate::oracle::{noise, panic_of, ramp};

#[derive(Clone, Copy, Debug, accrt::Value)]
struct Side {
    speed: f64,
    limit: Option<f64>,
    flux: [f64; 2],
}

#[accrt::routine]
fn faster<'a>(left: &'a Side, right: &'a Side) -> &'a Side {
    if left.speed > right.speed { left } else { right }
}

#[accrt::routine]
fn double(value: &mut &mut i64) {
    **value *= 2;
}

twins! {
    fn padded(values: &[f64]) -> Vec<f64> {
        let mut results = vec![0.0; 9];
        #[acc(parallel loop)]
        for i in 0..9 {
            results[i] = values.get(i).unwrap_or(&-1.0) + values.iter().skip(i).find(|value| **value > 0.0).unwrap_or(&results[i]);
        }
        results
    }

    fn alternating(len: usize, short: usize) -> [Vec<i64>; 3] {
        let (mut even, mut odd, mut spare) = (ramp(len), vec![0; len], ramp(short));
        for step in 0..3 {
            #[acc(parallel loop)]
            for i in 1..len - 1 {
                let (from, to) = if step % 2 == 0 { (&even, &mut odd) } else { (&odd, &mut even) };
                to[i] = from[i - 1] + from[i + 1];
            }
        }
        #[acc(parallel loop)]
        for i in 0..len {
            let mut own = [1, 2];
            let target = match i % 3 {
                0 => &mut even[i..],
                1 => &mut spare[i..],
                _ => &mut own[..],
            };
            target[0] += target.len() as i64;
            odd[i] += own[0];
        }
        [even, odd, spare]
    }

    fn carried(first: &[i64], second: &[i64]) -> Vec<[i64; 4]> {
        let mut results = vec![[0; 4]; first.len()];
        #[acc(parallel loop)]
        for (i, result) in results.iter_mut().enumerate() {
            result[0] = *first[..=i].iter().reduce(|so_far, _| &second[*so_far as usize]).unwrap();
            result[1] = *first[i..].iter().chain(&second[2..]).min().unwrap();
            let (mut best, mut from): (Option<&i64>, _) = (None, first);
            for k in 0..i {
                if best.is_none_or(|best| from[k] % 5 > *best % 5) {
                    best = Some(&from[k]);
                }
                from = if k % 2 == 0 { second } else { first };
            }
            (result[2], result[3]) = (best.map_or(-1, |best| *best), from[0]);
        }
        results
    }

    fn listed(len: usize) -> [Vec<i64>; 2] {
        let (mut u, mut v, weights) = (ramp(len), vec![0; len], ramp(3));
        #[acc(parallel loop)]
        for i in 0..len {
            for (field, weight) in [(&mut u[i], &weights[2]), (&mut v[i], &-1)] {
                *field += weight;
                let mut own = field;
                double(&mut own);
            }
            v[i] += [&weights[1..], &u[i..=i]][i % 2][0];
        }
        [u, v]
    }

    fn upwind(speeds: &[f64], wall: Side) -> Vec<Side> {
        let side = |&speed: &f64| Side { speed, limit: (speed > 0.2).then_some(0.5), flux: [speed, 1.0] };
        let sides = Vec::from_iter(speeds.iter().map(side));
        let mut results = sides.clone();
        #[acc(parallel loop)]
        for i in 0..sides.len() {
            let still = Side { speed: 0.0, limit: None, flux: [3.0; 2] };
            let chosen = faster(faster(sides.get(i + 1).unwrap_or(&wall), &still), &sides[i]);
            results[i] = *chosen;
            if let Some(limit) = &chosen.limit {
                results[i].speed = chosen.flux[i % 2].min(*limit);
            }
        }
        results
    }
}

#[test]
fn a_missing_element_may_be_replaced_by_another_reference() {
    for len in [0, 6] {
        assert_agree!(padded(&noise(len)));
    }
}

#[test]
fn a_branch_may_choose_the_array() {
    assert_agree!(alternating(20, 20));
    assert_fail_alike!(alternating(20, 19));
}

#[test]
fn a_loop_may_carry_a_reference_from_one_array_to_another() {
    assert_agree!(carried(&[3, 9, 7, 1, 8, 6], &[5, 0, 4, 6, 2, 7, 8, 9, 3, 2]));
}

#[test]
fn an_array_may_hold_references() {
    assert_agree!(listed(6));
}

#[test]
fn a_routine_may_return_either_of_its_arguments() {
    assert_agree!(upwind(&noise(40), Side { speed: 9.0, limit: Some(2.0), flux: [7.0, 8.0] }));
}

#[test]
fn a_race_through_a_chosen_array_is_refused() {
    #[accrt::offload]
    fn smooth(first: &mut [i64], second: &mut [i64]) {
        #[acc(parallel loop)]
        for i in 1..first.len() {
            let (from, to) = if i % 2 == 0 { (&*first, &mut *second) } else { (&*second, &mut *first) };
            to[i] = from[i - 1];
        }
    }
    assert!(panic_of(|| smooth(&mut ramp(9), &mut ramp(9))).contains("are not independent"));
}

#[test]
fn references_are_never_swapped_as_if_they_were_their_targets() {
    #[accrt::offload]
    fn swapped(pairs: &mut [[i64; 2]]) {
        #[acc(parallel loop)]
        for pair in pairs {
            let (mut first, mut second) = (&pair[0], &pair[1]);
            std::mem::swap(&mut first, &mut second);
            pair[0] = first - second;
        }
    }
    #[accrt::offload]
    fn overwritten(pairs: &mut [[i64; 2]]) {
        #[acc(parallel loop)]
        for pair in pairs {
            let mut both = (&pair[0], &pair[1]);
            let (first, second) = &mut both;
            *first = *second;
            pair[1] = *both.0;
        }
    }
    for run in [swapped, overwritten] {
        assert!(panic_of(|| run(&mut [[1, 2]])).starts_with("a reference cannot be changed through another"));
    }
}
