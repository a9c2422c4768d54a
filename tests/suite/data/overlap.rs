//! Transfers that run beside kernels and host code give the plain program's results.

use super::observe::moving;
use crate::oracle::ramp;
use accrt::Array;

/// Large enough that other threads move it.
const CHUNK: usize = 70_001;

#[accrt::routine]
fn churn(mut value: i64, turns: usize) -> i64 {
    for _ in 0..turns {
        value = value.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    }
    value
}

/// On a real GPU, a kernel then lasts far longer than a transfer does.
fn turns() -> usize {
    if accrt::device_name().contains("NVIDIA") { 20_000 } else { 2 }
}

twins! {
    fn in_chunks(chunks: usize, turns: usize) -> Vec<i64> {
        let (a, mut b) = (ramp(chunks * CHUNK), vec![0; chunks * CHUNK]);
        #[acc(data create(a, b))]
        {
            for chunk in 0..chunks {
                let (start, end) = (chunk * CHUNK, (chunk + 1) * CHUNK);
                acc!(update device(a[start..end]) async(chunk % 3));
                #[acc(parallel loop async(chunk % 3))]
                for i in start..end {
                    b[i] = churn(a[i], if i % 512 == 0 { turns } else { 0 });
                }
                acc!(update self(b[start..end]) async(chunk % 3));
            }
        }
        b
    }

    /// The host refills each buffer while the other is in use, and waits for its queue only sometimes.
    fn with_two_buffers(rounds: usize, turns: usize) -> Vec<i64> {
        let (mut buffers, mut sums) = ([Array::<i64>::zeros(CHUNK), Array::pinned(CHUNK)], Vec::new());
        let mut totals = Array::<i64>::zeros(CHUNK);
        for round in 0..rounds {
            let buffer = &mut buffers[round % 2];
            acc!(wait(round % 2) if(round % 3 == 0));
            buffer.fill(round as i64);
            acc!(update device(buffer) async(round % 2));
            #[acc(parallel loop async(round % 2))]
            for i in 0..CHUNK {
                let late = (churn(totals[i], if i % 512 == 0 { turns } else { 0 }) & 1) as usize;
                totals[i] = totals[i].wrapping_mul(3).wrapping_add(buffer[late]);
            }
            acc!(update self(totals) async(round % 2) if(round % 4 == 1));
            sums.extend((round % 8 == 5).then(|| totals[512]));
        }
        sums.extend(totals.to_vec());
        sums
    }

    fn in_and_out(len: usize) -> Vec<i64> {
        let (a, mut b, mut c) = (ramp(len + 2), vec![0; len], ramp(len));
        #[acc(parallel loop)]
        for i in 0..len {
            b[i] = a[i] - 3 * a[i + 2];
            c[i] *= a[i + 1];
        }
        [b, c].concat()
    }
}

#[test]
fn chunks_on_several_queues_each_move_once() {
    let found = moving(5 * CHUNK as u64, 5 * CHUNK as u64, || in_chunks(5, turns()));
    assert!(found == in_chunks::plain(5, turns()));
}

#[test]
fn an_upload_waits_for_the_kernel_that_reads_the_old_values() {
    assert!(with_two_buffers(14, turns()) == with_two_buffers::plain(14, turns()));
}

#[test]
fn a_large_loop_outside_any_region_runs_in_slabs_and_moves_each_byte_once() {
    let (len, before) = (1_300_003, accrt::stats().launches);
    let found = moving(2 * len as u64 + 2, 2 * len as u64, || in_and_out(len));
    let is_cut = accrt::stats().launches - before > 1;
    assert!(found == in_and_out::plain(len));
    assert_eq!(is_cut, accrt::device_type() != accrt::DeviceType::Host && std::env::var_os("ACCRT_COMPARE").is_none());
}

#[test]
#[accrt::offload]
fn exit_data_frees_the_device_copy_once_it_has_come_back() {
    let (mut a, before) = (Array::from(ramp(CHUNK)), accrt::device_properties().used_memory);
    acc!(enter data copyin(a) async(1));
    #[acc(parallel loop async(1))]
    for i in 0..CHUNK {
        a[i] = -a[i];
    }
    acc!(exit data copyout(a) async(1));
    while !accrt::async_test(1) {}
    assert_eq!(accrt::device_properties().used_memory, before);
    assert_eq!(moving(0, 0, || a[CHUNK - 1]), -(CHUNK as i64));
}

#[test]
#[accrt::offload]
fn an_array_may_be_dropped_or_changed_while_it_moves() {
    for round in 0..4 {
        let mut a = Array::from(ramp(CHUNK));
        acc!(enter data copyin(a) async);
        a[7] = round;
        #[acc(parallel loop async if(round > 0))]
        for i in 0..CHUNK {
            a[i] += 1;
        }
        acc!(update self(a) async);
        assert!(round % 2 == 0 || (a[7], a[8]) == (round + 1, 10));
    }
    acc!(wait);
}
