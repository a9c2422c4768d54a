//! A dry run's verdict is reused for as long as its tables are unchanged, and no longer.

use super::{dry_runs, permutation};
use crate::oracle::panic_of;
use accrt::{Array, DeviceType};

const LEN: usize = 40;

#[accrt::offload]
fn scatter(a: &mut Array<i64>, target: &[usize]) {
    #[acc(parallel loop)]
    for i in 0..target.len() {
        a[target[i]] += 1;
    }
}

#[accrt::offload]
fn scatter_by_array(a: &mut Array<i64>, target: &Array<usize>, shift: usize, amount: i64) {
    #[acc(parallel loop)]
    for i in 0..LEN {
        a[target[i] >> shift] += amount;
    }
}

#[accrt::offload]
fn fill(target: &mut Array<usize>, stride: usize) {
    #[acc(parallel loop)]
    for i in 0..LEN {
        target[i] = i * stride % LEN;
    }
}

#[track_caller]
fn assert_collides(run: impl FnOnce()) {
    let message = panic_of(run);
    assert!(message.contains("are not independent"), "{message}");
}

#[test]
fn an_unchanged_array_is_checked_once_whatever_other_scalars_do() {
    let (mut a, target) = (Array::zeros(LEN), Array::from(permutation(LEN)));
    assert_eq!(dry_runs(|| (1..=5).for_each(|amount| scatter_by_array(&mut a, &target, 0, amount))), 1);
    assert_collides(|| scatter_by_array(&mut a, &target, 1, 1));
    assert_eq!(a.to_vec(), [15; LEN]);
}

#[test]
fn several_tables_keep_their_verdicts() {
    let (mut a, tables) = (Array::zeros(LEN), [0; 3].map(|_| Array::from(permutation(LEN))));
    assert_eq!(dry_runs(|| (0..12).for_each(|step| scatter_by_array(&mut a, &tables[step % 3], 0, 1))), 3);
}

#[test]
fn every_host_write_to_an_array_ends_its_verdict() {
    let (mut a, mut target) = (Array::zeros(LEN), Array::from(permutation(LEN)));
    for _ in 0..2 {
        let kept = target[5];
        scatter_by_array(&mut a, &target, 0, 1);
        target[5] = target[6];
        assert_collides(|| scatter_by_array(&mut a, &target, 0, 1));
        target[5] = kept;
    }
}

#[test]
fn a_new_array_at_the_same_address_has_no_verdict() {
    let mut a = Array::zeros(LEN);
    scatter_by_array(&mut a, &Array::from(permutation(LEN)), 0, 1);
    assert_collides(|| scatter_by_array(&mut a, &Array::from(vec![0; LEN]), 0, 1));
}

#[test]
fn a_table_made_on_the_device_is_downloaded_once_for_each_version() {
    for mut target in [Array::zeros(LEN), Array::device_only(LEN)] {
        let (mut a, before) = (Array::zeros(LEN), accrt::stats().bytes_to_host);
        fill(&mut target, 3);
        assert_eq!(dry_runs(|| (0..4).for_each(|_| scatter_by_array(&mut a, &target, 0, 1))), 1);
        let expected = if accrt::device_type() == DeviceType::Host { 0 } else { 8 * LEN as u64 };
        assert_eq!(accrt::stats().bytes_to_host - before, expected);
        fill(&mut target, 2);
        assert_collides(|| scatter_by_array(&mut a, &target, 0, 1));
        assert_eq!(a.to_vec(), [4; LEN]);
    }
}

#[test]
fn an_unmapped_table_is_compared_at_every_launch() {
    let (mut a, mut target) = (Array::zeros(LEN + 1), permutation(LEN + 1));
    assert_eq!(dry_runs(|| (0..3).for_each(|_| scatter(&mut a, &target))), 1);
    target[LEN] = target[0];
    assert_collides(|| scatter(&mut a, &target));
}

#[test]
#[accrt::offload]
fn a_mapped_table_keeps_its_verdict_until_the_host_writes_it() {
    let (mut a, mut target) = (Array::zeros(LEN), permutation(LEN));
    let before = accrt::stats().dry_runs;
    #[acc(data copyin(target))]
    {
        scatter(&mut a, &target);
        scatter(&mut a, &target);
        assert_eq!(accrt::stats().dry_runs - before, 1);
        target[1] = target[0];
        assert_collides(|| scatter(&mut a, &target));
    }
}

#[test]
#[accrt::offload]
fn parts_of_a_mapped_table_have_verdicts_of_their_own() {
    let (mut a, target) = (Array::zeros(LEN), vec![0, 1, 2, 2]);
    #[acc(data copyin(target))]
    {
        scatter(&mut a, &target[..3]);
        assert_collides(|| scatter(&mut a, &target[1..]));
    }
}

#[accrt::offload]
fn refill_and_scatter(a: &mut [i64], strides: &[usize]) {
    let mut target = vec![0; LEN];
    #[acc(data create(target))]
    for &stride in strides {
        #[acc(parallel loop)]
        for i in 0..LEN {
            target[i] = i * stride % LEN;
        }
        #[acc(parallel loop)]
        for i in 0..LEN {
            a[target[i]] += 1;
        }
    }
}

#[test]
fn a_loop_that_writes_a_mapped_table_ends_its_verdict() {
    let mut a = [0; LEN];
    assert_collides(|| refill_and_scatter(&mut a, &[3, 7, 2]));
    assert_eq!(a, [2; LEN]);
}
