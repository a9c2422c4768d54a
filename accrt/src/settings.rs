//! Reads an environment variable.

use crate::error::{Error, Result};

/// An unset or empty variable gives `None`. Letter case and surrounding spaces do not matter.
pub(crate) fn setting<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    setting_as_typed(name, expected, |text| parse(&text.to_lowercase()))
}

/// For one in which letter case may matter.
pub(crate) fn setting_as_typed<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or(Error::BadSetting { name, value, expected }),
    }
}

/// On or off.
pub(crate) fn switch(text: &str) -> Option<bool> {
    match text {
        "0" | "none" | "off" | "no" | "false" => Some(false),
        "1" | "all" | "on" | "yes" | "true" => Some(true),
        _ => None,
    }
}

/// All of `known`, none, or those that `text` lists, with commas or spaces between.
pub(crate) fn subset<T: Copy>(text: &str, known: &[T], named: impl Fn(&str) -> Option<T>) -> Option<Vec<T>> {
    let names = text.split([',', ' ']).filter(|name| !name.is_empty());
    let listed = || names.map(named).collect::<Option<Vec<_>>>().filter(|list| !list.is_empty());
    switch(text).map(|is_on| if is_on { known.to_vec() } else { Vec::new() }).or_else(listed)
}
