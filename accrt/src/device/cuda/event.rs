//! A point in the stream, for timing it and for waiting on part of it.

use super::{Cuda, During};
use crate::error::Result;
use cudarc::driver::{result, sys};

pub(super) struct Event(pub sys::CUevent);

// SAFETY: the driver's handles may be used from any thread.
unsafe impl Send for Event {}
// SAFETY: as above.
unsafe impl Sync for Event {}

/// Each of these needs the context to be current.
impl Event {
    /// After all that the stream has been given.
    pub fn now(cuda: &Cuda) -> Result<Event> {
        let event = Event(result::event::create(sys::CUevent_flags::CU_EVENT_DEFAULT).during("timing a loop")?);
        event.record(cuda.stream).map(|()| event)
    }

    /// It counts as passed until it is recorded.
    pub fn untimed() -> Result<Event> {
        result::event::create(sys::CUevent_flags::CU_EVENT_DISABLE_TIMING).during("marking queued work").map(Event)
    }

    pub fn record(&self, stream: sys::CUstream) -> Result<()> {
        // SAFETY: the event is live, and no stream that takes one is ever destroyed.
        unsafe { result::event::record(self.0, stream) }.during("marking queued work")
    }

    /// Also after a failure, which whatever comes next will meet.
    pub fn is_passed(&self) -> bool {
        // SAFETY: the event is live.
        unsafe { sys::cuEventQuery(self.0) != sys::CUresult::CUDA_ERROR_NOT_READY }
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { result::event::synchronize(self.0) }.during("running queued work")
    }

    /// `None` until the stream has passed both.
    pub fn milliseconds_since(&self, start: &Event) -> Option<f32> {
        // SAFETY: both are live.
        unsafe { result::event::elapsed(start.0, self.0) }.ok()
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the driver keeps an event until the stream has passed it.
        let _ = unsafe { result::event::destroy(self.0) };
    }
}
