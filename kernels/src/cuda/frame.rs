//! Writes the `__global__` function around an iteration: its parameters, its share of the loop, its reductions.

use super::FaultSite;
use super::text::{Lines, Names};
use super::tiling::{MAX_THREADS, Unrolling};
use crate::TypedKernel;
use crate::footprint::Stream;
use crate::ir::{ArrayId, Reduction, Stride};

pub(super) struct Frame<'a> {
    pub kernel: &'a TypedKernel,
    pub names: &'a Names,
    pub streams: &'a [Stream],
    pub unrolling: Unrolling,
}

impl Frame<'_> {
    pub fn around(&self, body: Lines, faults: &mut Vec<FaultSite>) -> String {
        let (ir, Unrolling { width, rounds }) = (&self.kernel.ir, self.unrolling);
        let driver = if ir.reductions.is_empty() { "for_each" } else { "reduce_each" };
        let mut statements = self.lines([
            "acc::begin();".to_string(),
            "acc::Fault fault;".to_string(),
            format!("acc::{driver}<{width}, {rounds}>(space, fault, mailbox, [&](auto run) ACC_INLINE {{"),
        ]);
        statements.indented(self.run(body));
        statements.push(ir.line, "});");
        let in_body = faults.len();
        statements.extend(self.reductions(faults));
        if faults.len() > in_body {
            statements.push(ir.line, "fault.report(mailbox);");
        }

        let entry = &self.names.entry;
        let mut function =
            self.lines([format!("extern \"C\" __global__ void __launch_bounds__({MAX_THREADS}) {entry}(")]);
        function.indented(self.lines(self.parameters().join(",\n").lines()));
        function.push(ir.line, ") {");
        function.indented(statements);
        function.push(ir.line, "}");
        format!("#include \"accrt.cuh\"\n\n{}", function.render(self.kernel.file))
    }

    /// A run is a few neighbouring iterations, which one thread does together.
    fn run(&self, body: Lines) -> Lines {
        let end = self.lines(["return true;"]);
        let mut iteration = self.lines(self.loop_variables());
        iteration.extend(body);
        iteration.extend(end);
        if self.unrolling.width == 1 {
            return iteration;
        }
        let origin = format!("{}origin", self.names.variable(self.kernel.ir.loops[0].variable));
        let declare = |stream: &Stream| {
            let (name, function) = (self.names.array(stream.array), if stream.loads { "load" } else { "blank" });
            format!("auto {name}run = run.{function}({name}, {origin});")
        };
        let written = self.streams.iter().filter(|stream| self.kernel.ir[stream.array].written);
        let stores = written.map(|stream| format!("run.store({0}, {origin}, {0}run);", self.names.array(stream.array)));
        let mut lines = self.lines(self.streams.iter().map(declare));
        lines.extend(self.lines(["if (!run.each([&](u32 lane) ACC_INLINE {"]));
        lines.indented(iteration);
        lines.extend(self.lines(["})) return false;"]));
        lines.extend(self.lines(stores.chain(["return true;".to_string()])));
        lines
    }

    fn lines(&self, texts: impl IntoIterator<Item = impl Into<String>>) -> Lines {
        let mut lines = Lines::default();
        texts.into_iter().for_each(|text| lines.push(self.kernel.ir.line, text));
        lines
    }

    fn arrays(&self) -> impl Iterator<Item = ArrayId> {
        (0..self.kernel.ir.arrays.len()).map(ArrayId)
    }

    /// In the order in which [`super::Parameters`] lays them out.
    fn parameters(&self) -> Vec<String> {
        let (kernel, names) = (self.kernel, self.names);
        let mut parameters = vec![format!("const acc::Space<{}> space", kernel.ir.loops.len())];
        parameters.push("const acc::Mailbox mailbox".to_string());
        for parallel in &kernel.ir.loops {
            let (ty, name) = (kernel.variable_type(parallel.variable), names.variable(parallel.variable));
            parameters.push(format!("const {ty} {name}origin, const {ty} {name}step"));
        }
        let reduced = kernel.ir.reductions.iter().map(|reduction| &reduction.variable);
        for &variable in kernel.ir.scalars.iter().chain(reduced) {
            parameters.push(format!("{} {}", kernel.variable_type(variable), names.variable(variable)));
        }
        for array in self.arrays() {
            let constness = if kernel.ir[array].written { "" } else { "const " };
            let extents = (0..kernel.ir[array].rank).map(|axis| format!(", const usize {}", names.extent(array, axis)));
            let (ty, name) = (kernel.element_type(array), names.array(array));
            parameters.push(format!("{constness}{ty}* __restrict__ {name}{}", extents.collect::<String>()));
        }
        parameters
    }

    fn loop_variables(&self) -> impl Iterator<Item = String> {
        self.kernel.ir.loops.iter().enumerate().map(|(depth, parallel)| {
            let (ty, name) = (self.kernel.variable_type(parallel.variable), self.names.variable(parallel.variable));
            let position = format!("run.along[{depth}]{}", if self.unrolling.width > 1 { " + lane" } else { "" });
            let value = match parallel.stride {
                Stride::Up => format!("acc::add({name}origin, {ty}({position}))"),
                Stride::Down => format!("acc::sub({name}origin, {ty}({position}))"),
                Stride::Any => format!("acc::add({name}origin, acc::mul({name}step, {ty}({position})))"),
            };
            format!("{ty} {name} = {value};")
        })
    }

    fn reductions(&self, faults: &mut Vec<FaultSite>) -> Lines {
        let reductions = &self.kernel.ir.reductions;
        let mut lines = Lines::default();
        let mut finishes = Vec::new();
        for (slot, reduction) in reductions.iter().enumerate() {
            let name = self.names.variable(reduction.variable);
            let combine = format!("const auto {name}combine = {};", self.combiner(reduction, faults));
            lines.extend(self.lines([combine, format!("acc::leave_partial(mailbox, {slot}, {name}, {name}combine);")]));
            let ty = self.kernel.variable_type(reduction.variable);
            finishes.push(format!("acc::finish_reduction<{ty}>(mailbox, {slot}, {name}combine);"));
        }
        if !reductions.is_empty() {
            lines.extend(self.lines(["if (acc::is_last_block(mailbox)) {"]));
            lines.indented(self.lines(finishes));
            lines.extend(self.lines(["}"]));
        }
        lines
    }

    fn combiner(&self, reduction: &Reduction, faults: &mut Vec<FaultSite>) -> String {
        let (ty, operation) = (self.kernel.variable_type(reduction.variable), reduction.combiner());
        let mut checks = String::new();
        for failure in operation.failures(ty, self.kernel.overflow_checks) {
            faults.push(FaultSite { line: self.kernel.ir.line, wording: failure.message.to_string(), values: None });
            checks += &format!("if (acc::{}(a, b)) fault.raise({}); ", failure.test, faults.len());
        }
        format!("[&]({ty} a, {ty} b) {{ {checks}return acc::{}(a, b); }}", operation.name())
    }
}
