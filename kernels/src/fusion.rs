//! Joins the bodies of consecutive launches over the same ranges into one kernel.
//!
//! That is right exactly if the joined loop's iterations are independent, which the footprints decide as for any loop.

use crate::footprint::{Deciders, Footprints, LaunchValues, Steps};
use crate::ir::{ArrayId, ExprId, ExprKind, Kernel, Label, Place, Storage, VariableId};
use crate::{Bits, TracedKernel, cuda};
use std::collections::HashMap;

/// Beyond this, what the joined body needs in registers costs more than the launches and the loads that it saves.
const MAX_WEIGHT: u64 = 1024;

/// One launch of a run.
pub struct Stage<'a> {
    pub kernel: &'a TracedKernel,
    pub loops: &'a [Steps],
    pub scalars: &'a [Bits],
    /// A number for each of its shared arrays. Among all stages, equal numbers are the same array, and others are apart.
    pub slots: &'a [u8],
}

/// It serves any stages that have the same kernels, slots and footprints.
pub struct Fusion {
    pub kernel: TracedKernel,
    /// For each of its scalars, the stage that has the value, and the position among that stage's.
    pub scalars: Vec<(usize, usize)>,
    /// Likewise for its shared arrays.
    pub arrays: Vec<(usize, usize)>,
}

/// Why it cannot be fused with any other.
pub fn obstacle(kernel: &Kernel) -> Option<&'static str> {
    let has_lanes = kernel.contains(kernel.body, &|kind| matches!(kind, ExprKind::For { lanes: Some(_), .. }));
    obstacle_to_joining(kernel).or(match kernel.weight() {
        _ if has_lanes || kernel.options.vector_length.is_some() => Some("it has an inner `loop` or a `vector_length`"),
        None => Some("it has an inner loop of unknown length"),
        Some(weight) => (weight > MAX_WEIGHT / 2).then_some("its body is too long to gain"),
    })
}

/// `None` if an iteration works alone on plain arrays, and computes the same wherever it is put.
pub(crate) fn obstacle_to_joining(kernel: &Kernel) -> Option<&'static str> {
    let obstacles = [
        (kernel.arrays.iter().any(|array| matches!(array.storage, Storage::Rows { .. })), "it uses a list of arrays"),
        (kernel.prints.is_some(), "it prints"),
        (kernel.contains(kernel.body, &|kind| matches!(kind, ExprKind::Atomic(..))), "it updates an array atomically"),
        // A product in one stage could be contracted with a sum in the next.
        (kernel.options.fast_math, "it has `fast_math`"),
        (!kernel.privates.is_empty(), "it has `private` variables"),
    ];
    obstacles.into_iter().find_map(|(holds, cause)| holds.then_some(cause))
}

/// Fails, with the cause, if the stages must or had better stay apart. They have the same ranges, and no [`obstacle`].
pub fn fuse(stages: &[Stage]) -> Result<Fusion, &'static str> {
    const UNLIKE: &str = "a reduction comes first, or their types differ";
    const DEPENDENT: &str = "an iteration of one may use what another iteration of the other writes";
    let first = &stages[0].kernel.ir;
    let function = format!("{}_and_{}_more", first.function, stages.len() - 1);
    let kernel =
        Kernel { function, location: first.location, overflow_checks: first.overflow_checks, ..Kernel::default() };
    let mut fuser = Fuser { kernel, ..Fuser::default() };
    let statements =
        stages.iter().enumerate().map(|(at, stage)| fuser.add(at, stage).ok_or(UNLIKE)).collect::<Result<_, _>>()?;
    let Fuser { mut kernel, scalars, arrays, .. } = fuser;
    kernel.prologue = kernel.push(ExprKind::Block { statements: Vec::new(), value: None }, None, first.location);
    kernel.body = kernel.push(ExprKind::Block { statements, value: None }, None, first.location);

    let kernel = TracedKernel::new(kernel);
    let values = Vec::from_iter(scalars.iter().map(|(stage, at)| stages[*stage].scalars[*at]));
    let footprints = Footprints::of(&kernel, &LaunchValues { loops: stages[0].loops, scalars: &values });
    footprints.ok().filter(|footprints| footprints.in_bounds && !footprints.unproved).ok_or(DEPENDENT)?;
    let fits = cuda::parameters_fit(&kernel.ir) && kernel.ir.weight().is_some_and(|weight| weight <= MAX_WEIGHT);
    fits.then_some(Fusion { kernel, scalars, arrays }).ok_or("together they are too long to gain")
}

#[derive(Default)]
struct Fuser {
    kernel: Kernel,
    scalars: Vec<(usize, usize)>,
    arrays: Vec<(usize, usize)>,
    by_slot: HashMap<u8, ArrayId>,
    /// The scalars that footprints fix. Sharing them lets the compiler see that two stages mean the same element.
    fixed: Vec<(Bits, VariableId)>,
    labels: usize,
}

/// What one stage's variables, arrays and labels have become.
struct Renaming {
    variables: Vec<VariableId>,
    arrays: Vec<ArrayId>,
    /// Stands for the stage's own parallel loop. Its other labels follow.
    end: Label,
}

