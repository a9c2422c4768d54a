//! Writes the kernel that does a [`Pipeline`]'s launches in one pass. `patches.cuh` is the other half.

use super::parameters::MAX_BYTES;
use super::text::{self, Lines, Names};
use super::{Parameters, Source, Tiling, body, faults, frame, plan};
use crate::Bits;
use crate::blocking::grid::{Motion, Point, X, Y, Z};
use crate::blocking::pipeline::{Node, Work};
use crate::blocking::stencil::Stencil;
use crate::blocking::{Pipeline, Sweep, Tile};
use crate::footprint::LaunchValues;
use crate::ir::Location;
use std::collections::{BTreeMap, BTreeSet};

/// A parameter of the kernel.
enum Parameter {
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
    pub launches: &'a [LaunchValues<'a>],
    /// The address of each slot's array.
    pub inputs: &'a [u64],
    /// Where each of [`Pipeline::stores`] goes, or zero if nothing will read it.
    pub outputs: &'a [u64],
}

impl Pipeline {
    fn applied(&self) -> impl Iterator<Item = (usize, &Stencil)> {
        self.nodes.iter().filter_map(|node| {
            if let Work::Apply { stencil } = node.work { Some((stencil, &self.run.stencils[stencil])) } else { None }
        })
    }

    fn parameters(&self) -> Vec<Parameter> {
        let loads = self
            .nodes
            .iter()
            .filter(|node| matches!(node.work, Work::Load { .. }))
            .map(|load| self.signals[load.signals[0]].slot);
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
        tiling.grid = [sweep.blocks.iter().product::<i64>() as u32, 1];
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

impl Source {
    /// `None` if its parameters do not fit.
    pub fn blocked(pipeline: &Pipeline, tile: Tile) -> Option<Source> {
        let first = &pipeline.run.stencils[0].kernel;
        let entry = format!("{}_and_{}_more", Names::new(first).entry, pipeline.launches - 1);
        let mut writer =
            Writer { pipeline, tile, location: first.location, functions: Vec::new(), unsynchronised: BTreeSet::new() };
        let (declarations, sizes): (Vec<_>, Vec<_>) =
            pipeline.parameters().iter().map(|parameter| writer.declare(parameter)).unzip();
        let mut kernel =
            writer.lines([format!("extern \"C\" __global__ void __launch_bounds__({}) {entry}(", tile.threads())]);
        kernel.indented(writer.lines(declarations.join(",\n").lines()));
        kernel.extend(writer.lines([") {"]));
        kernel.indented(writer.sweep());
        kernel.extend(writer.lines(["}"]));
        let text = format!(
            "#include \"accrt.cuh\"\n#include \"patches.cuh\"\n\n{}\n{}",
            writer.definitions(),
            kernel.render()
        );
        (sizes.into_iter().sum::<usize>() <= MAX_BYTES).then(|| Source::standalone(entry, text, tile.threads()))
    }
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    tile: Tile,
    location: Location,
    /// What follows the name of each distinct stencil's function.
    functions: Vec<String>,
    /// The signals whose rows have been shown since the last barrier.
    unsynchronised: BTreeSet<usize>,
}

/// `base + offset`
fn shifted(base: &str, offset: i64) -> String {
    match offset {
        0 => base.to_string(),
        _ => format!("{base} {} {}", if offset < 0 { '-' } else { '+' }, offset.abs()),
    }
}

impl Writer<'_> {
    fn lines(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Lines {
        Lines::at(self.location, texts)
    }

    fn array(&self, slot: usize) -> String {
        format!("{}_{slot}", text::identifier(&self.pipeline.run.grid.arrays[slot].declared.name))
    }

    fn signal(&self, signal: usize) -> String {
        format!("{}v{signal}", self.array(self.pipeline.signals[signal].slot))
    }

    fn element(&self, signal: usize) -> crate::Type {
        self.pipeline.run.grid.element(self.pipeline.signals[signal].slot)
    }

    fn layout(&self, slot: usize) -> String {
        format!("layout{}", self.pipeline.run.grid.arrays[slot].shape.expect("it is a field"))
    }

    /// With the most bytes that it may take.
    fn declare(&self, parameter: &Parameter) -> (String, usize) {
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

    fn definitions(&self) -> String {
        self.functions.iter().enumerate().map(|(at, rest)| format!("ACC_FUNCTION bool stencil{at}(\n{rest}")).collect()
    }

    /// The name of the function that computes one point.
    fn function(&mut self, stencil: &Stencil) -> String {
        let (ir, names) = (&stencil.kernel, Names::new(&stencil.kernel));
        let loops = stencil.loops.iter().map(|(depth, _)| ir.loops[*depth].variable);
        let values = loops
            .chain(stencil.scalars.iter().map(|at| ir.scalars[*at]))
            .chain(stencil.inputs.iter().map(|input| input.variable));
        let mut parameters = Vec::from_iter(values.map(|value| format!("{} {}", ir[value].ty, names.variable(value))));
        parameters.extend(
            stencil
                .tables
                .iter()
                .map(|(array, _)| format!("const {}* {}", text::element_type(&ir[*array]), names.array(*array))),
        );
        parameters.extend(
            stencil
                .outputs
                .iter()
                .map(|output| format!("{}& {}", ir[output.variable].ty, names.variable(output.variable))),
        );

        let (mut faults, mut statements) =
            (faults::Faults::default(), Lines::at(ir.location, frame::constants(ir, &names)));
        statements.extend(body::emit(ir, &plan::Plan::for_one_iteration(), &names, &mut faults));
        assert!(faults.sites.is_empty(), "a launch that can fault is never blocked");
        statements.push(ir.location, "return true;");
        let mut function = Lines::at(ir.location, [format!("  {}) {{", parameters.join(", "))]);
        function.indented(statements);
        function.push(ir.location, "}");
        format!("stencil{}", crate::blocking::grid::intern(&mut self.functions, function.render()))
    }

    fn sweep(&mut self) -> Lines {
        let (pipeline, Tile { columns, rows, warps, unrolled, .. }) = (self.pipeline, self.tile);
        let halo =
            String::from_iter(pipeline.aligned_halo(self.tile).as_flattened().iter().map(|side| format!(", {side}")));
        let mut setup = vec![
            format!("using Tile = acc::Tile<{columns}, {rows}, {warps}, {}{halo}>;", pipeline.vector(self.tile)),
            "const Tile tile(blocks);".to_string(),
        ];
        setup.extend(
            (0..pipeline.run.grid.shapes.len())
                .map(|at| format!("const acc::Layout<Tile> layout{at}(tile, shape{at});")),
        );
        setup.extend(
            (0..pipeline.run.grid.regions.len())
                .map(|at| format!("const acc::Mask mask{at} = tile.within(region{at});")),
        );
        let mut shared_bytes = 0;
        for signal in pipeline.live_signals() {
            let (ty, name) = (self.element(signal), self.signal(signal));
            setup.push(format!("acc::Signal<Tile, {ty}, {}> {name};", pipeline.kept(signal) + 1));
            if let Some(exchange) = pipeline.exchange(signal, self.tile) {
                let ([below, above], planes, gap) = (exchange.reach, exchange.planes, exchange.gap);
                setup.push(format!(
                    "const acc::Exchange<Tile, {ty}, {below}, {above}, {planes}, {gap}> {name}rows{{{shared_bytes}}};"
                ));
                shared_bytes += exchange.bytes;
            }
        }
        setup.push("acc::begin();".to_string());
        for node in &pipeline.nodes {
            setup.extend(
                self.load(node, "tile.first_turn")
                    .map(|load| format!("auto {}next = {load};", self.signal(node.signals[0]))),
            );
        }
        setup.push(format!(
            "ACC_ROLLED for (u32 round = 0; tile.first_turn + int(round) < tile.last_turn; round += {unrolled})"
        ));
        setup.push(format!("ACC_EACH(phase, 0, {unrolled}) {{"));

        let mut turn = self.lines(["const u32 turn = round + phase;", "const int z = tile.first_turn + int(turn);"]);
        let (loads, rest): (Vec<_>, Vec<_>) =
            pipeline.nodes.iter().partition(|node| matches!(node.work, Work::Load { .. }));
        loads.into_iter().chain(rest).for_each(|node| turn.extend(self.node(node)));
        turn.extend(self.stores());
        turn.extend(self.lines((shared_bytes > 0).then_some("__syncthreads();")));
        let mut lines = self.lines(setup);
        lines.indented(turn);
        lines.extend(self.lines(["}"]));
        lines
    }

    /// What loads the node's plane for a turn.
    fn load(&self, node: &Node, turn: &str) -> Option<String> {
        let Work::Load { except } = node.work else { return None };
        let slot = self.pipeline.signals[node.signals[0]].slot;
        let call = except.map_or("load(".to_string(), |region| format!("load_outside(mask{region}, "));
        Some(format!(
            "{}.{call}{}in, {})",
            self.layout(slot),
            self.array(slot),
            shifted(turn, -self.pipeline.lag(node))
        ))
    }

    fn node(&mut self, node: &Node) -> Lines {
        let (name, z) = (self.signal(node.signals[0]), shifted("z", -self.pipeline.lag(node)));
        let mut lines = match node.work {
            // A turn ahead, so that it has arrived when it is needed.
            Work::Load { .. } => self
                .lines(self.load(node, "z + 1").map(|load| format!("{name}.push({name}next), {name}next = {load};"))),
            Work::Apply { stencil } => self.apply(node, stencil, &z),
            Work::Merge { region } => {
                let [inside, outside] = [0, 1].map(|at| {
                    format!("{}[{}]", self.signal(node.taps[at].signal), self.pipeline.age(node, &node.taps[at]))
                });
                self.lines([format!("{name}.push(Tile::merge(mask{region}.at({z}), {inside}, {outside}));")])
            }
        };
        if matches!(node.work, Work::Load { except: None }) && self.tile.prefetch > 0 {
            let (slot, z) = (self.pipeline.signals[node.signals[0]].slot, shifted(&z, 1 + self.tile.prefetch));
            lines.push(self.location, format!("{}.prefetch({}in, {z});", self.layout(slot), self.array(slot)));
        }
        for signal in &node.signals {
            if let Some(exchange) = self.pipeline.exchange(*signal, self.tile) {
                lines.push(self.location, format!("{0}rows.show(turn, {0}[{1}]);", self.signal(*signal), exchange.age));
                self.unsynchronised.insert(*signal);
            }
        }
        lines
    }

    /// Gathers the surroundings in each plane that the node taps.
    fn surroundings(&mut self, node: &Node) -> Vec<String> {
        let mut reaches = BTreeMap::<_, [i64; 4]>::new();
        for tap in &node.taps {
            let (reach, [_, y, x]) =
                (reaches.entry((tap.signal, self.pipeline.age(node, tap))).or_default(), tap.offset);
            *reach = std::array::from_fn(|side| reach[side].max([-y, y, -x, x][side]));
        }
        let mut lines = Vec::new();
        for ((signal, age), [below, above, left, right]) in reaches {
            let (ty, name, mut others) = (self.element(signal), self.signal(signal), String::new());
            if let Some(exchange) = self.pipeline.exchange(signal, self.tile).filter(|_| below + above > 0) {
                others = format!(", {name}rows, turn, {}", age - exchange.age);
                if age == exchange.age && self.unsynchronised.contains(&signal) {
                    lines.push("__syncthreads();".to_string());
                    self.unsynchronised.clear();
                }
            }
            lines.push(format!("acc::Surroundings<Tile, {ty}, {below}, {above}, {left}, {right}> {name}age{age}({name}[{age}]{others});"));
        }
        lines
    }

    fn apply(&mut self, node: &Node, at: usize, z: &str) -> Lines {
        let stencil = &self.pipeline.run.stencils[at];
        let (function, mut statements) = (self.function(stencil), self.surroundings(node));
        let mut taps = node.taps.iter().map(|tap| {
            let (name, age) = (self.signal(tap.signal), self.pipeline.age(node, tap));
            format!("{name}age{age}({}, {})", shifted("row", tap.offset[Y]), shifted("column", tap.offset[X]))
        });
        let mut arguments =
            Vec::from_iter(stencil.loops.iter().map(|(depth, motion)| loop_variable(stencil, at, *depth, *motion, z)));
        arguments.extend(stencil.scalars.iter().map(|scalar| format!("launch{at}scalar{scalar}")));
        arguments.extend(taps.by_ref().take(stencil.inputs.len()));
        arguments.extend(stencil.tables.iter().map(|(_, slot)| format!("{}in", self.array(*slot))));
        let mut olds = String::new();
        for (output, signal) in stencil.outputs.iter().zip(&node.signals) {
            let value = format!("{}new.at[row][column]", self.signal(*signal));
            statements.push(format!("Tile::Patch<{}> {}new;", self.element(*signal), self.signal(*signal)));
            olds.extend(taps.by_ref().take(output.needs_old.into()).map(|old| format!("{value} = {old}, ")));
            arguments.push(value);
        }
        statements.push(format!(
            "Tile::each([&](int row, int column) ACC_INLINE {{ {olds}{function}({}); }});",
            arguments.join(", ")
        ));
        statements.extend(node.signals.iter().map(|signal| format!("{0}.push({0}new);", self.signal(*signal))));
        let mut lines = self.lines(["{"]);
        lines.indented(Lines::at(stencil.kernel.location, statements));
        lines.extend(self.lines(["}"]));
        lines
    }

    fn stores(&self) -> Lines {
        self.lines(self.pipeline.stores.iter().map(|store| {
            let call = store.in_place.map_or("store(".to_string(), |region| format!("store_inside(mask{region}, "));
            let (array, z) = (self.array(store.slot), shifted("z", -self.pipeline.signals[store.signal].lag));
            format!(
                "if ({array}out) {}.{call}{array}out, {z}, {}[0]);",
                self.layout(store.slot),
                self.signal(store.signal)
            )
        }))
    }
}

/// The value of a launch's loop variable at a point of the patch.
fn loop_variable(stencil: &Stencil, at: usize, depth: usize, motion: Motion, z: &str) -> String {
    let region = format!("region{}", stencil.region);
    let counter = |axis: usize| format!("{region}.counter({axis}, {})", [z, "tile.y + row", "tile.x + column"][axis]);
    let position = match motion {
        Motion::Still => "0".to_string(),
        Motion::Along(axis) => counter(axis),
        Motion::Flat(_) => {
            format!("({} * {region}.end[{Y}] + {}) * {region}.end[{X}] + {}", counter(Z), counter(Y), counter(X))
        }
    };
    let ty = stencil.kernel[stencil.kernel.loops[depth].variable].ty;
    format!("acc::add(launch{at}first{depth}, acc::mul(launch{at}step{depth}, {ty}({position})))")
}
