//! Reads an environment variable.

use crate::error::{Error, Result};

/// An unset or empty variable gives `None`. Letter case and surrounding spaces do not matter.
pub(crate) fn setting<T>(
    name: &'static str,
    expected: &'static str,
    parse: impl Fn(&str) -> Option<T>,
) -> Result<Option<T>> {
    let value = std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
    match value.trim().to_lowercase().as_str() {
        "" => Ok(None),
        text => parse(text).map(Some).ok_or(Error::BadSetting { name, value, expected }),
    }
}
