//! Records where the time goes, and reports that when the process ends.

use super::PROFILE;
use super::table::Table;
use super::timeline::Timeline;
use crate::error::{Error, Result};
use crate::settings::{setting_as_typed, switch};
use accrt_kernels::ir::Kernel;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Once;
use std::time::{Duration, Instant};

/// Whether loops, transfers and compilations are timed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Profile {
    /// The default. What has been recorded is still reported.
    Off,
    /// A table by source line goes to stderr when the process ends.
    Table,
    /// As well as the table, a timeline that Perfetto opens goes to this file.
    Trace(PathBuf),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Category {
    Loops,
    Transfers,
    /// What accrt itself does on the host.
    Preparation,
}

/// Something that takes time.
pub(crate) struct Work {
    pub category: Category,
    pub name: String,
    pub bytes: u64,
}

impl Work {
    pub fn of_loop(kernel: &Kernel, bytes: u64) -> Work {
        Work { category: Category::Loops, name: format!("{} `{}`", kernel.location, kernel.function), bytes }
    }

    pub fn preparation(name: String) -> Work {
        Work { category: Category::Preparation, name, bytes: 0 }
    }
}

struct Recording {
    table: Table,
    timeline: Option<Timeline>,
}

static RECORDING: Mutex<Recording> = Mutex::new(Recording { table: Table::new(), timeline: None });

/// Chooses from now on, in place of `ACCRT_PROFILE`.
///
/// # Errors
///
/// If the timeline's file cannot be made.
pub fn set_profile(profile: Profile) -> Result<()> {
    crate::wait();
    start(profile).map(|choice| PROFILE.set(choice))
}

pub(super) fn read_setting() -> Result<Option<()>> {
    let parse = |text: &str| match switch(&text.to_lowercase()) {
        Some(is_on) => Some(if is_on { Profile::Table } else { Profile::Off }),
        None => text.to_lowercase().ends_with(".json").then(|| Profile::Trace(text.into())),
    };
    let expected = "use `1` for a table, `0`, or the name of a `.json` file for a timeline as well";
    setting_as_typed("ACCRT_PROFILE", expected, parse)?.map_or(Ok(None), start)
}

fn start(profile: Profile) -> Result<Option<()>> {
    static AT_EXIT: Once = Once::new();
    match profile {
        Profile::Off => return Ok(None),
        Profile::Table => {}
        Profile::Trace(path) => {
            let mut recording = RECORDING.lock();
            recording.finish_timeline();
            recording.timeline = Some(Timeline::create(&path).map_err(|cause| Error::Trace { path, cause })?);
        }
    }
    // SAFETY: the function lasts as long as the process. The thread that exits has waited for its loops by then.
    AT_EXIT.call_once(|| unsafe { _ = libc::atexit(report) });
    Ok(Some(()))
}

impl Recording {
    fn finish_timeline(&mut self) {
        if let Some(Err(error)) = self.timeline.take().map(Timeline::finish) {
            eprintln!("accrt: {error}");
        }
    }
}

extern "C" fn report() {
    let mut recording = RECORDING.lock();
    // In one write, so that the tables of MPI ranks do not interleave.
    let text = format!("accrt: profile\n{}", recording.table);
    eprint!("{text}");
    recording.finish_timeline();
}

/// That of the device's memory, in bytes a second.
#[cfg(feature = "gpu")]
pub(crate) fn set_peak_bandwidth(peak: Option<f64>) {
    RECORDING.lock().table.peak = peak;
}

/// `is_on_gpu` puts it beside the host's threads on the timeline.
pub(crate) fn record(work: Work, start: Instant, duration: Duration, is_on_gpu: bool) {
    let Recording { table, timeline } = &mut *RECORDING.lock();
    timeline.iter_mut().for_each(|timeline| timeline.add(&work, start, duration, is_on_gpu));
    table.add(work, duration);
}

/// Runs something on this thread.
#[inline]
pub(crate) fn timed<T>(work: impl FnOnce() -> Work, run: impl FnOnce() -> T) -> T {
    let (start, outcome) = (PROFILE.is_on().then(Instant::now), run());
    if let Some((start, duration)) = start.map(|start| (start, start.elapsed())) {
        record(work(), start, duration, false);
    }
    outcome
}
