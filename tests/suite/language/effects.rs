//! What changes a variable happens as often as in Rust, and in the same order, even behind a method's `&mut self`.

use crate::oracle::{panic_of, ramp};

#[derive(Clone, Copy, Debug, accrt::Value)]
struct Counter(i64);

#[accrt::routine]
impl Counter {
    fn tick(&mut self) -> i64 {
        self.0 += 1;
        self.0
    }
}

#[derive(Debug, accrt::Value)]
struct Log {
    len: usize,
    entries: Vec<i64>,
}

#[accrt::routine]
impl Log {
    fn record(&mut self, entry: i64) {
        self.entries[self.len] = entry;
        self.len += 1;
    }
}

#[accrt::routine]
fn accumulate<T: accrt::Float>(totals: &mut [T; 3], counter: &mut Counter) {
    totals[counter.tick() as usize] += T::from_f64(counter.tick() as f64);
}

twins! {
    fn skipped_ticks(len: usize) -> Vec<[i64; 6]> {
        let mut results = vec![[0; 6]; len];
        #[acc(parallel loop)]
        for i in 0..len {
            let mut counter = Counter(0);
            results[i][0] = (0..5).map(|_| counter.tick()).skip(i).sum();
            results[i][1] = (0..6).map(|_| counter.tick()).step_by(i + 1).sum();
            results[i][2] = (0..i as i64).max_by_key(|k| (k * counter.tick()) % 7).unwrap_or(-1);
            results[i][3] = (0..i as i64).min_by_key(|k| (k + counter.tick()) % 3).unwrap_or(-1);
            results[i][4] = (0..i as i64).zip((0..).map(|_| counter.tick())).map(|(k, tick)| k * tick).sum();
            results[i][5] = counter.0;
        }
        results
    }

    fn skipped_faults(values: &[i64], way: usize) -> Vec<i64> {
        let mut sums = vec![0; 2];
        #[acc(parallel loop)]
        for sum in &mut sums {
            let quotients = values.iter().map(|value| 60 / value);
            *sum = match way {
                0 => quotients.skip(2).sum(),
                1 => quotients.step_by(2).sum(),
                2 => quotients.take(1).rev().fold(0, |digits, quotient| 100 * digits + quotient),
                _ => quotients.skip(2).rev().sum(),
            };
        }
        sums
    }

    fn stepped_by_hand(values: &[i64]) -> Vec<i64> {
        let mut results = vec![0; values.len()];
        #[acc(parallel loop)]
        for (i, result) in results.iter_mut().enumerate() {
            let (mut rest, mut counts) = (values[i..].iter().rev(), 1..3);
            while let Some(count) = counts.next() {
                *result += count * rest.next().unwrap_or(&100) + counts.clone().sum::<i64>();
            }
            *result += rest.len() as i64 * rest.skip(1).sum::<i64>();
        }
        results
    }

    fn shown_in_a_panic(values: &[i64]) -> Vec<u8> {
        let mut bytes = vec![0; 2];
        #[acc(parallel loop)]
        for (i, byte) in bytes.iter_mut().enumerate() {
            assert!(values[i] > 0, "{values:?}");
            *byte = values[i].try_into().expect("it is small");
        }
        bytes
    }

    fn compound_assignments() -> Vec<[f64; 3]> {
        let mut results = vec![[0.0; 3]; 3];
        #[acc(parallel loop)]
        for (i, totals) in results.iter_mut().enumerate() {
            let mut counter = Counter(0);
            match i {
                0 => totals[counter.tick() as usize] += counter.tick() as f64,
                1 => totals[counter.tick() as usize] += &(counter.tick() as f64),
                _ => accumulate(totals, &mut counter),
            }
        }
        results
    }

    #[allow(deprecated, reason = "one loop runs in sequence")]
    fn operands_that_the_loop_changes() -> (Vec<i64>, Vec<usize>, [i64; 4]) {
        let (mut values, mut first, mut ring) = (ramp(9), vec![1], [1, 2, 3, 4]);
        #[acc(kernels)]
        {
            for (value, k) in values[first[0]..].iter_mut().skip(first[0]).zip(first[0]..5) {
                *value = -(k as i64);
                first[0] += 1;
            }
            for (at, value) in ring.into_iter().enumerate() {
                ring[(at + 1) % 4] = value;
            }
        }
        (values, first, ring)
    }

    #[allow(deprecated)]
    fn scaled_rows(n: usize) -> Vec<i64> {
        let mut values = ramp(n * n);
        #[acc(parallel loop auto collapse(2))]
        for j in 0..n {
            let first = values[j * n];
            for i in 0..n {
                values[j * n + i] += first;
            }
        }
        values
    }

    fn taken_between_loops(width: usize) -> (Vec<Option<i64>>, Vec<i64>) {
        let (mut pending, mut values) = (vec![Some(7); 3], vec![0; 3 * width]);
        #[acc(parallel loop)]
        for (j, slot) in pending.iter_mut().enumerate() {
            let taken = slot.take();
            #[acc(loop vector)]
            for i in 0..width {
                values[j * width + i] = taken.unwrap_or(-1);
            }
        }
        (pending, values)
    }

    fn changed_through_methods() -> (Counter, Log, Vec<i64>) {
        let (mut counter, mut log, mut values) = (Counter(0), Log { len: 0, entries: vec![0; 6] }, vec![0; 5]);
        #[acc(serial)]
        {
            log.record(counter.tick());
        }
        #[acc(kernels loop)]
        for i in 0..5 {
            values[i] = counter.tick();
            log.record(-values[i]);
        }
        (counter, log, values)
    }

    fn ticks_in_a_vector_loop(len: usize) -> Vec<i64> {
        let mut values = vec![0; 2 * len];
        #[acc(parallel loop)]
        for row in values.chunks_mut(len) {
            let mut counter = Counter(0);
            #[acc(loop auto)]
            for i in 0..len {
                row[i] = counter.tick();
            }
        }
        values
    }
}

