//! What NVIDIA's documentation allows a driver and a GPU to do, or to lack.

use super::{NVRTC, SHIM_GPU, compilations, shim, with_driver, with_driver_and_nvrtc};
use crate::child::{self, Child, run_a_loop};
use accrt::Array;
use std::path::{Path, PathBuf};
use std::{env, fs, mem, panic};

const LEN: usize = 100;
const STEPS: usize = 200;
const IS_LOST: &str = "(CUDA_ERROR_ILLEGAL_ADDRESS), which leaves the GPU unusable until the program is restarted";

#[accrt::offload]
fn add_ones(values: &mut Array<f32>, steps: usize) {
    for _ in 0..steps {
        #[acc(parallel loop)]
        for i in 0..values.len() {
            values[i] += 1.0;
        }
    }
}

#[accrt::offload]
fn double(values: &mut Array<f32>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] *= 2.0;
    }
}

fn kernels_run(log: impl AsRef<Path>) -> usize {
    fs::read_to_string(log).unwrap().matches("run ").count()
}

/// Offers the child both releases of NVRTC, and gives their paths.
fn offer_12_and_13(child: &mut Child) -> [PathBuf; 2] {
    let folder = child.path("releases");
    fs::create_dir(&folder).unwrap();
    child.env("ACCRT_NVRTC", &folder);
    [12, 13].map(|major| {
        let library = folder.join(format!("libnvrtc.so.{major}"));
        fs::copy(shim("nvrtc").join(NVRTC), &library).map(|_| library).unwrap()
    })
}

