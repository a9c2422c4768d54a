//! A future that is forgotten while it waits never drops the guards of its clauses.

use crate::emulate;
use crate::loops::total;
use std::future::pending;
use std::task::{Context, Waker};

macro_rules! pause {
    () => {
        pending::<()>().await
    };
}

#[accrt::offload]
async fn waits_in_an_assertion(values: &[i64]) {
    #[acc(data copyin(values))]
    {
        assert!(pending::<bool>().await);
    }
}

#[accrt::offload]
async fn waits_in_a_macro(values: &[i64]) {
    #[acc(data copyin(values))]
    {
        pause!();
    }
}

#[accrt::offload]
async fn waits_for_a_range(values: &[i64]) {
    let mut sum = 0;
    #[acc(parallel loop copyin(values) reduction(+: sum))]
    for i in 0..pending::<usize>().await {
        sum += values[i];
    }
    assert_eq!(sum, 0);
}

fn total_after_forgetting(task: impl AsyncFnOnce(&[i64])) -> i64 {
    let mut values = vec![1; 4];
    let mut future = Box::pin(task(&values));
    assert!(future.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending());
    std::mem::forget(future);
    values.fill(2);
    total(&values)
}

#[test]
fn a_forgotten_future_leaves_no_copy_to_be_found() {
    emulate();
    let totals = [
        total_after_forgetting(waits_in_an_assertion),
        total_after_forgetting(waits_in_a_macro),
        total_after_forgetting(waits_for_a_range),
    ];
    assert_eq!(totals, [8; 3]);
}
