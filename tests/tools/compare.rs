//! A difference is planted by what nothing can detect: a `Clone` that does not copy.

use crate::child::Child;
use crate::oracle::{noise, outcome};
use accrt::{Array, Compare};

#[derive(Clone, Copy, accrt::Value)]
struct Cell {
    is_wet: bool,
    flux: [f64; 2],
}

fn compared<T>(compare: Compare, run: impl FnOnce() -> T) -> Result<T, String> {
    accrt::set_compare(compare);
    let outcome = outcome(run);
    accrt::set_compare(Compare::Off);
    outcome
}

#[accrt::offload]
fn alternate(values: &[f32], total: &mut Array<f32>) -> f32 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum, total[0]))]
    for i in 0..2 * values.len() {
        let term = if i % 2 == 0 { values[i / 2] } else { -values[values.len() - 1 - i / 2] };
        sum += term;
        total[0] += term;
    }
    sum
}

#[accrt::offload]
fn compact(values: &[i32], kept: &mut [i32]) -> usize {
    let mut count = 0;
    #[acc(parallel loop)]
    for i in 0..values.len() {
        let at;
        #[acc(atomic capture)]
        {
            at = count;
            count += 1;
        }
        #[acc(atomic write)]
        kept[at] = values[i];
    }
    count
}

#[test]
fn a_sum_that_cancels_is_no_difference() {
    let values = Vec::from_iter(noise(20_000).iter().map(|value| *value as f32));
    let sum = compared(Compare::On, || alternate(&values, &mut Array::zeros(1))).unwrap();
    assert!(sum.abs() < 0.01);
}

#[accrt::offload]
fn net_flows(terms: &[f64], rows: &mut [f64], bins: &mut [f64; 2], tallies: &mut [f64; 2]) {
    #[acc(parallel loop reduction(+: bins))]
    for row in 0..rows.len() {
        let mut sum = 0.0;
        #[acc(loop vector reduction(+: sum))]
        for k in 0..terms.len() {
            sum += terms[k];
        }
        rows[row] = 3.0 * sum;
        bins[1] += terms[row];
        #[acc(atomic)]
        tallies[0] -= terms[terms.len() - 1 - row];
    }
}

#[test]
fn nor_is_an_inner_sum_a_reduced_array_or_an_atomic_that_cancels() {
    let terms = Vec::from_iter(noise(150).into_iter().chain(noise(150).iter().map(|term| -term)));
    let (mut rows, mut bins, mut tallies) = ([1.0; 300], [0.0; 2], [0.0; 2]);
    compared(Compare::On, || net_flows(&terms, &mut rows, &mut bins, &mut tallies)).unwrap();
    assert!(rows.iter().chain(&bins).chain(&tallies).all(|value| value.abs() < 1e-12));
}

#[test]
fn a_loop_that_sees_the_order_of_atomics_is_passed_over_aloud() {
    let mut child = crate::on_emulate(|| assert_eq!(compact(&[1; 9], &mut [0; 9]), 9));
    let (_, stderr) = child.env("ACCRT_COMPARE", "1").succeeds();
    stderr.assert_mentions(&["is not compared with the host, because its results may depend on the order"]);
}

#[test]
fn the_host_says_that_it_has_nothing_to_compare_with() {
    let mut child = Child::new(crate::child::run_a_loop);
    let stderr = child.env("ACC_DEVICE_TYPE", "host").env("ACCRT_COMPARE", "on").runs_on("Host");
    stderr.assert_mentions(&["runs on the host, because that is the device, so it is compared with nothing"]);
    assert_eq!(stderr.0.lines().count(), 1);
}

mod with_kernels {
    use super::*;

    #[derive(Copy, accrt::Value)]
    struct Ends(f64, f64);

    #[expect(clippy::non_canonical_clone_impl)]
    impl Clone for Ends {
        fn clone(&self) -> Self {
            Ends(self.1, self.0)
        }
    }

    /// A kernel gives the first, and the host the second.
    #[accrt::routine]
    #[expect(clippy::clone_on_copy)]
    fn either(ends: &[f64]) -> f64 {
        Ends(ends[0], ends[1]).clone().0
    }

    #[accrt::offload]
    fn wet(cells: &mut [Cell], ends: Vec<f64>) {
        #[acc(parallel loop)]
        for i in 2..cells.len() {
            cells[i] = Cell { is_wet: true, flux: [1.0, if i >= 7 { either(&ends) } else { 0.0 }] };
        }
    }

    #[accrt::offload]
    fn count(ends: Vec<f64>) -> (i32, f64) {
        let (mut sum, mut product) = (0, 1.0);
        #[acc(parallel loop reduction(+: sum) reduction(*: product))]
        for _ in 0..40 {
            sum += either(&ends) as i32;
            product *= either(&ends);
        }
        (sum, product)
    }

    #[test]
    #[ignore = "needs a GPU or the shim"]
    fn the_first_difference_beyond_the_tolerance_is_named() {
        let mut cells = [Cell { is_wet: false, flux: [0.0; 2] }; 100];
        let mut run = |compare, ends: [f64; 2]| compared(compare, || wet(&mut cells, ends.into()));
        let message = run(Compare::On, [0.5, 0.5001]).unwrap_err();
        assert!(message.starts_with("the parallel loop at tests/tools/compare.rs:"), "{message}");
        assert!(
            message.ends_with("gives 0.5 for `cells[7].flux[1]` on the device, and 0.5001 on the host"),
            "{message}"
        );
        assert!(run(Compare::Within(1e-3), [0.5, 0.5001]).is_ok());
        assert!(run(Compare::On, [0.5, 0.5 + 1e-12]).is_ok());
        assert!(run(Compare::Within(0.0), [0.5, 0.5 + 1e-12]).is_err());
        assert!(run(Compare::On, [0.0, 1e-12]).is_err(), "the other field is no excuse");
        assert!(run(Compare::On, [f64::NAN, -f64::NAN]).is_ok());
        assert!(run(Compare::On, [f64::NAN, 1.0]).is_err());
        assert!(run(Compare::On, [1.0, f64::INFINITY]).is_err());
    }

    #[test]
    #[ignore = "needs a GPU or the shim"]
    fn a_reduction_is_compared() {
        let message = compared(Compare::On, || count(vec![1.0, 2.0])).unwrap_err();
        assert!(message.ends_with("gives 40 for `sum` on the device, and 80 on the host"), "{message}");
        assert!(compared(Compare::On, || count(vec![0.1, 0.2])).unwrap_err().contains("`product`"));
    }
}
