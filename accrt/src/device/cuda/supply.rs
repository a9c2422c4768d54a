//! Gets a kernel's machine code: from the program itself, from the disk cache, or from NVRTC, in that order.

use super::exit;
use crate::error::{Error, Result};
use crate::tools::profile::{self, Work};
use accrt_kernels::bundle::{Bundle, Format, SourceHash};
use accrt_kernels::cuda::{HEADERS, Source};
use accrt_toolkit::nvrtc::{self, Nvrtc};
use accrt_toolkit::{cache, driver};
use std::borrow::Cow;
use std::iter::once_with;
use std::sync::LazyLock;

/// A kernel that is compiled for this architecture or a later one waits for the writes of the kernel before it.
const OVERLAPS_LAUNCHES: u32 = 90;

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

/// Succeeds if there is some way to get kernels for a GPU. The program's own may be of a newer CUDA than the driver, so
/// one of each format is tried.
pub(super) fn check(architecture: u32, is_loadable: impl Fn(&[u8]) -> bool) -> Result<()> {
    let first = |format| EMBEDDED.images.iter().find(|image| image.format == format && image.runs_on(architecture));
    let mut samples = [Format::Native, Format::Ptx].into_iter().filter_map(first);
    if samples.any(|image| is_loadable(image.bytes)) { Ok(()) } else { compiler(architecture).map(drop) }
}

/// PTX for an older GPU does not wait, even once the driver has compiled it for this one.
pub(super) fn kernels_can_overlap(architecture: u32) -> bool {
    let mut usable = EMBEDDED.images.iter().filter(|image| image.runs_on(architecture));
    architecture >= OVERLAPS_LAUNCHES && usable.all(|image| image.architecture >= OVERLAPS_LAUNCHES)
}

pub(super) fn compiler(architecture: u32) -> Result<&'static Nvrtc> {
    let version = driver::version()?;
    nvrtc::get(Some(version), &[architecture]).map_err(|error| match error.into() {
        Error::Unavailable { cause, .. } if !EMBEDDED.images.is_empty() => Error::Unavailable {
            cause: format!(
                "this program lacks kernels for sm_{architecture} with {}, and {cause}",
                driver::release(version)
            ),
            mend: "install NVRTC, or run `cargo accrt build` with this GPU in `--arch` and \
                   no newer a CUDA than the driver's",
        },
        other => other,
    })
}

fn embedded(hash: &SourceHash, architecture: u32, format: Format) -> impl Iterator<Item = Cow<'static, [u8]>> {
    once_with(move || EMBEDDED.find(hash, architecture, format).map(Cow::Borrowed)).flatten()
}

/// What the program and then the cache have for this GPU: a cubin, or the outcome of tuning.
pub(super) fn stored(hash: &SourceHash, architecture: u32) -> impl Iterator<Item = Cow<'static, [u8]>> {
    embedded(hash, architecture, Format::Native)
        .chain(once_with(move || cache::read(hash, architecture).map(Cow::Owned)).flatten())
}

/// Hands images to `load` until one is accepted. A stored one may come from an NVRTC too new for this driver.
pub(super) fn load<T>(source: &Source, architecture: u32, load: impl Fn(&[u8]) -> Result<T>) -> Result<T> {
    let hash = hash(source);
    let mut images = stored(&hash, architecture).chain(embedded(&hash, architecture, Format::Ptx));
    if let Some(loaded) = images.find_map(|image| load(&image).ok()) {
        return Ok(loaded);
    }
    let (compiler, work) = (compiler(architecture)?, || Work::preparation(format!("compiling {}", source.entry)));
    let cubin = profile::timed(work, || exit::uninterrupted(|| compiler.compile(source, architecture)))?.cubin;
    cache::write(&hash, architecture, &cubin);
    load(&cubin)
}
