//! Fails each allocation and transfer of some programs in turn, on the emulated device.
//!
//! The error must name the array, no memory or entry may be left behind, and every step that finished must be there
//! afterwards.

use accrt::__private::inject_failures;
use accrt::{Array, DeviceType, is_present};
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

const LEN: usize = 2000;

/// Each step adds one to all of some array.
struct State {
    plain: Vec<i64>,
    rows: Vec<Vec<i64>>,
    array: Array<i64>,
    finished: i64,
}

impl State {
    fn new() -> State {
        State { plain: vec![0; LEN], rows: vec![vec![0; LEN / 2]; 2], array: Array::zeros(LEN), finished: 0 }
    }

    /// How many steps each element has seen, in the three arrays together.
    fn steps(&self) -> Vec<i64> {
        let rows = self.rows.concat();
        (0..LEN).map(|at| self.plain[at] + rows[at] + self.array[at]).collect()
    }
}

#[accrt::offload(callee)]
fn increment(plain: &mut [i64]) {
    #[acc(parallel loop)]
    for i in 0..plain.len() {
        plain[i] += 1;
    }
}

#[accrt::offload]
fn increment_array(array: &mut Array<i64>) {
    #[acc(parallel loop)]
    for i in 0..array.len() {
        array[i] += 1;
    }
}

#[accrt::offload]
fn region(State { plain, finished, .. }: &mut State) {
    #[acc(data create(zero: plain[..100]))]
    for step in 1..=3 {
        #[acc(call)]
        increment(plain);
        *finished += 1;
        acc!(update self(plain[..50]));
        assert_eq!(plain[LEN - 1], step);
        if step == 2 {
            plain.reverse();
        }
    }
}

#[accrt::offload]
fn list(State { rows, finished, .. }: &mut State) {
    #[acc(data copy(rows))]
    for _ in 0..2 {
        #[acc(parallel loop collapse(2))]
        for j in 0..2 {
            for i in 0..LEN / 2 {
                rows[j][i] += 1;
            }
        }
        *finished += 1;
    }
}

#[accrt::offload]
fn lifetimes(State { array, finished, .. }: &mut State) {
    for step in 1..=2 {
        acc!(enter data copyin(array));
        increment_array(array);
        *finished += 1;
        assert_eq!(array[0], step);
        #[acc(host_data use_device(array))]
        {
            assert!(!array.as_ptr().is_null());
        }
        acc!(exit data copyout(array));
    }
}

/// The device holds one of the two arrays at a time.
#[accrt::offload]
fn evictions(State { plain, array, finished, .. }: &mut State) {
    accrt::set_device_memory(Some(8 * LEN));
    #[acc(data copy(plain))]
    for _ in 0..2 {
        #[acc(call)]
        increment(plain);
        *finished += 1;
        increment_array(array);
        *finished += 1;
    }
}

#[accrt::offload]
fn queues(State { plain, finished, .. }: &mut State) {
    #[acc(data create(plain))]
    for _ in 0..2 {
        acc!(update device(plain[..LEN / 2]) async(1));
        #[acc(call)]
        increment(plain);
        *finished += 1;
        acc!(update self(plain[LEN / 2..]) async(2));
    }
}

#[accrt::offload]
fn sections(State { array, finished, .. }: &mut State) {
    #[acc(data copy(array[..LEN / 4]))]
    for _ in 0..2 {
        increment_array(array);
        *finished += 1;
    }
}

/// Gives the message of its panic, and how many allocations and transfers it tried.
fn run(program: fn(&mut State), state: &mut State, failing: Range<usize>) -> (Option<String>, usize) {
    accrt::set_device(DeviceType::Emulate, 0).unwrap();
    inject_failures(failing);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| program(state)));
    accrt::set_device_memory(None);
    (outcome.err().map(|payload| *payload.downcast().unwrap()), inject_failures(0..0))
}

/// The last step may be there though it was not counted, if only bringing it back failed.
fn fail_each_step(program: fn(&mut State), names: &[&str], uncounted: i64) {
    let (None, count @ 3..) = run(program, &mut State::new(), 0..0) else { panic!("it must succeed, and move data") };
    for failing in 0..count {
        let mut state = State::new();
        let message = run(program, &mut state, failing..failing + 1).0.expect("no failure is silent");
        assert!(message.starts_with("the emulated device failed while "), "{message}");
        assert!(
            names.iter().any(|name| message.contains(&format!("`{name}"))) && message.contains(file!()),
            "{message}"
        );

        let steps = state.steps();
        assert!((0..=uncounted).any(|more| steps == [state.finished + more; LEN]), "data is lost after: {message}");
        assert!(!is_present(&state.plain[..1]) && !is_present(&state.rows[0]) && !is_present(&state.rows[1]));
        increment_array(&mut state.array);
        assert_eq!(state.steps(), [steps[0] + 1; LEN]);
        drop(state);
        assert_eq!(accrt::device_properties().used_memory, 0, "memory is held after: {message}");
    }
}

#[test]
fn in_a_loop_outside_any_region() {
    fail_each_step(|state| increment(&mut state.plain), &["plain"], 1);
}

#[test]
fn in_a_region() {
    fail_each_step(region, &["plain"], 0);
}

#[test]
fn in_a_list_of_arrays() {
    fail_each_step(list, &["rows"], 0);
}

#[test]
fn in_an_arrays_lifetimes() {
    fail_each_step(lifetimes, &["array"], 0);
}

#[test]
fn in_an_eviction() {
    fail_each_step(evictions, &["plain", "array"], 0);
}

/// A transfer that the host has gone on from is made again when its data is needed.
#[test]
fn on_a_queue() {
    let (_, count) = run(queues, &mut State::new(), 0..0);
    let mended = (0..count).filter(|failing| {
        let mut state = State::new();
        let (message, _) = run(queues, &mut state, *failing..failing + 1);
        assert_eq!(state.steps(), [if message.is_some() { state.finished } else { 2 }; LEN], "{message:?}");
        assert_eq!(accrt::device_properties().used_memory, 0);
        message.inspect(|message| assert!(message.contains("`plain`"), "{message}")).is_none()
    });
    assert_eq!(mended.count(), 3);
}

#[test]
fn as_a_section_grows() {
    fail_each_step(sections, &["array"], 0);
}

/// As after a fault, the loop has done some of its iterations.
#[test]
fn in_a_slab() {
    let program = |state: &mut State| {
        accrt::set_device_memory(Some(2 * LEN));
        increment(&mut state.plain);
    };
    let (None, count @ 12..) = run(program, &mut State::new(), 0..0) else { panic!("it must succeed, in slabs") };
    for failing in 0..count {
        let mut state = State::new();
        let message = run(program, &mut state, failing..failing + 1).0.expect("no failure is silent");
        assert!(message.starts_with("the emulated device failed while ") && message.contains("`plain`"), "{message}");
        assert!(state.plain.is_sorted_by(|earlier, later| (0..=*earlier).contains(later) && *earlier <= 1));
        assert_eq!(accrt::device_properties().used_memory, 0);
    }
}

#[test]
fn a_device_that_stays_broken_says_what_is_lost() {
    let (_, count) = run(region, &mut State::new(), 0..0);
    let message = run(region, &mut State::new(), count - 1..usize::MAX).0.unwrap();
    assert!(message.contains("`plain` at") && message.ends_with("what loops wrote to it is lost"), "{message}");
    assert_eq!(accrt::device_properties().used_memory, 0);
}
