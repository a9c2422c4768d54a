//! Runs a stretch of iterations of the user's own Rust, on one thread, in a form that LLVM vectorises.

use super::{RawView, merge};
use crate::Value;
use accrt_kernels::footprint::Steps;
use accrt_kernels::{Bits, TypedKernel};
use smallvec::SmallVec;
use std::marker::PhantomData;
use std::ops::Range;

/// Neighbouring iterations add to different accumulators, since a single float one would wait on each addition.
const LANES: usize = 16;

/// The values of a loop's reduction variables, as `(first, (second, ()))`.
pub trait Partials: Copy + 'static {
    const HAS_FLOAT: bool;

    fn from_bits(bits: &[Bits]) -> Self;
    fn for_each(self, take: &mut impl FnMut(Bits));
}

impl Partials for () {
    const HAS_FLOAT: bool = false;

    #[inline(always)]
    fn from_bits(_bits: &[Bits]) {}

    #[inline(always)]
    fn for_each(self, _take: &mut impl FnMut(Bits)) {}
}

impl<T: Value, Rest: Partials> Partials for (T, Rest) {
    const HAS_FLOAT: bool = T::TYPE.is_float() || Rest::HAS_FLOAT;

    #[inline(always)]
    fn from_bits(bits: &[Bits]) -> Self {
        (T::__from_bits(bits[0]), Rest::from_bits(&bits[1..]))
    }

    #[inline(always)]
    fn for_each(self, take: &mut impl FnMut(Bits)) {
        take(self.0.__to_bits());
        self.1.for_each(take);
    }
}

/// Consecutive iterations of a nest, numbered in the order of the plain loops.
pub(crate) struct Block<'a> {
    pub kernel: &'a TypedKernel,
    pub loops: &'a [Steps],
    pub views: &'a [RawView],
    pub iterations: Range<u64>,
}

pub(crate) trait Body: Send + Sync {
    /// `partials` holds the seeds, and is left with the block's results.
    ///
    /// # Safety
    ///
    /// The loop's iterations are independent, no other thread runs these ones, and the views are valid over the
    /// loop's footprints.
    unsafe fn run(&self, block: &Block, partials: &mut [Bits]);

    fn boxed(&self) -> Box<dyn Body>;
}

#[derive(Clone, Copy)]
pub(super) struct Closure<F, P, const LOOPS: usize, const ARRAYS: usize> {
    iteration: F,
    partials: PhantomData<fn(P)>,
}

impl<F, P, const LOOPS: usize, const ARRAYS: usize> Closure<F, P, LOOPS, ARRAYS>
where
    F: Fn([RawView; ARRAYS], [u64; LOOPS], P) -> P + Copy,
    P: Partials,
{
    pub fn new(iteration: F) -> Self {
        Closure { iteration, partials: PhantomData }
    }

    /// Having FMA speeds up `mul_add` alone: Rust never contracts other arithmetic.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    fn iterate_with_avx2(&self, block: &Block, partials: &mut [Bits]) {
        self.iterate(block, partials);
    }

    #[inline(always)]
    fn iterate(&self, block: &Block, partials: &mut [Bits]) {
        // In locals, these are known not to change when an array is written.
        let iteration = self.iteration;
        let views: [RawView; ARRAYS] = *block.views.first_chunk().expect("there is a view for each array");
        let counts: [u64; LOOPS] = std::array::from_fn(|depth| block.loops[depth].count);

        let mut lanes = [P::from_bits(partials); LANES];
        let (mut at, mut left) =
            (position(counts, block.iterations.start), block.iterations.end - block.iterations.start);
        while left > 0 {
            let Range { mut start, end } = at[LOOPS - 1]..counts[LOOPS - 1].min(at[LOOPS - 1] + left);
            left -= end - start;
            while P::HAS_FLOAT && end - start >= LANES as u64 {
                for (lane, partial) in lanes.iter_mut().enumerate() {
                    at[LOOPS - 1] = start + lane as u64;
                    *partial = iteration(views, at, *partial);
                }
                start += LANES as u64;
            }
            let mut partial = lanes[0];
            for column in start..end {
                at[LOOPS - 1] = column;
                partial = iteration(views, at, partial);
            }
            lanes[0] = partial;
            at = next_row(counts, at);
        }

        let mut results = partials.iter_mut();
        lanes[0].for_each(&mut |bits| results.next().into_iter().for_each(|result| *result = bits));
        if P::HAS_FLOAT && block.iterations.end - block.iterations.start >= LANES as u64 {
            for lane in &lanes[1..] {
                let mut other = SmallVec::<[Bits; 4]>::new();
                lane.for_each(&mut |bits| other.push(bits));
                merge(block.kernel, partials, &other);
            }
        }
    }
}

#[inline(always)]
fn position<const LOOPS: usize>(counts: [u64; LOOPS], mut iteration: u64) -> [u64; LOOPS] {
    let mut at = [0; LOOPS];
    for depth in (1..LOOPS).rev() {
        (at[depth], iteration) = (iteration % counts[depth], iteration / counts[depth]);
    }
    at[0] = iteration;
    at
}

#[inline(always)]
fn next_row<const LOOPS: usize>(counts: [u64; LOOPS], mut at: [u64; LOOPS]) -> [u64; LOOPS] {
    at[LOOPS - 1] = 0;
    for depth in (0..LOOPS - 1).rev() {
        at[depth] += 1;
        if at[depth] < counts[depth] {
            break;
        }
        at[depth] = 0;
    }
    at
}

#[cfg(target_arch = "x86_64")]
static HAS_AVX2: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
    use std::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
});

impl<F, P, const LOOPS: usize, const ARRAYS: usize> Body for Closure<F, P, LOOPS, ARRAYS>
where
    F: Fn([RawView; ARRAYS], [u64; LOOPS], P) -> P + Copy + Send + Sync + 'static,
    P: Partials,
{
    unsafe fn run(&self, block: &Block, partials: &mut [Bits]) {
        #[cfg(target_arch = "x86_64")]
        if *HAS_AVX2 {
            // SAFETY: the processor has those features.
            return unsafe { self.iterate_with_avx2(block, partials) };
        }
        self.iterate(block, partials);
    }

    fn boxed(&self) -> Box<dyn Body> {
        Box::new(*self)
    }
}
