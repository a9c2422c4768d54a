//! Uses of a variable that its name alone does not show.
#![allow(unused_assignments, unused_variables)]

#[accrt::offload]
fn shadowed_subscript(sums: &mut [f64], k: usize) {
    #[acc(parallel loop reduction(+: sums[k]))]
    for k in 0..9 {
        sums[k] += 1.0;
    }
}

#[accrt::offload]
fn changed_subscript(sums: &mut [f64], mut k: usize) {
    #[acc(parallel loop private(k) reduction(+: sums[k]))]
    for i in 0..9 {
        k = i;
        sums[k] += 1.0;
    }
}

#[accrt::offload]
fn running_total(rows: &mut [[(f64, f64); 9]]) {
    #[acc(parallel loop)]
    for row in rows {
        let mut totals = (0.0, 0.0);
        #[acc(loop vector reduction(+: totals.0))]
        for i in 0..9 {
            totals.0 += row[i].0;
            row[i] = totals;
        }
    }
}

#[accrt::offload]
fn captured_too_late(counts: &mut [usize]) {
    #[acc(parallel loop)]
    for i in 0..9 {
        let mut at = i;
        #[acc(atomic capture)]
        {
            at = counts[at];
            counts[at] += 1;
        }
    }
}

fn main() {}
