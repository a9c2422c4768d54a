//! A loop with its types known, and what is remembered about it from one launch to the next.

use super::probe::Slots;
use accrt_kernels::footprint::{Conflict, Footprints, LaunchValues, Shape, Steps};
use accrt_kernels::ir::Kernel;
use accrt_kernels::{Bits, TypedKernel};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

/// Enough for the levels of a multigrid cycle.
const VERDICTS_KEPT: usize = 16;

/// Implemented by the expansion, once for each loop in the source.
pub trait Source {
    const IR: &'static [u8];
    const FILE: &'static str;
    const OVERFLOW_CHECKS: bool;

    fn instances() -> &'static Instances;
}

/// Builds a kernel from types alone, so that it can be compiled without running the code around it.
pub(crate) type Describe = fn() -> TypedKernel;

fn describe<S: Source, T: Slots>() -> TypedKernel {
    let mut slots = Vec::new();
    T::describe(&mut slots);
    TypedKernel::new(Kernel::from_bytes(S::IR), slots, S::FILE, S::OVERFLOW_CHECKS)
}

/// The instances of one loop. A `static` in a generic function is shared by all of them, so this is a list.
#[derive(Default)]
pub struct Instances(OnceLock<Box<(Instance, Instances)>>);

impl Instances {
    pub const fn new() -> Instances {
        Instances(OnceLock::new())
    }

    /// The linker may duplicate a `describe`, which costs an instance, or merge two, which then say the same.
    fn get(&'static self, describe: Describe) -> &'static Instance {
        let (instance, rest) = &**self.0.get_or_init(|| Box::new((Instance::new(describe), Instances::new())));
        if std::ptr::fn_addr_eq(instance.describe, describe) { instance } else { rest.get(describe) }
    }
}

pub(crate) struct Instance {
    describe: Describe,
    pub kernel: TypedKernel,
    pub always_independent: bool,
    /// The cost of an iteration, unless inner loops hide it.
    pub weight: Option<u64>,
    /// Where there is no weight: the last run on the host was long enough to be worth sharing among threads.
    pub ran_long: AtomicBool,
    deciding_scalars: Vec<usize>,
    /// The latest first.
    verdicts: Mutex<VecDeque<Verdict>>,
    #[cfg(feature = "gpu")]
    pub compiled: crate::device::cuda::Variants,
}

struct Verdict {
    loops: Vec<Steps>,
    scalars: Vec<Bits>,
    shapes: Vec<Shape>,
    footprints: Arc<Footprints>,
}

impl Instance {
    #[inline]
    pub fn of<S: Source, T: Slots>() -> &'static Instance {
        #[cfg(list_kernels)]
        crate::device::cuda::list_kernel!(describe::<S, T>);
        S::instances().get(describe::<S, T>)
    }

    fn new(describe: Describe) -> Instance {
        let kernel = describe();
        Instance {
            describe,
            always_independent: kernel.accesses.are_always_independent(&kernel.ir),
            weight: (!kernel.ir.has_inner_loop()).then(|| kernel.ir.weight()),
            ran_long: AtomicBool::new(true),
            deciding_scalars: kernel.accesses.deciding_scalars(),
            verdicts: Mutex::default(),
            #[cfg(feature = "gpu")]
            compiled: Default::default(),
            kernel,
        }
    }

    /// What a launch touches, if its iterations are independent.
    pub fn footprints(&self, values: &LaunchValues) -> Result<Arc<Footprints>, Box<Conflict>> {
        let applies = |verdict: &&Verdict| {
            verdict.loops == values.loops
                && verdict.shapes == values.shapes
                && self.deciding_scalars.iter().all(|at| verdict.scalars[*at] == values.scalars[*at])
        };
        if let Some(verdict) = self.verdicts.lock().iter().find(applies) {
            return Ok(verdict.footprints.clone());
        }
        let footprints = Arc::new(Footprints::of(&self.kernel, values)?);
        let (loops, scalars, shapes) = (values.loops.into(), values.scalars.into(), values.shapes.into());
        let mut verdicts = self.verdicts.lock();
        verdicts.truncate(VERDICTS_KEPT - 1);
        verdicts.push_front(Verdict { loops, scalars, shapes, footprints: footprints.clone() });
        Ok(footprints)
    }
}
