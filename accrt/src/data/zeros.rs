//! Decides whether the `zero` modifier can apply to a type of element.

use super::advice;
use super::clause::Request;
use crate::capture::Capture;
use accrt_kernels::layout::Layout;

/// Whether every byte belongs to a number, and so may be compared with zero.
fn is_dense(layout: &Layout) -> bool {
    match layout {
        Layout::Scalar(_) => true,
        Layout::Array(element, _) => is_dense(element),
        Layout::Record(record) => {
            let members = || record.members.iter().map(|member| &member.layout);
            members().all(is_dense) && members().map(Layout::bytes).sum::<usize>() == record.bytes
        }
        _ => false,
    }
}

/// Takes `zero` from a clause whose elements have padding, tags or pointers.
#[inline]
pub(super) fn check_zero<Element: Capture>(request: Request<'_>) -> Request<'_> {
    if request.zero && !is_dense(&Element::layout()) {
        advice::zero_has_no_effect(request.label);
        return Request { zero: false, ..request };
    }
    request
}