#[test]
fn adaptors_call_their_closures_as_often_as_in_rust() {
    assert_agree!(skipped_ticks(5));
}

#[test]
fn an_item_that_is_passed_over_may_still_panic() {
    for way in 0..3 {
        assert_agree!(skipped_faults(&[1, 2, 3, 4], way));
        assert_fail_alike!(skipped_faults(&[1, 0, 3, 4], way));
    }
    assert_agree!(skipped_faults(&[0, 2, 3, 4], 3));
}

#[test]
fn an_iterator_goes_on_from_where_next_left_it() {
    assert_agree!(stepped_by_hand(&ramp(6)));
}

#[test]
fn a_message_reads_only_what_is_on_the_device() {
    assert_agree!(shown_in_a_panic(&[1, 2]));
    assert!(panic_of(|| shown_in_a_panic(&[1, 256])).starts_with("it is small: "));
    let values = Vec::from_iter(0..1000);
    let message = panic_of(|| shown_in_a_panic(&values));
    let shown =
        if accrt::device_type() == accrt::DeviceType::Nvidia { "..".to_string() } else { format!("{values:?}") };
    assert!(message.starts_with(&shown));
}

#[test]
fn only_a_primitive_update_evaluates_its_right_side_first() {
    assert_agree!(compound_assignments());
}

#[test]
fn a_parallel_iterator_is_evaluated_once() {
    assert_agree!(operands_that_the_loop_changes());
}

#[test]
fn a_let_between_loops_that_run_in_order_is_evaluated_once_for_each_row() {
    assert_agree!(scaled_rows(4));
}

#[test]
fn a_method_between_loops_is_called_once_for_each_row() {
    for width in [0, 4] {
        assert_agree!(taken_between_loops(width));
    }
}

#[test]
fn code_that_runs_in_order_may_change_variables_through_methods() {
    assert_agree!(changed_through_methods());
    assert_agree!(ticks_in_a_vector_loop(40));
}

#[test]
fn a_vector_loop_may_not_change_a_variable_through_a_method() {
    #[accrt::offload]
    fn number(values: &mut [i64]) {
        #[acc(parallel loop)]
        for row in values.chunks_mut(40) {
            let mut counter = Counter(0);
            #[acc(loop vector)]
            for i in 0..40 {
                row[i] = counter.tick();
            }
        }
    }
    assert!(panic_of(|| number(&mut ramp(80))).contains("`counter.0`"));
}

#[test]
fn a_partial_result_may_not_decide_whether_something_changes() {
    #[accrt::offload]
    fn all_small(counters: &mut [Counter]) -> bool {
        let mut small = true;
        #[acc(parallel loop reduction(&&: small))]
        for counter in counters {
            small = small && counter.tick() < 3;
        }
        small
    }
    #[accrt::offload]
    fn largest(counters: &mut [Counter]) -> i64 {
        let mut best = 0;
        #[acc(parallel loop reduction(max: best))]
        for counter in counters {
            if counter.tick() > best {
                best = counter.tick();
            }
        }
        best
    }
    let refusal = "this changes something, and would not run as often as in the plain loop";
    assert!(panic_of(|| all_small(&mut [Counter(5); 4])).starts_with(refusal));
    assert!(panic_of(|| largest(&mut [Counter(5); 4])).starts_with(refusal));
}

#[test]
fn a_place_that_an_atomic_update_names_twice_may_not_change_anything() {
    #[accrt::offload]
    fn spread(counters: &mut [Counter], flags: &mut [u8]) {
        #[acc(parallel loop)]
        for counter in counters {
            #[acc(atomic)]
            flags[counter.tick() as usize] = flags[counter.tick() as usize].max(1);
        }
    }
    assert!(panic_of(|| spread(&mut [Counter(0)], &mut [0; 3])).starts_with("this changes something"));
}

#[test]
fn a_borrowed_iterator_is_never_started_again() {
    #[accrt::offload]
    fn halves(sums: &mut [i64]) {
        #[acc(parallel loop)]
        for sum in sums {
            let mut range = 0..6;
            *sum = (&mut range).take(3).sum::<i64>() * range.sum::<i64>();
        }
    }
    assert!(panic_of(|| halves(&mut [0])).contains("would leave this iterator half used"));
}

#[test]
fn a_zip_may_not_start_with_a_closure_that_changes_things() {
    #[accrt::offload]
    fn ticks(counters: &mut [Counter]) {
        #[acc(parallel loop)]
        for counter in counters {
            let total: i64 = (0..5).map(|_| counter.tick()).zip(0..2).map(|(tick, k)| tick * k).sum();
            counter.0 += total;
        }
    }
    assert!(panic_of(|| ticks(&mut [Counter(0)])).starts_with("Rust leaves open how far `zip` advances"));
}
