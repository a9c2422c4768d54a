//! Numbers the places where a kernel can panic. `faults.cuh` is the other half.

use super::code::Code;
use crate::ir::Location;
use crate::message::{MAX_VALUES, Message};
use crate::{Bits, Type};

/// A place where a kernel can panic.
#[derive(Debug)]
pub struct FaultSite {
    pub location: Location,
    message: Message,
    types: Vec<Type>,
}

impl FaultSite {
    pub fn message(&self, values: [Bits; MAX_VALUES]) -> String {
        self.message.format(|at, style| style.format(self.types[at], values[at]))
    }
}

#[derive(Default)]
pub(super) struct Faults {
    pub sites: Vec<FaultSite>,
}

impl Faults {
    /// A call that records a new site's fault, and gives `false`.
    pub fn raise(&mut self, location: Location, message: Message, values: &[(Type, Code)]) -> String {
        self.sites.push(FaultSite { location, message, types: values.iter().map(|(ty, _)| *ty).collect() });
        let values: String = values.iter().map(|(_, code)| format!(", {}", code.bare())).collect();
        format!("fault.raise({}{values})", self.sites.len())
    }
}
