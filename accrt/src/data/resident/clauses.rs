//! What directives do to an `Array`.

use super::{NOTHING, Resident};
use crate::data::clause::{Clause, Part, Request};
use crate::data::lifetimes::{Claim, Exit, Lifetimes};
use crate::data::presence::Presence;
use crate::data::{LoopUse, advice};
use crate::device;
use crate::error::{Error, Result};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

impl Resident {
    fn lifetimes(&self) -> &Arc<Mutex<Lifetimes>> {
        self.lifetimes.get_or_init(Arc::default)
    }

    /// The mirror's lock, where it is needed too, is taken first.
    fn change_lifetimes<T>(&self, change: impl FnOnce(&mut Lifetimes) -> T) -> T {
        let (_mirror, mut lifetimes) = (self.mirror.lock(), self.lifetimes().lock());
        let outcome = change(&mut lifetimes);
        self.is_tracked.store(lifetimes.is_tracked(), Ordering::Relaxed);
        if lifetimes.is_watched() {
            self.access.store(NOTHING, Ordering::Release);
        }
        outcome
    }

    /// Whether loops must be put to [`Self::admit`] and [`Self::record`].
    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.is_tracked.load(Ordering::Relaxed)
    }

    /// Whether host code must be put to [`Self::note_host_use`].
    pub(super) fn is_watched(&self) -> bool {
        self.is_tracked() && self.lifetimes().lock().is_watched()
    }

    /// Without its directives the program would have all of the array on the host, so using any of it saves it all.
    pub(super) fn note_host_use(&self, part: &Range<usize>) -> Result<()> {
        if !self.is_tracked() {
            return Ok(());
        }
        self.change_lifetimes(|lifetimes| {
            lifetimes.mark_seen(&self.bytes());
            lifetimes.refuse_discarded(part, || "host code".to_string())
        })
    }

    pub(in crate::data) fn admit(&self, used: &LoopUse) -> Result<()> {
        self.lifetimes().lock().admit(used)
    }

    /// It is admitted once more, as another thread may have deleted its data in the meantime.
    pub(in crate::data) fn record(&self, used: &LoopUse) -> Result<()> {
        self.change_lifetimes(|lifetimes| lifetimes.admit(used).map(|()| lifetimes.record(used)))
    }

    pub(in crate::data) fn presence(&self, range: &Range<usize>) -> Presence {
        self.lifetimes().lock().presence(range)
    }

    /// Opens a structured clause. `None` if it is to do nothing, as the section is absent.
    #[track_caller]
    pub(in crate::data) fn open(&self, request: &Request, part: Part) -> Result<Option<Claim>> {
        let section = part.rows.clone();
        if request.if_present && self.presence(&section) == Presence::Absent {
            return Ok(None);
        }
        match request.clause {
            Clause::Deviceptr if !self.device_only => {
                return Err(Error::Mapping {
                    problem: format!("{} is in `deviceptr`, but has host memory", request.label),
                    table: String::new(),
                    mend: "make it with `Array::from_device_ptr` or `Array::device_only`, or write `present`",
                });
            }
            Clause::UpdateHost if self.device_only => self.refuse_host_access(),
            Clause::UpdateHost => self.copy_out(request, &section, false)?,
            _ => self.fill(request, &part)?,
        }
        Ok(Some(Claim::new(self.lifetimes(), section, request.label, request.always)))
    }

    /// `enter data`, of a section that is not empty.
    pub(in crate::data) fn enter(&self, request: &Request, part: Part, row_bytes: usize) -> Result<()> {
        // First, so that a failure leaves the counts as they were.
        self.fill(request, &part)?;
        self.change_lifetimes(|lifetimes| lifetimes.enter(request.clause, &part.rows, request.label, row_bytes))
    }

    /// `exit data`, likewise. The device memory is freed, unless it has the only copy of something.
    pub(in crate::data) fn exit(
        &self,
        request: &Request,
        finalize: bool,
        section: Range<usize>,
        row_bytes: usize,
    ) -> Result<()> {
        let Request { clause, label, always, .. } = *request;
        let exit = self.change_lifetimes(|lifetimes| lifetimes.exit((clause, finalize), &section, label, row_bytes))?;
        if clause == Clause::Copyout && (always || exit.is_some()) {
            let frees = exit.as_ref().is_some_and(|exit| exit.is_unmapped) && self.owns_device_memory();
            self.copy_out(request, &section, frees)?;
        }
        if let Some(Exit { discarded, is_unmapped }) = exit {
            let mut mirror = self.mirror.lock();
            discarded.iter().for_each(|part| mirror.discard(part));
            if is_unmapped && !mirror.is_ahead() && self.owns_device_memory() {
                mirror.release();
            }
            (!mirror.is_ahead() || !request.is_async).then(|| mirror.take_suspect().inspect(|queue| queue.settle()));
        }
        Ok(())
    }

    /// Gives the device what the clause wants on entry.
    fn fill(&self, request: &Request, part: &Part) -> Result<()> {
        let section = part.rows.clone();
        if let Some((device, demand)) = device::accelerator().zip(request.demand(part)) {
            let outcome = self.stage(device, demand, true, request.label).map(drop);
            if self.device_only { outcome } else { outcome.or_else(Error::unless_shortage) }?;
        }
        if request.zero && !section.is_empty() {
            let (mut mirror, host) = (self.watched_mirror(), self.host.load(Ordering::Relaxed));
            // SAFETY: the host side is null or this array's own.
            if !unsafe { mirror.make_zeros(host, section, request.label)? } {
                advice::zero_has_no_effect(request.label);
            }
        }
        Ok(())
    }

    /// `frees` says that the device's copy is wanted no more.
    fn copy_out(&self, request: &Request, section: &Range<usize>, frees: bool) -> Result<()> {
        if !self.device_only {
            let mut mirror = self.mirror.lock();
            if request.is_async && self.owns_device_memory() {
                let (host, last) = (self.host_side(&mirror), frees && !mirror.is_ahead_beyond(section));
                // SAFETY: as in `download`, and the array's next use or its drop lands the flight.
                unsafe { mirror.start_download(host, section.clone(), last)? };
            } else {
                self.download(&mut mirror, section)?;
            }
        }
        self.change_lifetimes(|lifetimes| lifetimes.mark_seen(section));
        Ok(())
    }
}
