//! Writes the kernel that does a [`Pipeline`]'s launches in one pass. `patches.cuh` is the other half.

mod parameters;

pub use parameters::Operands;

use super::parameters::MAX_BYTES;
use super::text::{self, Lines, Names};
use super::{Source, body, faults, frame, plan};
use crate::blocking::grid::{Motion, X, Y, Z};
use crate::blocking::pipeline::{Node, Signal, Work};
use crate::blocking::stencil::Stencil;
use crate::blocking::{Cut, Pipeline, Tile};
use crate::ir::Location;
use std::collections::{BTreeMap, BTreeSet};

impl Source {
    /// `None` if its parameters do not fit.
    pub fn blocked(pipeline: &Pipeline, tile: Tile) -> Option<Source> {
        let first = &pipeline.run.stencils[0].kernel;
        let entry = format!("{}_and_{}_more", Names::new(first).entry, pipeline.launches - 1);
        let mut writer =
            Writer { pipeline, tile, location: first.location, functions: Vec::new(), unsynchronised: BTreeSet::new() };
        let (declarations, sizes): (Vec<_>, Vec<_>) =
            pipeline.parameters().iter().map(|parameter| writer.declare(parameter)).unzip();
        let mut bounds = format!("__launch_bounds__({}, {})", tile.threads(), tile.resident);
        bounds.extend((tile.cluster > 1).then(|| format!(" __cluster_dims__({}, 1, 1)", tile.cluster)));
        let mut kernel = writer.lines([format!("extern \"C\" __global__ void {bounds} {entry}(")]);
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

fn listed(sides: [[i64; 2]; 3]) -> String {
    sides.map(|[below, above]| format!("{below}, {above}")).join(", ")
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
        self.pipeline.signals[signal].ty
    }

    fn layout(&self, slot: usize) -> String {
        format!("layout{}", self.pipeline.run.grid.arrays[slot].shape.expect("it is a field"))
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
        // Only launches that cannot fault are blocked. Writing out their inner loops copies checks, but adds none.
        let proved = ir.descendants(ir.body).into_iter().collect();
        statements.extend(body::emit(
            ir,
            &plan::Plan { proved, ..plan::Plan::for_one_iteration() },
            &names,
            &mut faults,
        ));
        assert!(faults.sites.is_empty(), "a launch that can panic is never blocked");
        statements.push(ir.location, "return true;");
        let mut function = Lines::at(ir.location, [format!("  {}) {{", parameters.join(", "))]);
        function.indented(statements);
        function.push(ir.location, "}");
        format!("stencil{}", crate::blocking::grid::intern(&mut self.functions, function.render()))
    }

    fn sweep(&mut self) -> Lines {
        let (pipeline, Tile { columns, rows, warps, cluster, unrolled, .. }) = (self.pipeline, self.tile);
        let Cut { vector, shift, halo } = pipeline.cut(self.tile);
        let mut setup = vec![
            format!(
                "using Tile = acc::Tile<{columns}, {rows}, {warps}, {cluster}, {vector}, {shift}, {}>;",
                listed(halo)
            ),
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
        for (signal, except) in pipeline.loads() {
            let (ty, name, source) = (self.element(signal), self.signal(signal), &pipeline.signals[signal]);
            let (slots, count) = (self.tile.slots(except.is_some()), pipeline.loads().count());
            setup.push(format!(
                "acc::Inbox<Tile, {ty}, {slots}, {count}, {}> {name}inbox({shared_bytes});",
                except.is_some()
            ));
            let (layout, margin) = (self.layout(source.slot), listed(source.margin));
            setup.push(format!("const acc::Mask {name}needed = {layout}.around({{{margin}}});"));
            shared_bytes += pipeline.inbox_bytes(signal, except, self.tile);
        }
        let inbox_bytes = shared_bytes;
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
        for early in (1..=self.tile.lead(false)).rev() {
            for (signal, except) in pipeline.loads() {
                setup.push(match self.tile.lead(except.is_some()) - early {
                    ..0 => "acc::close_batch();".to_string(),
                    turn => self.ask(signal, except, &turn.to_string(), &shifted("tile.first_turn", turn)),
                });
            }
        }
        // No block reads another's memory before that has started, nor after the last turn's barrier.
        setup.extend((cluster > 1).then(|| "Tile::synchronise();".to_string()));
        setup.push(format!(
            "ACC_ROLLED for (u32 round = 0; tile.first_turn + int(round) < tile.last_turn; round += {unrolled})"
        ));
        setup.push(format!("ACC_EACH(phase, 0, {unrolled}) {{"));

        let mut turn = self.lines(["const u32 turn = round + phase;", "const int z = tile.first_turn + int(turn);"]);
        turn.extend(self.lines(pipeline.live_signals().map(|signal| format!("{}.age();", self.signal(signal)))));
        let nodes = Vec::from_iter(pipeline.nodes.iter().map(|node| self.node(node)));
        let joining = self.join(1);
        turn.extend(self.lines(joining));
        nodes.into_iter().for_each(|node| turn.extend(node));
        turn.extend(self.lines((shared_bytes > inbox_bytes).then_some("Tile::synchronise();")));
        let mut lines = self.lines(setup);
        lines.indented(turn);
        lines.extend(self.lines(["}"]));
        lines
    }

    /// The points of a loaded signal that are needed in a plane.
    fn wanted(&self, signal: usize, except: Option<usize>, z: &str) -> String {
        let unwritten = except.map_or(String::new(), |region| format!(" & ~mask{region}.at({z})"));
        format!("{}needed.at({z}){unwritten}", self.signal(signal))
    }

    /// Starts to load the signal's plane for the turn in which the sweep is at `z`.
    fn ask(&self, signal: usize, except: Option<usize>, turn: &str, z: &str) -> String {
        let Signal { slot, lag, .. } = self.pipeline.signals[signal];
        let (z, layout, array) = (shifted(z, -lag), self.layout(slot), self.array(slot));
        format!(
            "{}inbox.ask({turn}, {}, {layout}, {array}in, {z});",
            self.signal(signal),
            self.wanted(signal, except, &z)
        )
    }

    fn node(&mut self, node: &Node) -> Lines {
        let (name, z) = (self.signal(node.signals[0]), shifted("z", -self.pipeline.lag(node)));
        let mut lines = match node.work {
            Work::Load { except } => {
                let (signal, lead) = (node.signals[0], self.tile.lead(except.is_some()));
                let ask = self.ask(signal, except, &shifted("turn", lead), &shifted("z", lead));
                self.lines([format!("{name}inbox.take(turn, {}, {name}[0]);", self.wanted(signal, except, &z)), ask])
            }
            Work::Apply { stencil } => self.apply(node, stencil, &z),
            Work::Merge { region } => {
                let [inside, outside] = [0, 1].map(|at| {
                    format!("{}[{}]", self.signal(node.taps[at].signal), self.pipeline.age(node, &node.taps[at]))
                });
                self.lines([format!("{name}[0] = Tile::merge(mask{region}.at({z}), {inside}, {outside});")])
            }
        };
        for signal in &node.signals {
            if let Some(exchange) = self.pipeline.exchange(*signal, self.tile) {
                lines.push(self.location, format!("{0}rows.show(turn, {0}[{1}]);", self.signal(*signal), exchange.age));
                self.unsynchronised.insert(*signal);
            }
            lines.extend(self.stores(*signal));
        }
        lines
    }

    /// What follows a barrier.
    fn join(&mut self, turns_ago: u32) -> Option<String> {
        let shown = std::mem::take(&mut self.unsynchronised);
        let rows = String::from_iter(shown.iter().map(|signal| format!(", {}rows", self.signal(*signal))));
        (self.tile.cluster > 1 && !shown.is_empty()).then(|| format!("acc::join(tile, turn, {turns_ago}{rows});"))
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
                    lines.push("Tile::synchronise();".to_string());
                    lines.extend(self.join(0));
                }
            }
            lines.push(format!("acc::Surroundings<Tile, {ty}, {below}, {above}, {left}, {right}> {name}age{age}({name}[{age}]{others});"));
        }
        lines
    }

    fn apply(&mut self, node: &Node, at: usize, z: &str) -> Lines {
        let stencil = self.pipeline.stencil(at);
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
            let value = format!("{}[0].at[row][column]", self.signal(*signal));
            olds.extend(taps.by_ref().take(output.needs_old.into()).map(|old| format!("{value} = {old}, ")));
            arguments.push(value);
        }
        statements.push(format!(
            "Tile::each([&](int row, int column) ACC_INLINE {{ {olds}{function}({}); }});",
            arguments.join(", ")
        ));
        let mut lines = self.lines(["{"]);
        lines.indented(Lines::at(stencil.kernel.location, statements));
        lines.extend(self.lines(["}"]));
        lines
    }

    fn stores(&self, signal: usize) -> Lines {
        self.lines(self.pipeline.stores.iter().filter(|store| store.signal == signal).map(|store| {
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
