//! Writes the profile's events as they come, in Chrome's trace format.

use super::profile::Work;
use crate::error::{Error, Result};
use miniserde::{Serialize, json};
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

/// `ph` is `X` for a span, and `M` for what names a process or a track. Times are in microseconds.
#[derive(Default, Serialize)]
struct Event<'a> {
    ph: &'a str,
    pid: u32,
    tid: usize,
    ts: f64,
    dur: f64,
    name: &'a str,
    cat: &'a str,
    args: Details<'a>,
}

#[derive(Default, Serialize)]
struct Details<'a> {
    name: &'a str,
    bytes: u64,
}

impl Event<'_> {
    fn naming<'a>(what: &'a str, tid: usize, name: &'a str) -> Event<'a> {
        Event { ph: "M", tid, name: what, args: Details { name, bytes: 0 }, ..Event::default() }
    }
}

pub(super) struct Timeline {
    path: PathBuf,
    file: BufWriter<File>,
    origin: Instant,
    /// The GPU's is under `None`.
    tracks: HashMap<Option<ThreadId>, usize>,
    outcome: io::Result<()>,
}

impl Timeline {
    pub fn create(path: &Path) -> io::Result<Timeline> {
        let mut file = BufWriter::new(File::create(path)?);
        write!(file, "[{}", json::to_string(&Event::naming("process_name", 0, "accrt")))?;
        Ok(Timeline { path: path.into(), file, origin: Instant::now(), tracks: HashMap::new(), outcome: Ok(()) })
    }

    fn write(&mut self, event: Event) {
        if self.outcome.is_ok() {
            self.outcome = write!(self.file, ",\n{}", json::to_string(&event));
        }
    }

    pub fn add(&mut self, work: &Work, start: Instant, duration: Duration, is_on_gpu: bool) {
        let (thread, known) = ((!is_on_gpu).then(thread::current), self.tracks.len());
        let track = *self.tracks.entry(thread.as_ref().map(|thread| thread.id())).or_insert(known + 1);
        if track > known {
            let name = thread.as_ref().map_or("GPU", |thread| thread.name().unwrap_or("thread"));
            self.write(Event::naming("thread_name", track, name));
        }
        let [ts, dur] = [start.duration_since(self.origin), duration].map(|time| time.as_secs_f64() * 1e6);
        let (name, cat) = (work.name.as_str(), &format!("{:?}", work.category));
        self.write(Event {
            ph: "X",
            pid: 0,
            tid: track,
            ts,
            dur,
            name,
            cat,
            args: Details { name, bytes: work.bytes },
        });
    }

    pub fn finish(self) -> Result<()> {
        let Timeline { path, mut file, outcome, .. } = self;
        outcome
            .and_then(|()| writeln!(file, "]"))
            .and_then(|()| file.flush())
            .map_err(|cause| Error::Trace { path, cause })
    }
}
