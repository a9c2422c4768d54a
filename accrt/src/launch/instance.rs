//! A loop with its types known, and what is remembered about it from one launch to the next.

use super::edges::Row;
use super::gather::{Shared, Span};
use super::probe::{Slots, described};
use super::reduce::Reducer;
use super::verdicts::Verdicts;
use crate::device::host::{self, Tiles, Turned};
use crate::error::OrPanic;
use crate::tools;
use crate::tools::profile::{self, Work};
use accrt_kernels::elaborate::{Refusal, Request, elaborate};
use accrt_kernels::footprint::{Crossing, Steps};
use accrt_kernels::inputs::{ArrayInput, Inputs};
use accrt_kernels::ir::{ArrayId, Kernel};
use accrt_kernels::jamming::Jam;
use accrt_kernels::packing::{self, Packing};
use accrt_kernels::syntax::{self, Inferred, Loop, Prelude};
use accrt_kernels::tally::{self, Tally};
use accrt_kernels::trap::Traps;
use accrt_kernels::{TracedKernel, collapsing};
use parking_lot::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, OnceLock};
use std::{panic, thread};

/// Inlining recurses once for each level of each call, and the caller's own stack may be small.
pub(crate) const COMPILER_STACK_BYTES: usize = 256 << 20;

static PRELUDE: LazyLock<Prelude> = LazyLock::new(|| syntax::from_bytes(accrt_macros::prelude!()));

/// Implemented by the expansion, once for each loop in the source.
pub trait Source {
    const SYNTAX: &'static [u8];
    const FILE: &'static str;
    const OVERFLOW_CHECKS: bool;
    /// The CPU's copy of the body can be set aside at its inner loop, as `phases.rs` explains.
    const HAS_PHASES: bool;
    const ROW: Row;

    fn instances() -> &'static Instances;
}

/// Builds a kernel from types alone, so that it can be compiled without running the code around it.
pub(crate) type Describe = fn() -> Result<Description, Refusal>;

pub(crate) struct Description {
    pub kernel: TracedKernel,
    inputs: Inputs,
    capture_bytes: Vec<usize>,
}

fn describe<S: Source, T: Slots>() -> Result<Description, Refusal> {
    Description::new(S::SYNTAX, described::<T>, S::FILE, S::OVERFLOW_CHECKS)
}

impl Description {
    fn new(
        syntax: &'static [u8],
        slots: fn() -> Vec<Inferred>,
        file: &'static str,
        overflow_checks: bool,
    ) -> Result<Description, Refusal> {
        let build = move || {
            let (syntax, slots): (Loop, _) = (syntax::from_bytes(syntax), slots());
            let (ir, inputs) = elaborate(&Request {
                syntax: &syntax,
                slots: &slots,
                file,
                overflow_checks,
                prelude: &PRELUDE,
                is_for_speed: true,
            })?;
            let bytes = |capture: &syntax::Capture| {
                if let Inferred::Type(layout) = &slots[capture.ty.0] { layout.bytes() } else { 0 }
            };
            Ok(Description {
                kernel: TracedKernel::new(ir),
                inputs,
                capture_bytes: syntax.captures.iter().map(bytes).collect(),
            })
        };
        with_a_deep_stack(build)
    }
}