impl Fuser {
    /// Gives the stage's body.
    fn add(&mut self, at: usize, stage: &Stage) -> Option<ExprId> {
        let ir = &stage.kernel.ir;
        if !self.kernel.reductions.is_empty() || ir.overflow_checks != self.kernel.overflow_checks {
            return None;
        }
        let variables = self.add_variables(at, stage)?;
        let arrays = self.add_arrays(at, stage, &variables)?;
        let renaming = Renaming { variables, arrays, end: Label(self.labels + 1) };
        for mut reduction in ir.reductions.iter().cloned() {
            let members = reduction.companions.iter_mut().chain([&mut reduction.variable]);
            members.for_each(|variable| *variable = renaming.variables[variable.0]);
            reduction.target =
                reduction.target.map(|(array, index)| (renaming.arrays[array.0], renaming.variables[index.0]));
            self.kernel.reductions.push(reduction);
        }
        self.labels = renaming.end.0;
        let body = self.copy(ir, ir.body, &renaming);
        Some(match ir.contains(ir.body, &|kind| matches!(kind, ExprKind::Continue(Label::PARALLEL))) {
            true => self.kernel.push(ExprKind::Scope { label: renaming.end, body }, None, ir.location),
            false => body,
        })
    }

    fn add_variables(&mut self, stage_at: usize, stage: &Stage) -> Option<Vec<VariableId>> {
        let (ir, first) = (&stage.kernel.ir, self.kernel.variables.len());
        self.kernel.variables.extend_from_slice(&ir.variables);
        let mut renamed = Vec::from_iter((first..self.kernel.variables.len()).map(VariableId));
        if stage_at == 0 {
            self.kernel.loops = ir.loops.clone();
        }
        for (own, shared) in ir.loops.iter().zip(&self.kernel.loops) {
            let is_alike = own.stride == shared.stride && ir[own.variable].ty == self.kernel[shared.variable].ty;
            renamed[own.variable.0] = is_alike.then_some(shared.variable)?;
        }
        let deciding = Deciders::of(stage.kernel).scalars;
        for (at, (scalar, value)) in ir.scalars.iter().zip(stage.scalars).enumerate() {
            let is_fixed = deciding.contains(&at);
            let is_same =
                |(known, variable): &&(Bits, VariableId)| known == value && self.kernel[*variable].ty == ir[*scalar].ty;
            match self.fixed.iter().find(is_same).filter(|_| is_fixed) {
                Some((_, known)) => renamed[scalar.0] = *known,
                None => {
                    self.fixed.extend(is_fixed.then_some((*value, renamed[scalar.0])));
                    self.kernel.scalars.push(renamed[scalar.0]);
                    self.scalars.push((stage_at, at));
                }
            }
        }
        Some(renamed)
    }

    fn add_arrays(&mut self, stage_at: usize, stage: &Stage, variables: &[VariableId]) -> Option<Vec<ArrayId>> {
        let (mut renamed, mut shared) = (Vec::new(), stage.slots.iter().enumerate());
        for mut array in stage.kernel.ir.arrays.iter().cloned() {
            let mut id = ArrayId(self.kernel.arrays.len());
            if let Storage::Device { len } = &mut array.storage {
                let (at, slot) = shared.next().expect("each shared array has a slot");
                // Whoever vouched for one loop has not vouched for the two together.
                (*len, array.trusted) = (variables[len.0], false);
                id = *self.by_slot.entry(*slot).or_insert_with(|| {
                    self.arrays.push((stage_at, at));
                    id
                });
            }
            match self.kernel.arrays.get_mut(id.0) {
                Some(known) if (known.scalar, known.element_bytes) != (array.scalar, array.element_bytes) => {
                    return None;
                }
                Some(known) => known.written |= array.written,
                None => self.kernel.arrays.push(array),
            }
            renamed.push(id);
        }
        Some(renamed)
    }

    fn copy(&mut self, ir: &Kernel, id: ExprId, renaming: &Renaming) -> ExprId {
        let mut kind = ir[id].kind.clone();
        kind.children_mut().into_iter().for_each(|child| *child = self.copy(ir, *child, renaming));
        if let ExprKind::Continue(Label::PARALLEL) = kind {
            kind = ExprKind::Break(Label::PARALLEL);
        }
        if let ExprKind::Read(Place::Variable(variable))
        | ExprKind::Assign { place: Place::Variable(variable), .. }
        | ExprKind::Let(variable, _)
        | ExprKind::For { variable, .. } = &mut kind
        {
            *variable = renaming.variables[variable.0];
        }
        match &mut kind {
            ExprKind::Read(Place::Element(element)) | ExprKind::Assign { place: Place::Element(element), .. } => {
                element.array = renaming.arrays[element.array.0];
            }
            ExprKind::Declare(array) => *array = renaming.arrays[array.0],
            ExprKind::For { label, .. }
            | ExprKind::While { label, .. }
            | ExprKind::Scope { label, .. }
            | ExprKind::Break(label)
            | ExprKind::Continue(label) => {
                label.0 += renaming.end.0;
                self.labels = self.labels.max(label.0);
            }
            _ => {}
        }
        self.kernel.push(kind, ir[id].ty, ir[id].location)
    }
}
