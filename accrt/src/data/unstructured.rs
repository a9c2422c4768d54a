//! `enter data`, `exit data` and `declare`, whose lifetimes no guard watches over, and which so take only an `Array`.

use super::Resident;
use super::clause::{Part, Request};
use super::lifetimes::Claim;
use super::variable::{ArrayVariable, Storage, row_bytes};
use super::zeros::check_zero;
use crate::capture::Capture;
use crate::error::OrPanic;

/// Lets a clause that takes only an `Array` say so.
pub fn only_array<V: ArrayVariable + ?Sized>(_variable: &V) {}

/// The array, its section, and the size of a row. `None` for an empty section, which has no count.
#[track_caller]
fn locate<'a, V: ArrayVariable<Element: Capture> + ?Sized>(
    variable: &'a V,
    request: &Request,
) -> Option<(&'a Resident, Part, usize)> {
    let (Storage::Resident(resident), shape) = variable.storage() else { unreachable!("an `Array` is resident") };
    let section = request.part::<V>(shape);
    (!section.rows.is_empty()).then_some((resident, section, row_bytes::<V>(shape)))
}

#[track_caller]
pub fn enter_data<V: ArrayVariable<Element: Capture> + ?Sized>(variable: &V, request: Request) {
    if let Some((resident, section, row_bytes)) = locate(variable, &request) {
        resident.enter(&check_zero::<V::Element>(request), section, row_bytes).or_panic();
    }
}

#[track_caller]
pub fn exit_data<V: ArrayVariable<Element: Capture> + ?Sized>(variable: &V, request: Request, finalize: bool) {
    if let Some((resident, section, row_bytes)) = locate(variable, &request) {
        resident.exit(&request, finalize, section.rows, row_bytes).or_panic();
    }
}

/// The clause is in force for as long as the result lives.
#[track_caller]
pub fn declare<V: ArrayVariable<Element: Capture> + ?Sized>(variable: &V, request: Request) -> Option<Claim> {
    let (resident, section, _) = locate(variable, &request)?;
    resident.open(&check_zero::<V::Element>(request), section).or_panic()
}
