//! Takes mapped variables through a marked call, so that they stay on the device.

use super::table::{self, EntryRef, Memory};
use super::{Label, Mapped};
use accrt_kernels::layout::Layout;

/// The callers' entries for the arguments of one call. A bit of `KEPT` is set for each parameter that takes one over.
pub struct Handover<const KEPT: u64>(Vec<(usize, EntryRef, Option<Layout>)>);

impl<const KEPT: u64> Handover<KEPT> {
    /// For a call that is not marked.
    pub fn none() -> Self {
        Handover(Vec::new())
    }

    /// Hands over what the callee can keep on the device, and lends it the rest.
    ///
    /// # Safety
    ///
    /// The argument at each position is that guard's variable, or a section of it, borrowed mutably if the parameter
    /// is. It has not been borrowed yet.
    pub unsafe fn new(arguments: &[(usize, &Mapped)], line: u32) -> Self {
        let hand_over = |&(at, guard): &(usize, &Mapped)| {
            let is_kept = KEPT.checked_shr(at as u32).is_some_and(|bits| bits & 1 == 1);
            match guard.entry().filter(|entry| is_kept && entry.borrow_mut().hand_over(line)) {
                Some(entry) => Some((at, entry.clone(), guard.layout().cloned())),
                None => {
                    guard.lend(line);
                    None
                }
            }
        };
        Handover(arguments.iter().filter_map(hand_over).collect())
    }

    /// The callee's guard for its parameter at `at`.
    ///
    /// # Safety
    ///
    /// As for [`Mapped::enter`], and nothing has used the parameter yet.
    #[inline]
    pub unsafe fn adopt<T>(&self, at: usize, parameter: &mut [T], label: Label) -> Mapped {
        let Some((_, caller, layout)) = self.0.iter().find(|(position, ..)| *position == at) else {
            return Mapped::default();
        };
        let memory = Memory::dense(parameter.as_mut_ptr().cast(), size_of_val(parameter));
        Mapped::holding(table::adopt(caller, memory, label), layout.clone())
    }
}

/// Panics unless `function` is the one that the companion `Callee` belongs to, and not another that hides its name.
#[track_caller]
pub fn check_callee<Callee, F>(_function: &F) {
    let (called, callee) = (std::any::type_name::<F>(), std::any::type_name::<Callee>());
    assert!(
        called.strip_prefix(callee).is_some_and(|rest| rest.is_empty() || rest.starts_with('<')),
        "the marked call is to `{called}`, which only shares its name with `{callee}`\n\
         help: put `#[accrt::offload(callee)]` on it, or remove `#[acc(call)]`"
    );
}
