//! What a machine has for running [accrt](https://docs.rs/accrt)'s kernels, for the runtime and `cargo accrt` alike.
//! Not a stable interface.
#![warn(clippy::undocumented_unsafe_blocks)]

pub mod cache;
pub mod driver;
pub mod nvrtc;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{cause}\nhelp: {mend}")]
    Unavailable { cause: String, mend: &'static str },
    #[error("{0}")]
    Failed(String),
}

pub type Result<T> = std::result::Result<T, Error>;

pub fn unavailable(cause: impl Into<String>, mend: &'static str) -> Error {
    Error::Unavailable { cause: cause.into(), mend }
}
