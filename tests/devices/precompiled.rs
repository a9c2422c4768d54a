//! This executable, as `cargo accrt build` makes it, on a real GPU or the shim's.

use crate::child::{self, Child, run_a_loop};
use std::ops::Add;

#[accrt::offload]
fn double<T: accrt::Value + Add<Output = T>>(values: &mut [T]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = values[i] + values[i];
    }
}

#[accrt::offload]
fn sum_of_picked(values: &[i64], picks: &[usize]) -> i64 {
    let mut sum = 0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..picks.len() {
        sum += values[picks[i]];
    }
    sum
}

#[test]
#[ignore = "needs a GPU or the shim, and a build by `cargo accrt build`"]
fn kernels_run_with_no_nvrtc_and_no_cache() {
    let mut child = Child::new(|| {
        let (mut floats, mut integers) = (vec![1.5_f32; 100], vec![3_i64; 100]);
        double(&mut floats);
        double(&mut integers);
        assert_eq!(sum_of_picked(&integers, &[0, 99]), 12);
        assert_eq!((floats, integers), (vec![3.0; 100], vec![6; 100]));
        run_a_loop();
    });
    let nowhere = child.path("nowhere");
    child.env("ACCRT_NVRTC", nowhere).runs_quietly_on("Nvidia");
    assert!(!child.path("cache").exists());
}

/// Here too, because this is how it reaches a real driver, whose memory pool the shim does not model.
#[test]
#[ignore = "needs a GPU or the shim, and a build by `cargo accrt build`"]
fn the_gpu_survives_running_out_of_memory() {
    Child::new(child::run_out_of_memory).runs_on("Nvidia").assert_mentions(&child::OUT_OF_MEMORY);
}

#[test]
#[ignore = "needs the shim, and a build by `cargo accrt build`"]
fn on_the_shim_another_architecture_falls_back_to_the_host() {
    let mut child = Child::new(run_a_loop);
    let nowhere = child.path("nowhere");
    child
        .env("ACCRT_NVRTC", nowhere)
        .env("SHIM_ARCHITECTURE", "120")
        .falls_back_with(&["no kernels for sm_120", "--arch"]);
}
