//! Adds a launch to its thread's [backlog](crate::backlog).

use super::{Execution, Permit};
use crate::backlog::{Backlog, Lent};
use crate::data::{Homes, eviction};
use crate::device::{Ticket, Underway};
use crate::error::Result;
use crate::queue::Queue;
use crate::underway;
use std::cell::RefCell;
use std::sync::Arc;

thread_local! {
    /// With the device memory that it could have when it began.
    static OPEN: RefCell<Option<(Arc<Backlog>, usize)>> = const { RefCell::new(None) };
}

fn open() -> Option<(Arc<Backlog>, usize)> {
    OPEN.try_with(|open| open.borrow().clone()).ok()?.filter(|(backlog, _)| !backlog.has_run())
}

impl Execution<'_, '_> {
    /// For a launch of any size. It would otherwise make the backlog run, if they share an array.
    #[cold]
    pub(super) fn joins_backlog(&self, queue: &Arc<Queue>, permit: &Permit, homes: &Homes) -> Result<bool> {
        let Some((backlog, room)) = open() else {
            queue.set_has_backlog(false);
            return Ok(false);
        };
        let (ticket, mut operands) = (backlog.clone() as Ticket, self.gathered.operands.iter().enumerate());
        if !operands.any(|(at, operand)| operand.is_lent_to(homes.get(at), &ticket)) {
            return Ok(false);
        }
        match self.is_deferrable(queue, permit, homes)? {
            true => self.defer(&backlog, room, permit, homes),
            // Now, before this launch holds any of the memory that it needs.
            false => backlog.wait().map(|()| false),
        }
    }

    /// For a launch whose data does not fit.
    pub(super) fn starts_backlog(&self, queue: &Arc<Queue>, permit: &Permit) -> Result<bool> {
        let mut homes = Homes::default();
        homes.find(&self.gathered.operands, self.guards);
        if !self.is_deferrable(queue, permit, &homes)? {
            return Ok(false);
        }
        if open().map_or(Ok(false), |(backlog, room)| self.defer(&backlog, room, permit, &homes))? {
            return Ok(true);
        }
        let (backlog, room) = (Arc::new(Backlog::new(queue)), eviction::room(queue.device)?);
        underway::add(&(backlog.clone() as Ticket), false);
        _ = OPEN.try_with(|open| open.replace(Some((backlog.clone(), room))));
        queue.set_has_backlog(true);
        self.defer(&backlog, room, permit, &homes)
    }

    fn is_deferrable(&self, queue: &Queue, permit: &Permit, homes: &Homes) -> Result<bool> {
        let mut operands = self.gathered.operands.iter().zip(&self.instance.shared).enumerate();
        Ok(self.can_be_cut_freely(permit)
            && operands.all(|(at, (operand, shared))| operand.can_be_lent(homes.get(at), shared.is_written))
            && queue.can_defer(&self.launch(permit.clone(), &[]))?)
    }

    /// If the launch cannot be part of the backlog, that is run.
    fn defer(&self, backlog: &Arc<Backlog>, room: usize, permit: &Permit, homes: &Homes) -> Result<bool> {
        let (ticket, mut arrays) = (backlog.clone() as Ticket, Vec::new());
        for (at, (operand, shared)) in self.gathered.operands.iter().zip(&self.instance.shared).enumerate() {
            let start = operand.lend_to(homes.get(at), &ticket, shared.is_written)?;
            arrays.push(Lent { start, bytes: operand.bytes(), label: self.label(shared.id) });
        }
        // SAFETY: they have just been lent.
        let is_added = unsafe { backlog.add(self.launch(permit.clone(), &[]), &arrays, room) };
        if is_added { Ok(true) } else { backlog.wait().map(|()| false) }
    }
}
