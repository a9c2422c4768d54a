//! Carries out the two passes of `cargo accrt build`: one lists a program's kernels, the next embeds them.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rustc-check-cfg=cfg(list_kernels)");
    println!("cargo::rerun-if-env-changed=ACCRT_LIST_KERNELS");
    if env::var_os("ACCRT_LIST_KERNELS").is_some() && env::var_os("CARGO_FEATURE_GPU").is_some() {
        println!("cargo::rustc-cfg=list_kernels");
    }

    println!("cargo::rerun-if-env-changed=ACCRT_BUNDLE");
    let mut bundle = Vec::new();
    if let Some(path) = env::var_os("ACCRT_BUNDLE") {
        println!("cargo::rerun-if-changed={}", path.display());
        bundle = fs::read(path)?;
    }
    fs::write(Path::new(&env::var_os("OUT_DIR").expect("cargo sets it")).join("bundle"), bundle)
}
