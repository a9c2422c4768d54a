//! Disturbs the floats in which two right runs may differ, to show how far that can move each result.

use crate::ir::{ExprKind, Kernel, VariableId};
use crate::reduction::ReductionOperator;
use crate::{Bits, Type};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

/// How the terms of sums and the results of approximate operations are disturbed.
#[derive(Clone, Copy, Default)]
pub struct Noise {
    /// The largest relative change, for an `f32` and for an `f64`.
    pub amplitudes: [f64; 2],
    pub seed: u32,
}

#[derive(Default)]
pub(super) struct Disturbance {
    noise: Noise,
    draws: u64,
    /// The variables that are added up in another order on each device.
    sums: Vec<VariableId>,
}

impl Disturbance {
    pub fn new(kernel: &Kernel, noise: Noise) -> Disturbance {
        let inner = kernel.descendants(kernel.body).into_iter().flat_map(|id| match &kernel[id].kind {
            ExprKind::For { lanes: Some(lanes), .. } => &lanes.reductions[..],
            _ => &[],
        });
        let sums = inner.chain(&kernel.reductions).filter(|reduction| reduction.operator == ReductionOperator::Sum);
        Disturbance { noise, draws: 0, sums: sums.map(|reduction| reduction.variable).collect() }
    }

    pub fn is_sum(&self, variable: VariableId) -> bool {
        self.sums.contains(&variable)
    }

    /// Disturbs the step from `old` to `new`, if they are floats.
    pub fn step(&mut self, ty: Type, old: Bits, new: Bits) -> Bits {
        let amplitude = self.noise.amplitudes[usize::from(ty == Type::F64)];
        let Some((old, value)) = ty.float(old).zip(ty.float(new)).filter(|_| amplitude > 0.0) else { return new };
        self.draws += 1;
        let draw = BuildHasherDefault::<DefaultHasher>::new().hash_one((self.noise.seed, self.draws)) as i64;
        let value = value + (value - old) * amplitude * (draw as f64 / i64::MAX as f64);
        match ty {
            _ if !value.is_finite() => new,
            Type::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        }
    }
}
