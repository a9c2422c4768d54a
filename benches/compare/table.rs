//! Takes timings, and prints each of accrt's beside the peers of its workload.

use accrt::Pass;
use std::fmt;
use std::time::Instant;

pub struct Row {
    pub workload: String,
    pub variant: String,
    pub value: f64,
    pub unit: String,
    pub right: bool,
}

impl Row {
    fn is_accrt(&self) -> bool {
        self.variant.starts_with("accrt")
    }

    /// An expert's one kernel, or one rayon loop, for each loop. Graphs and overlapped launches are shown beside it.
    fn is_reference(&self) -> bool {
        ["tuned", "rayon", "ideal", "cudaMemcpy"].iter().any(|kind| self.variant.starts_with(kind))
            && !self.variant.contains('+')
    }

    fn speed(&self) -> f64 {
        if self.unit == "GB/s" { self.value } else { 1.0 / self.value }
    }
}

pub struct Table {
    only: Vec<String>,
    rows: Vec<Row>,
}

/// The timed runs of [`seconds`], which follow those that warm up.
pub const RUNS: usize = 5;

/// The median time of `work` repeated `repeats` times, in seconds for each repetition.
pub fn seconds(repeats: u32, mut work: impl FnMut()) -> f64 {
    let mut run = || {
        accrt::wait();
        let start = Instant::now();
        (0..repeats).for_each(|_| work());
        accrt::wait();
        start.elapsed().as_secs_f64() / f64::from(repeats)
    };
    let mut times = Vec::new();
    while times.len() <= RUNS {
        let before = accrt::stats();
        times.push(run());
        if before.compiling > 0 || accrt::stats().warm_ups > before.warm_ups {
            times.drain(..times.len() - 1);
        }
    }
    times.remove(0);
    times.sort_by(f64::total_cmp);
    times[RUNS / 2]
}

/// Runs `work` with only these passes on.
pub fn with_passes<T>(passes: &[Pass], work: impl FnOnce() -> T) -> T {
    let usual = accrt::set_optimize(passes);
    let outcome = work();
    accrt::set_optimize(&usual);
    outcome
}

impl Table {
    pub fn new(only: Vec<String>) -> Table {
        Table { only, rows: Vec::new() }
    }

    pub fn wants(&self, workload: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|part| workload.contains(part))
    }

    /// Whether it may want a workload whose name starts with this word.
    pub fn wants_any(&self, word: &str) -> bool {
        self.wants(word) || self.only.iter().any(|part| part.starts_with(word))
    }

    pub fn push(&mut self, row: Row) {
        if self.wants(&row.workload) {
            self.rows.push(row);
        }
    }

    pub fn add(&mut self, workload: &str, variant: &str, (value, unit): (f64, &str), right: bool) {
        self.push(Row { workload: workload.into(), variant: variant.into(), value, unit: unit.into(), right });
    }

    /// The greatest figure so far.
    pub fn best(&self, workload: &str) -> Option<f64> {
        self.rows.iter().filter(|row| row.workload == workload).map(|row| row.value).reduce(f64::max)
    }

    pub fn is_all_right(&self) -> bool {
        self.rows.iter().all(|row| row.right)
    }
}

pub fn bandwidth(bytes: usize, seconds: f64) -> (f64, &'static str) {
    (bytes as f64 / seconds / 1e9, "GB/s")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|row| self.rows.iter().position(|first| first.workload == row.workload));
        for row in rows {
            let Row { workload, variant, value, unit, right } = row;
            write!(f, "{workload:22} {variant:44} {value:10.3} {unit:8} {}", if *right { "ok" } else { "WRONG" })?;
            let references = self.rows.iter().filter(|peer| peer.workload == *workload && peer.is_reference());
            if let Some(best) = references.max_by(|a, b| a.speed().total_cmp(&b.speed())).filter(|_| row.is_accrt()) {
                write!(f, "  {:3.0}% of {}", 100.0 * row.speed() / best.speed(), best.variant)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}
