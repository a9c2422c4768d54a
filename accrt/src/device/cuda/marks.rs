//! Events in the stream, which let transfers and the host wait for only part of its work.

use super::Cuda;
use super::event::Event;
use crate::device::Moment;
use crate::error::Result;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

/// Beyond these, a later mark stands in for the earliest.
const MAX_MARKS: usize = 256;

/// A moment is the number of the next mark, counted from one. The methods need the context to be current.
#[derive(Default)]
pub(super) struct Marks {
    count: AtomicU64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    passed: Moment,
    ahead: VecDeque<(Moment, Arc<Event>)>,
}

impl Marks {
    #[inline]
    pub fn now(&self) -> Moment {
        Moment(self.count.load(SeqCst) + 1)
    }

    /// Flushes, and ends the present moment.
    pub fn set(&self, cuda: &'static Cuda) -> Result<()> {
        let (mut state, event) = (self.state.lock(), Event::untimed()?);
        let moment = Moment(self.count.fetch_add(1, SeqCst) + 1);
        cuda.scheduler.flush(cuda).and_then(|()| event.record(cuda.stream))?;
        if state.ahead.len() == MAX_MARKS {
            state.ahead.pop_front();
        }
        state.ahead.push_back((moment, Arc::new(event)));
        Ok(())
    }

    /// What marks a moment that has ended, unless the stream has passed it.
    pub fn find(&self, moment: Moment) -> Option<Arc<Event>> {
        let state = &mut *self.state.lock();
        while let Some((passed, _)) = state.ahead.pop_front_if(|(_, event)| event.is_passed()) {
            state.passed = passed;
        }
        let (_, event) = state.ahead.iter().find(|(marked, _)| *marked >= moment && moment > state.passed)?;
        Some(event.clone())
    }
}
