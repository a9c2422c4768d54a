//! Decides whether a launch may run in parallel, and remembers the answers.

use crate::data::Version;
use crate::stats;
use crate::tools::profile::{self, Work};
use accrt_kernels::TracedKernel;
use accrt_kernels::dry_run::{self, Contents};
use accrt_kernels::footprint::{Conflict, Deciders, Footprints, LaunchValues, Measures, check_targets};
use accrt_kernels::ir::{ArrayId, Storage};
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Once};

/// Enough for the levels of a multigrid cycle. Footprints are cheap to work out again.
const FOOTPRINTS_KEPT: usize = 16;
/// Enough for the fronts of a wavefront.
const DRY_RUNS_KEPT: usize = 1024;
/// The limit on copies of tables, beyond the latest verdict's.
const BYTES_KEPT: usize = 64 << 20;

/// The shared arrays of one launch.
pub(super) trait Tables {
    /// `None` if changes to the array go unseen.
    fn version(&self, array: ArrayId) -> Option<Version>;

    fn contents(&self, array: ArrayId) -> Contents<'_>;
}

#[derive(Clone)]
pub(super) struct Permit {
    pub footprints: Arc<Footprints>,
    /// The loop is `auto`, and its iterations are not independent.
    pub in_order: bool,
}

/// Both lists have the latest first.
pub(super) struct Verdicts {
    deciders: Deciders,
    footprints: Mutex<VecDeque<Known>>,
    dry_runs: Mutex<VecDeque<DryRun>>,
    explained: Once,
}

struct Known {
    measures: Measures,
    outcomes: Vec<Option<i128>>,
    footprints: Result<Arc<Footprints>, Box<Conflict>>,
}

struct DryRun {
    measures: Measures,
    tables: Vec<(ArrayId, Evidence)>,
    verdict: dry_run::Verdict,
}

/// What shows that a table is as it was.
enum Evidence {
    Version(Version),
    /// That range of bytes of each row.
    Copy(Range<usize>, Vec<Box<[u8]>>),
}

fn clip<'a>(row: &'a [u8], range: &Range<usize>) -> &'a [u8] {
    &row[range.start.min(row.len())..range.end.min(row.len())]
}

impl Evidence {
    fn take(tables: &dyn Tables, array: ArrayId, read: Range<usize>) -> Evidence {
        tables.version(array).map(Evidence::Version).unwrap_or_else(|| {
            let rows = tables.contents(array).iter().map(|row| clip(row, &read).into()).collect();
            Evidence::Copy(read, rows)
        })
    }

    fn holds(&self, tables: &dyn Tables, array: ArrayId, read: Range<usize>) -> bool {
        match (self, tables.version(array)) {
            (Evidence::Version(kept), Some(version)) => *kept == version,
            (Evidence::Copy(range, kept), None) if *range == read => {
                tables.contents(array).iter().map(|row| clip(row, range)).eq(kept.iter().map(|row| &**row))
            }
            _ => false,
        }
    }

    fn bytes(&self) -> usize {
        if let Evidence::Copy(_, rows) = self { rows.iter().map(|row| row.len()).sum() } else { 0 }
    }
}

impl Verdicts {
    pub fn new(kernel: &TracedKernel) -> Verdicts {
        let (footprints, dry_runs) = Default::default();
        Verdicts { deciders: Deciders::of(kernel), footprints, dry_runs, explained: Once::new() }
    }

    /// It writes nothing, and comes before anything is staged.
    pub fn permit(
        &self,
        kernel: &TracedKernel,
        values: &LaunchValues,
        tables: &dyn Tables,
    ) -> Result<Permit, Box<Conflict>> {
        let footprints = self.footprints(kernel, values)?;
        let in_order = match footprints.unproved.then(|| self.conflict(kernel, &footprints, values, tables)).flatten() {
            None => false,
            Some(conflict) if kernel.ir.options.auto && conflict.order_mends => {
                self.explained.call_once(|| eprintln!("accrt: running a loop in order, because {}", conflict.cause));
                true
            }
            Some(conflict) => return Err(conflict),
        };
        check_targets(kernel, values, in_order).map(|()| Permit { footprints, in_order })
    }

    pub fn footprints(&self, kernel: &TracedKernel, values: &LaunchValues) -> Result<Arc<Footprints>, Box<Conflict>> {
        let outcomes = self.deciders.outcomes(kernel, values);
        let fits = |known: &&Known| known.measures.fit(values) && known.outcomes == outcomes;
        if let Some(known) = self.footprints.lock().iter().find(fits) {
            return known.footprints.clone();
        }
        let footprints = Footprints::of(kernel, values).map(Arc::new);
        let mut kept = self.footprints.lock();
        kept.truncate(FOOTPRINTS_KEPT - 1);
        kept.push_front(Known {
            measures: Measures::new(values, &self.deciders.scalars),
            outcomes,
            footprints: footprints.clone(),
        });
        footprints
    }

    fn conflict(
        &self,
        kernel: &TracedKernel,
        footprints: &Footprints,
        values: &LaunchValues,
        tables: &dyn Tables,
    ) -> Option<Box<Conflict>> {
        let read = |id: ArrayId| match (&kernel.ir[id], &footprints.arrays[id.0].touched) {
            (array, _) if matches!(array.storage, Storage::Rows { .. }) => 0..usize::MAX,
            (array, touched) => touched.start * array.element_bytes..touched.end * array.element_bytes,
        };
        let applies = |run: &&DryRun| {
            run.measures.fit(values)
                && run.verdict.answers(footprints)
                && run.tables.iter().all(|(array, evidence)| evidence.holds(tables, *array, read(*array)))
        };
        if let Some(run) = self.dry_runs.lock().iter().find(applies) {
            return run.verdict.conflict.clone();
        }
        stats::DRY_RUNS.add(1);
        let work = || Work::preparation(format!("{} dry runs", kernel.ir.location));
        let verdict =
            profile::timed(work, || dry_run::decide(&kernel.ir, footprints, values, |array| tables.contents(array)));
        let tables = verdict.arrays.iter().map(|array| (*array, Evidence::take(tables, *array, read(*array))));
        let conflict = verdict.conflict.clone();
        self.keep(DryRun { measures: Measures::new(values, &verdict.scalars), tables: tables.collect(), verdict });
        conflict
    }

    fn keep(&self, run: DryRun) {
        let (mut kept, mut bytes) = (self.dry_runs.lock(), 0);
        kept.truncate(DRY_RUNS_KEPT - 1);
        kept.retain(|run| {
            let own: usize = run.tables.iter().map(|(_, evidence)| evidence.bytes()).sum();
            bytes += own;
            own == 0 || bytes <= BYTES_KEPT
        });
        kept.push_front(run);
    }
}
