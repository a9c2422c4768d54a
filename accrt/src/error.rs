//! What can go wrong outside a loop's own code.

use std::fmt::Display;

/// A failure of the device or of a setting. Directives have no way to return one, so they panic with its message.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An environment variable has a value that means nothing.
    #[error("{name}={value:?} is not valid\nhelp: {expected}")]
    BadSetting {
        /// The variable.
        name: &'static str,
        /// Its value.
        value: String,
        /// What it accepts.
        expected: &'static str,
    },
    /// The device, or the compiler for it, is absent or cannot be used.
    #[error("{cause}\nhelp: {mend}")]
    Unavailable {
        /// What is missing.
        cause: String,
        /// What to do about it.
        mend: &'static str,
    },
    /// [`set_device`](crate::set_device) was called after another device had been used.
    #[error("the device is already chosen\nhelp: call `accrt::set_device` before the first directive")]
    DeviceAlreadyChosen,
    /// The device has no room for an array.
    #[error(
        "out of device memory: {wanted} needs {bytes} bytes\n{allocations}\
         help: drop arrays that are no longer needed, use fewer device-only ones, or set ACC_DEVICE_TYPE=host"
    )]
    OutOfMemory {
        /// The array.
        wanted: String,
        /// Its size on the device.
        bytes: usize,
        /// What is on the device already, a line for each array.
        allocations: String,
    },
    /// A loop's data does not fit on the device, even a slab at a time.
    #[error(
        "out of device memory: the loop at {location} cannot be cut into slabs that fit in {room} bytes\n{needs}\
         help: make its outermost loop the one with the longest stride, allow more with ACCRT_DEVICE_MEMORY, or give it \
         `if(false)` to run on the host"
    )]
    TooLarge {
        /// The loop.
        location: String,
        /// What the device could give it.
        room: usize,
        /// What its thinnest slab needs, a line for each array.
        needs: String,
    },
    /// A clause does not fit the mapping table.
    #[error("{problem}\n{table}help: {mend}")]
    Mapping {
        /// The clause and what is wrong with it.
        problem: String,
        /// The entries of the table, a line for each.
        table: String,
        /// What to do about it.
        mend: &'static str,
    },
    /// Something needs data that `exit data delete` has taken.
    #[error(
        "{reader} needs data that was discarded by `exit data delete` of {deleted}\n\
         help: write `copyout` there, or first overwrite the array in a loop or assign a new one"
    )]
    Discarded {
        /// The loop, or host code.
        reader: String,
        /// The array, and the place of the directive.
        deleted: String,
    },
    /// The file for a [timeline](crate::Profile::Trace) cannot be made.
    #[error("cannot write the profile to {}: {cause}", path.display())]
    Trace {
        /// The file.
        path: std::path::PathBuf,
        /// What the system said.
        cause: std::io::Error,
    },
    /// The driver or the kernel compiler reported a failure.
    #[error("{0}")]
    Device(String),
}

impl Error {
    /// Names the array or the kernel in a failure of the device.
    pub(crate) fn about(self, subject: impl Display) -> Error {
        match self {
            Error::Device(failure) => Error::Device(format!("{failure}\n  for {subject}")),
            other => other,
        }
    }

    /// For a clause, which is only a hint: loops stream what does not fit.
    pub(crate) fn unless_shortage(self) -> Result<()> {
        if let Error::OutOfMemory { .. } = self { Ok(()) } else { Err(self) }
    }
}

pub(crate) type Result<T> = std::result::Result<T, Error>;

pub(crate) trait OrPanic<T> {
    /// Like `unwrap`, with the error's own message.
    fn or_panic(self) -> T;
}

impl<T, E: Display> OrPanic<T> for std::result::Result<T, E> {
    #[track_caller]
    fn or_panic(self) -> T {
        match self {
            Ok(value) => value,
            Err(error) => panic!("{error}"),
        }
    }
}

/// Panics with `message`, or only prints it if the thread is unwinding, when a second panic would abort.
pub(crate) fn raise(message: impl Display) {
    if std::thread::panicking() {
        eprintln!("accrt: while unwinding: {message}");
    } else {
        panic!("{message}");
    }
}
