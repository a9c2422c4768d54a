//! `enter data`, `exit data` and `declare`, whose lifetimes no guard watches over, and which so take only an `Array`.

use super::Resident;
use super::clause::Request;
use super::lifetimes::Claim;
use super::variable::{ArrayVariable, Storage, row_bytes};
use super::zeros::check_zero;
use crate::capture::Capture;
use crate::error::OrPanic;
use std::ops::Range;

/// Lets a clause that takes only an `Array` say so.
pub fn only_array<V: ArrayVariable + ?Sized>(_variable: &V) {}

/// The array, its section in bytes, and the size of a row. `None` for an empty section, which has no count.
#[track_caller]
fn locate<'a, V: ArrayVariable + ?Sized>(
    variable: &'a V,
    request: &Request,
) -> Option<(&'a Resident, Range<usize>, usize)> {
    let (Storage::Resident(resident), shape) = variable.storage() else { unreachable!("an `Array` is resident") };
    let row_bytes = row_bytes::<V>(shape);
    let section = request.section(shape[0], row_bytes).unwrap_or(resident.bytes());
    (!section.is_empty()).then_some((resident, section, row_bytes))
}

#[track_caller]
pub fn enter_data<V: ArrayVariable<Element: Capture> + ?Sized>(variable: &V, request: Request) {
    if let Some((resident, section, row_bytes)) = locate(variable, &request) {
        resident.enter(&check_zero::<V::Element>(request), section, row_bytes).or_panic();
    }
}

#[track_caller]
pub fn exit_data<V: ArrayVariable + ?Sized>(variable: &V, request: Request, finalize: bool) {
    if let Some((resident, section, row_bytes)) = locate(variable, &request) {
        resident.exit(&request, finalize, section, row_bytes).or_panic();
    }
}

/// The clause is in force for as long as the result lives.
#[track_caller]
pub fn declare<V: ArrayVariable<Element: Capture> + ?Sized>(variable: &V, request: Request) -> Option<Claim> {
    let (resident, section, _) = locate(variable, &request)?;
    resident.open(&check_zero::<V::Element>(request), section).or_panic()
}
