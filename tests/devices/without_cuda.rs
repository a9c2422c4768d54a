//! What only a machine with no CUDA libraries can show, since a test cannot hide those that the loader finds.

use crate::child::{Child, run_a_loop};
use crate::with_shim::assert_nvrtc_is_found;
use std::env;

#[test]
#[ignore = "needs a machine without CUDA"]
fn a_missing_driver_is_passed_over_unless_a_gpu_was_asked_for() {
    let (cause, mend) = ("the NVIDIA driver (libcuda) was not found", "install it, or set ACC_DEVICE_TYPE=host");
    let mut child = Child::new(run_a_loop);
    child.env("LD_LIBRARY_PATH", "").falls_back_with(&[cause, mend]);
    child.env("ACC_DEVICE_TYPE", "nvidia").fails_with(&[cause, &format!("help: {mend}")]);
    child.env("ACC_DEVICE_TYPE", "host").runs_quietly_on("Host");
}

#[test]
#[ignore = "needs a machine without CUDA, and tests/shim/run"]
fn nvrtc_is_found_in_the_active_toolkit_or_environment() {
    for (variable, folder) in [
        ("CUDA_HOME", "lib64"),
        ("CUDA_PATH", "targets/x86_64-linux/lib"),
        ("CONDA_PREFIX", "lib"),
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"),
    ] {
        assert_nvrtc_is_found(folder, |child, prefix| _ = child.env(variable, prefix));
    }
}

#[test]
#[ignore = "needs a machine without CUDA, and tests/shim/run"]
fn nvrtc_is_found_beside_the_programs_on_the_path() {
    assert_nvrtc_is_found("lib/python3.12/site-packages/nvidia/cu13/lib", |child, prefix| {
        child.env("PATH", format!("{}/bin:{}", prefix.display(), env::var("PATH").unwrap()));
    });
}
