//! Gets a kernel's machine code: from the program itself, from the disk cache, or from NVRTC, in that order.

use super::nvrtc::{self, Nvrtc};
use super::{cache, driver_version, unavailable};
use crate::error::{Error, Result};
use accrt_kernels::bundle::{Bundle, SourceHash};
use accrt_kernels::cuda::{HEADERS, Source};
use std::sync::LazyLock;

/// Empty unless `cargo accrt build` made the program.
static EMBEDDED: LazyLock<Bundle> =
    LazyLock::new(|| Bundle::from_bytes(include_bytes!(concat!(env!("OUT_DIR"), "/bundle"))).unwrap_or_default());

pub(super) fn hash(source: &Source) -> SourceHash {
    let mut hasher = blake3::Hasher::new();
    for text in HEADERS.map(|(_, text)| text).into_iter().chain(source.options()).chain([source.text.as_str()]) {
        hasher.update(text.as_bytes()).update(&[0]);
    }
    hasher.finalize().into()
}

/// Succeeds if there is some way to get kernels for a GPU.
pub(super) fn check(architecture: u32) -> Result<()> {
    match EMBEDDED.images.first() {
        Some(image) if EMBEDDED.find(&image.source, architecture).is_some() => Ok(()),
        _ => compiler(architecture).map(drop),
    }
}

fn compiler(architecture: u32) -> Result<&'static Nvrtc> {
    nvrtc::get(Some(driver_version()?)).map_err(|error| match error {
        Error::Unavailable { cause, .. } if !EMBEDDED.images.is_empty() => unavailable(
            format!("this program has no kernels for sm_{architecture}, and {cause}"),
            "add this GPU to the `--arch` of `cargo accrt build`, or install NVRTC",
        ),
        other => other,
    })
}

/// Hands cubins to `load` until one is accepted. A stored one may come from an NVRTC too new for this driver.
pub(super) fn load<T>(source: &Source, architecture: u32, load: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let hash = hash(source);
    // The driver reads a cubin's ELF headers in place, so it gets an aligned copy.
    let embedded = std::iter::once_with(|| EMBEDDED.find(&hash, architecture).map(<[u8]>::to_vec));
    let cached = std::iter::once_with(|| cache::read(&hash, architecture));
    if let Some(loaded) = embedded.chain(cached).flatten().find_map(|cubin| load(&cubin).ok()) {
        return Ok(loaded);
    }
    let cubin = compiler(architecture)?.compile(source, architecture)?;
    cache::write(&hash, architecture, &cubin);
    load(&cubin)
}
