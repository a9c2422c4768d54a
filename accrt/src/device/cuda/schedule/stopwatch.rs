//! Times each call on the stream, for the profile.

use super::Cuda;
use crate::device::cuda::event::Event;
use crate::error::Result;
use crate::tools::profile::{self, Work};
use std::collections::VecDeque;
use std::time::{Duration, Instant};

struct Lap {
    work: Work,
    submitted: Instant,
    start: Event,
    end: Event,
}

/// Each of its methods needs the context to be current.
#[derive(Default)]
pub(super) struct Stopwatch {
    running: VecDeque<Lap>,
    /// When the last call that has been recorded ended.
    ended: Option<Instant>,
}

impl Stopwatch {
    pub fn time(&mut self, cuda: &Cuda, work: Work, launch: impl FnOnce() -> Result<()>) -> Result<()> {
        if self.ended.is_none() {
            profile::set_peak_bandwidth(cuda.gpu.peak_bandwidth);
        }
        self.collect();
        let (submitted, start) = (Instant::now(), Event::now(cuda)?);
        launch()?;
        self.running.push_back(Lap { work, submitted, start, end: Event::now(cuda)? });
        Ok(())
    }

    /// Waits for every call.
    pub fn finish(&mut self) -> Result<()> {
        self.running.back().map_or(Ok(()), |last| last.end.wait()).map(|()| self.collect())
    }

    /// A call starts when it has been submitted and the one before has ended. That needs no common clock.
    fn collect(&mut self) {
        while let Some(milliseconds) = self.running.front().and_then(|lap| lap.end.milliseconds_since(&lap.start)) {
            let Lap { work, submitted, .. } = self.running.pop_front().expect("it has been timed");
            let start = self.ended.map_or(submitted, |ended| ended.max(submitted));
            let duration = Duration::from_secs_f32(milliseconds.max(0.0) / 1e3);
            self.ended = Some(start + duration);
            profile::record(work, start, duration, true);
        }
    }
}
