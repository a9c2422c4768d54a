//! Writes a kernel as CUDA C++, and works out how to launch it.

mod blocked;
mod body;
mod checks;
mod code;
mod exchange;
mod faults;
mod frame;
mod guarding;
mod lookahead;
mod parameters;
mod partial;
mod plan;
mod relaying;
mod signature;
mod splitting;
mod spreading;
mod staging;
mod sweeps;
mod tailoring;
mod text;
mod tiling;
mod variant;

pub use blocked::Operands;
pub use exchange::exchange_launch;
pub use faults::FaultSite;
pub use parameters::{Arguments, Mailbox, Parameters, parameters_fit};
pub use signature::Parameter;
pub use tailoring::Cut;
pub use tiling::{MAX_ITERATIONS, Resources, Tiling};
pub use variant::{Chooser, Variant};

use crate::TracedKernel;
use crate::ir::Kernel;

macro_rules! headers {
    ($($name:literal),*) => { [$(($name, include_str!($name))),*] };
}

/// The device-side library, by the names under which kernels include it.
pub const HEADERS: [(&str, &str); 17] = headers![
    "accrt.cuh",
    "numbers.cuh",
    "records.cuh",
    "faults.cuh",
    "guards.cuh",
    "loops.cuh",
    "stages.cuh",
    "reductions.cuh",
    "groups.cuh",
    "splits.cuh",
    "lookahead.cuh",
    "relays.cuh",
    "atomics.cuh",
    "tallies.cuh",
    "exchange.cuh",
    "patches.cuh",
    "signature.cuh"
];

/// The alignment, in bytes, that [`Variant::Proved`] expects of element zero of each array.
const ALIGNMENT: u64 = 16;

/// The most [`Kernel::partials`] that one loop may have. `faults.cuh` has room for as many results.
pub const MAX_REDUCTIONS: usize = 32;

/// The device memory that [`Mailbox::partials`] points to.
pub const PARTIALS_BYTES: usize =
    (MAX_REDUCTIONS + partial::MAX_COPIED * partial::SLOTS_PER_COPY) * partial::SLOT_BYTES;

/// The deepest `collapse`.
pub const MAX_COLLAPSE: usize = 6;

/// Whether a launch that is in bounds may still panic.
pub fn can_fault(TracedKernel { ir, accesses, .. }: &TracedKernel) -> bool {
    let proved = accesses.provable_checks().collect();
    ir.roots().any(|root| checks::can_fault(ir, &proved, root))
}

/// One variant of a kernel, ready to compile.
#[derive(Debug)]
pub struct Source {
    pub entry: String,
    pub text: String,
    /// A fault's report gives its position here, counted from one.
    pub faults: Vec<FaultSite>,
    /// If it does not compile, the fault is the user's.
    pub is_hand_written: bool,
    fast_math: bool,
    arrangement: plan::Arrangement,
}

impl Source {
    pub fn emit(kernel: &TracedKernel, variant: Variant) -> Source {
        Source::planned(kernel, plan::Plan::new(kernel, variant, None), None)
    }

    fn planned(kernel: &TracedKernel, plan: plan::Plan, fixed: Option<&tailoring::Fixed>) -> Source {
        let (names, mut faults) = (text::Names::new(&kernel.ir), faults::Faults::default());
        let body = body::emit(&kernel.ir, &plan, &names, &mut faults);
        let text = frame::Frame { ir: &kernel.ir, plan: &plan, names: &names, fixed }.around(body, &mut faults);
        Source {
            entry: names.entry,
            text,
            faults: faults.sites,
            is_hand_written: false,
            fast_math: kernel.ir.options.fast_math,
            arrangement: plan.arrangement(),
        }
    }

    /// One that is not a single loop's, and cannot fault.
    fn standalone(entry: String, text: String, max_threads: u32) -> Source {
        let arrangement = plan::Arrangement { max_threads, ..plan::Plan::for_one_iteration().arrangement() };
        Source { entry, text, faults: Vec::new(), is_hand_written: false, fast_math: false, arrangement }
    }

    /// The largest block that it can be launched with.
    pub fn max_threads(&self) -> u32 {
        self.arrangement.max_threads
    }

    /// Whether each thread does a few iterations, with no help from others.
    pub fn is_tiled(&self) -> bool {
        matches!(self.arrangement.schedule, plan::Schedule::Tiled { .. })
    }

    /// How it uses a GPU's threads, for people to read.
    pub fn describe(&self) -> String {
        match self.arrangement.schedule {
            _ if self.arrangement.looks_ahead => "gives each iteration to one thread, which reads ahead".to_string(),
            plan::Schedule::Tiled { width: 1, rounds: 1 } | plan::Schedule::Dealt { lanes: 1 } => {
                "gives each iteration to one thread".to_string()
            }
            plan::Schedule::Tiled { width, rounds } => {
                format!("keeps up to {} iterations in flight in each thread", width * rounds)
            }
            plan::Schedule::Flat { rounds } => format!("keeps up to {rounds} iterations in flight in each thread"),
            plan::Schedule::Crossed(_) => "is tiled, as it goes against the grain of an array".to_string(),
            plan::Schedule::Dealt { lanes } => format!("shares each iteration's inner loops among {lanes} threads"),
            plan::Schedule::Split(_) => "shares each iteration's inner loop among up to several blocks".to_string(),
            plan::Schedule::Relayed(crew) => format!(
                "has {} threads work out the terms of each iteration's inner loops, and one take them in order",
                crew.makers
            ),
            plan::Schedule::Staged => "moves each warp's records through shared memory".to_string(),
            plan::Schedule::InOrder => "runs in one thread".to_string(),
        }
    }

    /// Whether this gives the same bits for the reductions of `kernel` as its own source does.
    pub fn reduces_like(&self, own: &Source, kernel: &Kernel) -> bool {
        self.arrangement.schedule == own.arrangement.schedule || !plan::has_ordered_reduction(kernel)
    }

    /// What NVRTC must be given, apart from the architecture.
    pub fn options(&self) -> [&'static str; 6] {
        let arithmetic = if self.fast_math { "--use_fast_math" } else { "--fmad=false" };
        // For Nsight. It changes no instruction.
        let lines = "--generate-line-info";
        [
            "--device-as-default-execution-space",
            "--std=c++17",
            arithmetic,
            lines,
            "--device-int128",
            "--disable-warnings",
        ]
    }
}