fn with_a_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| {
        let worker = thread::Builder::new().stack_size(COMPILER_STACK_BYTES).spawn_scoped(scope, work).or_panic();
        worker.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

/// The instances of one loop. A `static` in a generic function is shared by all of them, so this is a tree, in
/// which each bit of a hash chooses a branch.
#[derive(Default)]
pub struct Instances(OnceLock<Box<(Instance, [Instances; 2])>>);

impl Instances {
    pub const fn new() -> Instances {
        Instances(OnceLock::new())
    }

    /// The linker may duplicate a `describe`, which costs an instance, or merge two, which then say the same.
    fn get(&'static self, describe: Describe) -> &'static Instance {
        let (mut tree, mut path) = (self, (describe as usize as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        loop {
            let (instance, branches) =
                &**tree.0.get_or_init(|| Box::new((Instance::new(describe), Default::default())));
            if std::ptr::fn_addr_eq(instance.describe, describe) {
                return instance;
            }
            (tree, path) = (&branches[(path >> 63) as usize], path << 1);
        }
    }
}

pub(crate) struct Instance {
    describe: Describe,
    pub kernel: TracedKernel,
    pub(super) inputs: Inputs,
    pub(super) shared: Vec<Shared>,
    /// Present if each shared array is one operand.
    pub(super) direct_spans: Option<Vec<Span>>,
    /// It has a reduction into a variable, which the host waits for.
    pub gives_results: bool,
    pub capture_bytes: Vec<usize>,
    pub reducers: Vec<Reducer>,
    pub tallies: Vec<Tally>,
    pub(super) always_independent: bool,
    /// No launch can prove all of its subscripts.
    pub(super) keeps_checks: bool,
    pub(super) verdicts: Verdicts,
    /// The cost of an iteration, unless inner loops hide it.
    pub weight: Option<u64>,
    /// Where there is no weight: the last run on the host was long enough to be worth sharing among threads.
    pub ran_long: AtomicBool,
    /// It prints or is vouched for, so some devices look at each launch even with no tool on.
    pub(super) needs_inspection: bool,
    /// For NaNs, for infinities, and for both.
    trapping: [OnceLock<Box<Instance>>; 3],
    pub(super) may_collapse: bool,
    /// With the most iterations of this one for which it is the faster.
    collapsed: OnceLock<Option<(Box<Instance>, u64)>>,
    crossing: Option<Crossing>,
    has_free_order: OnceLock<bool>,
    jam: OnceLock<Option<Jam>>,
    /// By [`ArrayId`].
    allows_packing: OnceLock<Vec<bool>>,
    /// A loop's types allow only so many.
    packed: Mutex<Vec<(Vec<Packing>, &'static Instance)>>,
    #[cfg(feature = "gpu")]
    pub compiled: crate::device::cuda::Variants,
}

impl Instance {
    #[inline]
    pub fn of<S: Source, T: Slots>() -> &'static Instance {
        #[cfg(list_kernels)]
        crate::device::cuda::list_kernel!(describe::<S, T>);
        S::instances().get(describe::<S, T>)
    }

    fn new(describe: Describe) -> Instance {
        // It may be the first of all, and the profile should have it.
        tools::read_settings().or_panic();
        let work = || Work::preparation("analysing loops".to_string());
        Instance::described(describe, profile::timed(work, describe).or_panic())
    }

    /// For the host, and a nest's launch that is in bounds.
    pub(super) fn tiles(&self, loops: &[Steps], turned: Turned) -> Option<Tiles> {
        let tiles = Tiles::of(self.crossing, loops, turned)?;
        self.has_free_order().then_some(tiles)
    }

    /// For the host, and a body that has phases.
    pub(super) fn jam(&self) -> Option<Jam> {
        *self.jam.get_or_init(|| with_a_deep_stack(|| Jam::of(&self.kernel)).filter(|_| self.has_free_order()))
    }

    fn has_free_order(&self) -> bool {
        *self.has_free_order.get_or_init(|| with_a_deep_stack(|| host::has_free_order(&self.kernel)))
    }

    /// The same loop, with a kernel that panics at such stores.
    pub(super) fn trapping(&self, traps: Traps) -> &Instance {
        let slot = &self.trapping[usize::from(traps.nan) + 2 * usize::from(traps.infinity) - 1];
        slot.get_or_init(|| self.rewritten(|ir| traps.set_in(ir)))
    }

    /// The same loop, with a kernel that has one more parallel loop, if that suits so many of this one's iterations.
    pub(super) fn collapsed(&self, iterations: u64) -> Option<&Instance> {
        let make = || {
            let collapsed = with_a_deep_stack(|| collapsing::if_wanted(&self.kernel))?;
            let instance = self.rewritten(|_| collapsed);
            let most = collapsing::pays_up_to(&instance.kernel);
            Some((instance, most))
        };
        let (instance, most) = self.collapsed.get_or_init(make).as_ref()?;
        (iterations <= *most).then_some(instance)
    }

    pub(super) fn allows_packing(&self, array: ArrayId) -> bool {
        let ir = &self.kernel.ir;
        let of_each = || (0..ir.arrays.len()).map(|at| packing::allows(ir, ArrayId(at))).collect();
        self.allows_packing.get_or_init(of_each)[array.0]
    }

    /// The same loop, with a kernel for arrays that are packed so.
    pub(super) fn packed(&self, packings: &[Packing]) -> &'static Instance {
        let mut known = self.packed.lock();
        if let Some((_, instance)) = known.iter().find(|(own, _)| own == packings) {
            return instance;
        }
        let instance = self.rewritten(|ir| {
            let mut kernel = ir.clone();
            packings.iter().for_each(|packing| packing.set_in(&mut kernel));
            kernel
        });
        known.push_mut((packings.into(), Box::leak(instance))).1
    }

    fn rewritten(&self, rewrite: impl FnOnce(&Kernel) -> Kernel + Send) -> Box<Instance> {
        let kernel = with_a_deep_stack(|| TracedKernel::new(rewrite(&self.kernel.ir)));
        let (inputs, capture_bytes) = (self.inputs.clone(), self.capture_bytes.clone());
        Box::new(Instance::described(self.describe, Description { kernel, inputs, capture_bytes }))
    }

    fn described(describe: Describe, Description { kernel, inputs, capture_bytes }: Description) -> Instance {
        Instance {
            needs_inspection: kernel.ir.prints.is_some() || kernel.ir.arrays.iter().any(|array| array.trusted),
            trapping: Default::default(),
            may_collapse: collapsing::is_wanted(&kernel),
            collapsed: OnceLock::new(),
            crossing: kernel.accesses.crossing(&kernel.ir),
            has_free_order: OnceLock::new(),
            jam: OnceLock::new(),
            allows_packing: OnceLock::new(),
            packed: Mutex::default(),
            describe,
            shared: Shared::all_of(&kernel.ir, &inputs),
            direct_spans: (kernel.ir.shared_arrays().zip(&inputs.arrays).zip(0..))
                .map(|((id, (_, input)), at)| matches!(input, ArrayInput::Direct(_)).then_some((id, at..at + 1)))
                .collect(),
            gives_results: kernel.ir.reductions.iter().any(|reduction| reduction.target.is_none()),
            inputs,
            capture_bytes,
            reducers: Reducer::all_of(&kernel.ir),
            tallies: tally::find(&kernel.ir),
            always_independent: kernel.accesses.are_always_independent(&kernel.ir),
            keeps_checks: kernel.accesses.keeps_checks(&kernel.ir),
            verdicts: Verdicts::new(&kernel),
            weight: kernel.ir.weight(),
            ran_long: AtomicBool::new(true),
            #[cfg(feature = "gpu")]
            compiled: crate::device::cuda::Variants::new(&kernel),
            kernel,
        }
    }
}