#[test]
#[ignore = "needs tests/shim/run"]
fn the_newest_nvrtc_that_suits_both_driver_and_gpu_is_used() {
    let mut child = with_driver(run_a_loop);
    let [older, newer] = offer_12_and_13(&mut child);
    child.runs_quietly_on(SHIM_GPU);
    // The driver refuses what is in the cache by now.
    child.env("SHIM_DRIVER_VERSION", "12040").runs_quietly_on(SHIM_GPU);
    child.env("SHIM_DRIVER_VERSION", "13000").env("SHIM_ARCHITECTURE", "70").runs_quietly_on(SHIM_GPU);
    assert_eq!(compilations(&child), [newer, older.clone(), older]);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn graphs_do_without_overlapped_launches_before_cuda_12_3() {
    let mut child = with_driver(|| {
        accrt::__private::optimize_eagerly();
        accrt::set_optimize(&[accrt::Pass::Replay]);
        let mut values = Array::zeros(LEN);
        for round in 1..=4 {
            add_ones(&mut values, STEPS);
            assert_eq!(values[0], (round * STEPS) as f32);
        }
        assert!(accrt::stats().replayed > 0);
    });
    offer_12_and_13(&mut child);
    child
        .env("ACC_DEVICE_TYPE", "nvidia")
        .env("SHIM_ARCHITECTURE", "90")
        .env("SHIM_DRIVER_VERSION", "12020")
        .succeeds();
}

#[test]
#[ignore = "needs tests/shim/run"]
fn a_gpu_needs_neither_pools_nor_managed_memory() {
    let program = || {
        child::run_out_of_memory();
        let free_memory = || accrt::device_properties().free_memory;
        let before = free_memory();
        for mut values in [Array::zeros(LEN), Array::managed(LEN)] {
            add_ones(&mut values, 2);
            assert_eq!(values[LEN - 1], 2.0);
        }
        accrt::shutdown();
        assert_eq!(free_memory(), before);
    };
    with_driver_and_nvrtc(program).env("SHIM_VIRTUAL", "1").runs_on(SHIM_GPU).assert_mentions(&child::OUT_OF_MEMORY);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn the_pool_can_be_turned_off() {
    let mut child = with_driver_and_nvrtc(run_a_loop);
    let log = child.path("calls");
    child.env("SHIM_CALL_LOG", &log);
    for (setting, has_pool) in [("Off", false), ("1", true)] {
        child.env("ACCRT_POOL", setting).runs_on(SHIM_GPU);
        assert_eq!(fs::read_to_string(&log).unwrap().lines().any(|line| line == "pool"), has_pool);
    }
    child.env("ACCRT_POOL", "half").fails_with(&["ACCRT_POOL=\"half\" is not valid"]);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn after_a_sticky_error_every_use_panics_and_says_that_the_gpu_is_lost() {
    let program = || {
        let mut values = Array::zeros(LEN);
        add_ones(&mut values, 1);
        let download = || drop(values.to_vec());
        let uses: [&dyn Fn(); 4] = [&accrt::wait, &download, &run_a_loop, &accrt::shutdown];
        for attempt in uses {
            let message = panic::catch_unwind(panic::AssertUnwindSafe(attempt)).unwrap_err();
            assert!(message.downcast_ref::<String>().unwrap().contains(IS_LOST));
        }
    };
    with_driver_and_nvrtc(program).env("SHIM_FATAL_KERNEL", "1").succeeds();
}

#[test]
#[ignore = "needs tests/shim/run"]
fn a_sticky_error_is_not_taken_for_a_missing_nvrtc() {
    let mut child = with_driver_and_nvrtc(|| {
        let mut values = Array::zeros(LEN);
        add_ones(&mut values, 1);
        let _ = panic::catch_unwind(panic::AssertUnwindSafe(|| double(&mut values)));
        let _ = panic::catch_unwind(accrt::wait);
    });
    // This fills the cache.
    child.env("ACC_DEVICE_TYPE", "nvidia").succeeds();
    let nowhere = child.path("nowhere");
    let stderr = child.env("ACCRT_NVRTC", nowhere).env("SHIM_FATAL_KERNEL", "1").succeeds().1;
    stderr.assert_mentions(&[IS_LOST]);
    assert!(!stderr.0.contains("NVRTC"), "{}", stderr.0);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn launches_that_are_held_back_run_before_the_process_exits() {
    let mut child = with_driver_and_nvrtc(|| {
        // This stops the timer, which would start them.
        accrt::__private::optimize_eagerly();
        accrt::set_optimize(&[accrt::Pass::Replay]);
        let mut values = Array::zeros(LEN);
        add_ones(&mut values, 10);
        assert!(kernels_run(env::var("SHIM_CALL_LOG").unwrap()) < 10);
        mem::forget(values);
    });
    let log = child.path("calls");
    child.env("SHIM_BUSY", "1").env("SHIM_CALL_LOG", &log).succeeds();
    assert_eq!(kernels_run(log), 10);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn a_thread_that_ends_after_a_sticky_error_spares_the_process() {
    let program = || {
        let work = || {
            let mut values = Array::zeros(LEN);
            add_ones(&mut values, 1);
            mem::forget(values);
        };
        std::thread::spawn(work).join().unwrap();
    };
    with_driver_and_nvrtc(program).env("SHIM_FATAL_KERNEL", "1").succeeds().1.assert_mentions(&[IS_LOST]);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn a_launch_that_is_refused_is_never_taken_for_done() {
    let mut child = with_driver_and_nvrtc(|| {
        accrt::__private::optimize_eagerly();
        accrt::set_optimize(&[accrt::Pass::Fusion]);
        let mut values = Array::zeros(LEN);
        for _ in 0..2 {
            let step = || (add_ones(&mut values, 4), accrt::wait());
            println!("ran: {}", panic::catch_unwind(panic::AssertUnwindSafe(step)).is_ok());
        }
        println!("read: {:?}", panic::catch_unwind(panic::AssertUnwindSafe(|| values[0])).ok());
        mem::forget(values);
    });
    // The first is not held back, so only it is lost.
    assert_eq!(child.env("SHIM_REFUSED_LAUNCH", "0").succeeds().0, "ran: false\nran: true\nread: Some(4.0)\n");
    let (stdout, stderr) = child.env("SHIM_BUSY", "1").env("SHIM_REFUSED_LAUNCH", "2").succeeds();
    assert_eq!(stdout, "ran: false\nran: false\nread: None\n");
    stderr.assert_mentions(&["CUDA_ERROR_OUT_OF_MEMORY"]);
}

#[test]
#[ignore = "needs tests/shim/run"]
fn the_end_of_a_program_waits_for_another_threads_first_kernel() {
    let mut child = with_driver_and_nvrtc(|| {
        std::thread::spawn(run_a_loop);
        while fs::metadata(env::var("SHIM_COMPILE_LOG").unwrap()).is_err() {
            std::thread::yield_now();
        }
    });
    let scratch = child.path("scratch");
    fs::create_dir(&scratch).unwrap();
    child.env("TMPDIR", &scratch).succeeds();
    // The shim removes its files when it has compiled.
    assert_eq!(fs::read_dir(scratch).unwrap().flatten().filter(|file| file.path().is_dir()).count(), 0);
}
