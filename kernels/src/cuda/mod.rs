//! Writes a kernel as CUDA C++, and works out how to launch it.

mod body;
mod code;
mod frame;
mod parameters;
mod text;
mod tiling;

pub use parameters::{Arguments, Mailbox, Parameters};
pub use tiling::{MAX_ITERATIONS, MAX_REDUCING_BLOCKS, MAX_THREADS, Resources, Tiling};

use crate::{Bits, Type, TypedKernel};

/// The device-side library, by the names under which kernels include it.
pub const HEADERS: [(&str, &str); 5] = [
    ("accrt.cuh", include_str!("accrt.cuh")),
    ("numbers.cuh", include_str!("numbers.cuh")),
    ("loops.cuh", include_str!("loops.cuh")),
    ("faults.cuh", include_str!("faults.cuh")),
    ("reductions.cuh", include_str!("reductions.cuh")),
];

/// What NVRTC must be given for the arithmetic to be Rust's.
pub const OPTIONS: [&str; 5] =
    ["--device-as-default-execution-space", "--std=c++17", "--fmad=false", "--device-int128", "--disable-warnings"];

/// The alignment, in bytes, that [`Variant::Proved`] expects of element zero of each array.
pub const ALIGNMENT: u64 = 16;

/// The most reductions that one loop may have. `faults.cuh` has room for as many results.
pub const MAX_REDUCTIONS: usize = 32;

/// The most scalars and arrays that one loop may use, which keeps its parameters within CUDA's 4 KiB.
pub const MAX_SCALARS: usize = 96;
pub const MAX_ARRAYS: usize = 48;

/// The deepest `collapse`.
pub const MAX_COLLAPSE: usize = 6;

/// What a launch has been shown to allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// Every affine subscript is in bounds, and every array is aligned.
    Proved,
    Checked,
}

impl Variant {
    pub const ALL: [Variant; 2] = [Variant::Proved, Variant::Checked];
}

/// One variant of a kernel, ready to compile.
#[derive(Debug)]
pub struct Source {
    pub entry: String,
    pub text: String,
    /// A fault's report gives its position here, counted from one.
    pub faults: Vec<FaultSite>,
    unrolling: tiling::Unrolling,
}

/// A place where a kernel can panic.
#[derive(Debug)]
pub struct FaultSite {
    pub line: u32,
    wording: String,
    /// The type of the two values that replace `{1}` and `{2}` in the wording, if there are any.
    values: Option<Type>,
}

impl FaultSite {
    pub fn message(&self, values: [Bits; 2]) -> String {
        match self.values {
            Some(ty) => self.wording.replace("{1}", &ty.format(values[0])).replace("{2}", &ty.format(values[1])),
            None => self.wording.clone(),
        }
    }
}

impl Source {
    pub fn emit(kernel: &TypedKernel, variant: Variant) -> Source {
        let names = text::Names::new(&kernel.ir);
        let mut streams = if variant == Variant::Proved { kernel.accesses.streams(&kernel.ir) } else { Vec::new() };
        let unrolling = tiling::Unrolling::choose(kernel, &streams);
        streams.retain(|_| unrolling.width > 1);
        let (body, mut faults) = body::emit(kernel, &names, variant, &streams);
        let frame = frame::Frame { kernel, names: &names, streams: &streams, unrolling };
        let text = frame.around(body, &mut faults);
        Source { entry: names.entry, text, faults, unrolling }
    }
}
