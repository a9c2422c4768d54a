//! Declares a blocked kernel's parameters, and packs their values in the same order.

use super::Writer;
use crate::Bits;
use crate::blocking::grid::{Point, X, Y, Z};
use crate::blocking::pipeline::Work;
use crate::blocking::stencil::Stencil;
use crate::blocking::{Pipeline, Sweep, Tile};
use crate::cuda::text;
use crate::cuda::{Parameters, Tiling};
use crate::footprint::LaunchValues;
use std::collections::BTreeSet;

/// A parameter of the kernel.
pub(super) enum Parameter {
    Blocks,
    Shape(usize),
    Region(usize),
    /// By slot.
    Input(usize),
    /// By position among the stores.
    Output(usize),
    /// The rest name a launch, and then one of its loops or scalars.
    First(usize, usize),
    Step(usize, usize),
    Scalar(usize, usize),
}

/// What one run of the kernel works on.
pub struct Operands<'a> {
    /// One for each stencil, from [`Pipeline::values`].
    pub launches: &'a [LaunchValues<'a>],
    /// The address of each slot's array.
    pub inputs: &'a [u64],
    /// Where each of [`Pipeline::stores`] goes, or zero if nothing will read it.
    pub outputs: &'a [u64],
}

impl Pipeline {
    fn applied(&self) -> impl Iterator<Item = (usize, &Stencil)> {
        self.nodes.iter().filter_map(|node| {
            if let Work::Apply { stencil } = node.work { Some((stencil, self.stencil(stencil))) } else { None }
        })
    }

    pub(super) fn parameters(&self) -> Vec<Parameter> {
        let loads = self.loads().map(|(signal, _)| self.signals[signal].slot);
        let inputs = BTreeSet::from_iter(
            loads.chain(self.applied().flat_map(|(_, stencil)| &stencil.tables).map(|table| table.1)),
        );
        let mut list = vec![Parameter::Blocks];
        list.extend((0..self.run.grid.shapes.len()).map(Parameter::Shape));
        list.extend((0..self.run.grid.regions.len()).map(Parameter::Region));
        list.extend(inputs.into_iter().map(Parameter::Input));
        list.extend((0..self.stores.len()).map(Parameter::Output));
        for (at, stencil) in self.applied() {
            list.extend(
                stencil.loops.iter().flat_map(|(depth, _)| [Parameter::First(at, *depth), Parameter::Step(at, *depth)]),
            );
            list.extend(stencil.scalars.iter().map(|scalar| Parameter::Scalar(at, *scalar)));
        }
        list
    }

    pub fn launch(&self, tile: Tile, sweep: &Sweep, operands: &Operands) -> (Tiling, Parameters) {
        let (mut tiling, mut parameters, grid) = (Tiling::default(), Parameters::default(), &self.run.grid);
        tiling.grid = [sweep.blocks[Y] * sweep.blocks[X] * tile.cluster, sweep.blocks[Z]].map(|blocks| blocks as u32);
        (tiling.threads, tiling.shared_bytes) = (tile.threads(), self.shared_bytes(tile) as u32);
        let words = |numbers: Point| numbers.map(|number| number as u64);
        for parameter in self.parameters() {
            match parameter {
                Parameter::Blocks => parameters.push(words(sweep.blocks).into_iter().chain([sweep.chunk as u64])),
                Parameter::Shape(at) => parameters.push(words(grid.shapes[at])),
                Parameter::Region(at) => {
                    parameters.push([grid.regions[at].start, grid.regions[at].end].into_iter().flat_map(words))
                }
                Parameter::Input(slot) => parameters.push([operands.inputs[slot]]),
                Parameter::Output(at) => parameters.push([operands.outputs[at]]),
                Parameter::First(at, depth) => parameters.push_bits(operands.launches[at].loops[depth].first),
                Parameter::Step(at, depth) => parameters.push_bits(operands.launches[at].loops[depth].step as Bits),
                Parameter::Scalar(at, scalar) => parameters.push_bits(operands.launches[at].scalars[scalar]),
            }
        }
        (tiling, parameters)
    }
}

impl Writer<'_> {
    /// With the most bytes that it may take.
    pub(super) fn declare(&self, parameter: &Parameter) -> (String, usize) {
        let run = &self.pipeline.run;
        let number = |at: usize, variable: crate::ir::VariableId, name: String| {
            let ty = run.stencils[at].kernel[variable].ty;
            (format!("const {ty} {name}"), 2 * ty.bytes())
        };
        let counter = |at: usize, depth: usize| run.stencils[at].kernel.loops[depth].variable;
        let pointer = |constness, slot: usize, role| {
            (
                format!(
                    "{constness}{}* __restrict__ {}{role}",
                    text::element_type(&run.grid.arrays[slot].declared),
                    self.array(slot)
                ),
                8,
            )
        };
        match *parameter {
            Parameter::Blocks => ("const acc::Blocks blocks".to_string(), 32),
            Parameter::Shape(at) => (format!("const acc::Shape shape{at}"), 24),
            Parameter::Region(at) => (format!("const acc::Region region{at}"), 48),
            Parameter::Input(slot) => pointer("const ", slot, "in"),
            Parameter::Output(at) => pointer("", self.pipeline.stores[at].slot, "out"),
            Parameter::First(at, depth) => number(at, counter(at, depth), format!("launch{at}first{depth}")),
            Parameter::Step(at, depth) => number(at, counter(at, depth), format!("launch{at}step{depth}")),
            Parameter::Scalar(at, scalar) => {
                number(at, run.stencils[at].kernel.scalars[scalar], format!("launch{at}scalar{scalar}"))
            }
        }
    }
}
