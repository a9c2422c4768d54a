//! What shows a program's doings and finds its faults. Each is off unless the environment or code turns it on.

pub(crate) mod info;
pub(crate) mod profile;
mod table;
mod timeline;

pub use profile::{Profile, set_profile};

use crate::error::Result;
use crate::settings::{setting, subset, switch};
use accrt_kernels::Type;
use accrt_kernels::trap::Traps;
use parking_lot::RwLock;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

/// A bit for each tool, so that a launch with none of them on reads one byte.
static ON: AtomicU8 = AtomicU8::new(0);

pub(crate) static INFO: Tool<()> = Tool::new(0);
pub(crate) static PROFILE: Tool<()> = Tool::new(1);
pub(crate) static COMPARE: Tool<Compare> = Tool::new(2);
pub(crate) static TRAP: Tool<Traps> = Tool::new(3);

pub(crate) struct Tool<T> {
    bit: u8,
    /// `None` until it has been turned on or off.
    choice: RwLock<Option<Option<T>>>,
}

impl<T: Copy> Tool<T> {
    const fn new(position: u8) -> Tool<T> {
        Tool { bit: 1 << position, choice: RwLock::new(None) }
    }

    #[inline]
    pub fn is_on(&self) -> bool {
        ON.load(Relaxed) & self.bit != 0
    }

    /// `None` if it is off.
    pub fn get(&self) -> Option<T> {
        self.choice.read().flatten()
    }

    fn put(&self, place: &mut Option<Option<T>>, choice: Option<T>) {
        *place = Some(choice);
        if choice.is_some() {
            ON.fetch_or(self.bit, Relaxed)
        } else {
            ON.fetch_and(!self.bit, Relaxed)
        };
    }

    fn set(&self, choice: Option<T>) {
        crate::device::flush();
        self.put(&mut self.choice.write(), choice);
    }

    fn unless_set(&self, read: impl FnOnce() -> Result<Option<T>>) -> Result<()> {
        let mut place = self.choice.write();
        if place.is_none() { read().map(|choice| self.put(&mut place, choice)) } else { Ok(()) }
    }
}

#[inline]
pub(crate) fn any_on() -> bool {
    ON.load(Relaxed) != 0
}

/// A bad value is an error on every device, so that a laptop finds it.
pub(crate) fn read_settings() -> Result<()> {
    INFO.unless_set(|| Ok(setting("ACCRT_INFO", "use `1` or `0`", switch)?.filter(|is_on| *is_on).map(drop)))?;
    COMPARE.unless_set(|| {
        let expected = "use `1`, `0`, or a relative tolerance such as `1e-12`";
        Ok(setting("ACCRT_COMPARE", expected, Compare::parse)?.and_then(Compare::if_on))
    })?;
    TRAP.unless_set(|| {
        let parse = |text: &str| subset(text, &[Trap::Nan, Trap::Infinity], Trap::named);
        Ok(setting("ACCRT_TRAP", "use `nan`, `inf`, `nan,inf` or `0`", parse)?.and_then(|traps| Trap::all_of(&traps)))
    })?;
    PROFILE.unless_set(profile::read_setting)
}

/// Makes accrt say on stderr what it does with each loop, from now on, in place of `ACCRT_INFO`.
pub fn set_info(is_on: bool) {
    INFO.set(is_on.then_some(()));
}

/// Whether each loop on a device is run on the host as well, and panics at the first difference.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Compare {
    /// The default.
    Off,
    /// Floats must agree in half of their digits, and all else exactly.
    On,
    /// Floats may differ by this fraction of their size. The manual says how that is judged.
    Within(f64),
}

impl Compare {
    fn parse(text: &str) -> Option<Compare> {
        let within = || text.parse().ok().filter(|tolerance| (0.0..1.0).contains(tolerance)).map(Compare::Within);
        switch(text).map(|is_on| if is_on { Compare::On } else { Compare::Off }).or_else(within)
    }

    fn if_on(self) -> Option<Compare> {
        (self != Compare::Off).then_some(self)
    }

    pub(crate) fn tolerance(self, float: Type) -> f64 {
        match self {
            Compare::Within(tolerance) => tolerance,
            _ if float == Type::F32 => f32::EPSILON.sqrt().into(),
            _ => f64::EPSILON.sqrt(),
        }
    }
}

/// Chooses from now on, in place of `ACCRT_COMPARE`.
pub fn set_compare(compare: Compare) {
    COMPARE.set(compare.if_on());
}

/// A kind of value that a loop must not store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Trap {
    /// Not a number.
    Nan,
    /// Of either sign.
    Infinity,
}

impl Trap {
    fn named(name: &str) -> Option<Trap> {
        match name {
            "nan" => Some(Trap::Nan),
            "inf" | "infinity" => Some(Trap::Infinity),
            _ => None,
        }
    }

    fn all_of(traps: &[Trap]) -> Option<Traps> {
        let (nan, infinity) = (traps.contains(&Trap::Nan), traps.contains(&Trap::Infinity));
        (nan || infinity).then_some(Traps { nan, infinity })
    }
}

/// Makes a loop panic at its first store of such a value, from now on, in place of `ACCRT_TRAP`.
pub fn set_trap(traps: &[Trap]) {
    TRAP.set(Trap::all_of(traps));
}
