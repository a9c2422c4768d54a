//! The first pass of `cargo accrt build`: the program, instead of running, compiles every kernel that it contains.
//!
//! Each instance of a loop leaves a pointer to its description in a section of the executable, so generic instances
//! are found, and so are loops that no run would reach.

use super::{nvrtc, supply};
use crate::launch::Describe;
use accrt_kernels::bundle::{Bundle, Image};
use accrt_kernels::cuda::{Chooser, HEADERS, Source};
use rayon::prelude::*;
use std::collections::BTreeMap;
use std::error::Error;
use std::path::Path;
use std::{env, fs, process};

macro_rules! list_kernel {
    ($describe:expr) => {
        // SAFETY: it emits data and no instructions.
        unsafe {
            std::arch::asm!(
                ".pushsection accrt_kernels, \"awR\", %progbits",
                ".balign 8",
                ".quad {}",
                ".popsection",
                sym $describe,
                options(nomem, nostack, preserves_flags),
            )
        }
    };
}
pub(crate) use list_kernel;

// A null entry, so that the section exists in a program with no loops.
std::arch::global_asm!(".pushsection accrt_kernels, \"awR\", %progbits", ".balign 8", ".quad 0", ".popsection");

unsafe extern "C" {
    static __start_accrt_kernels: [usize; 0];
    static __stop_accrt_kernels: [usize; 0];
}

#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = compile_and_exit;

extern "C" fn compile_and_exit() {
    // Build scripts that use accrt are compiled in this mode too, and must run as usual.
    let (Some(folder), Ok(architectures)) = (env::var_os("ACCRT_LIST_INTO"), env::var("ACCRT_LIST_FOR")) else {
        return;
    };
    let outcome = add_to_bundle(Path::new(&folder), &architectures);
    process::exit(outcome.inspect_err(|error| eprintln!("error: {error}")).is_err().into());
}

fn listed() -> &'static [Option<Describe>] {
    let (start, stop) = (&raw const __start_accrt_kernels, &raw const __stop_accrt_kernels);
    // SAFETY: the linker puts these symbols at the ends of the section, which holds only such pointers.
    unsafe { std::slice::from_raw_parts(start.cast(), (stop.addr() - start.addr()) / size_of::<Describe>()) }
}

/// Other executables of the same build may have started the bundle.
fn add_to_bundle(folder: &Path, architectures: &str) -> Result<(), Box<dyn Error>> {
    let architectures: Vec<u32> = architectures.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let earlier = fs::read(folder.join("bundle")).unwrap_or_default();
    let mut bundle = Bundle::from_bytes(&earlier).unwrap_or_default();

    let kernels = listed().iter().flatten().filter_map(|describe| {
        // Such a loop panics if it is ever reached, on any device.
        let outcome = std::panic::catch_unwind(describe).ok()?;
        outcome.inspect_err(|refusal| eprintln!("warning: {refusal}")).ok().map(|description| description.kernel)
    });
    let sources =
        kernels.flat_map(|kernel| Chooser::new(&kernel).variants().map(move |variant| Source::emit(&kernel, variant)));
    let mut sources: BTreeMap<_, _> = sources.map(|source| (supply::hash(&source), source)).collect();
    sources.retain(|hash, _| bundle.images.iter().all(|image| image.source != *hash));
    for (hash, source) in &sources {
        fs::write(
            folder.join(format!("{}-{:.8}.cu", source.entry, blake3::Hash::from_bytes(*hash).to_hex())),
            &source.text,
        )?;
    }
    for (name, text) in HEADERS {
        fs::write(folder.join(name), text)?;
    }

    let jobs: Vec<_> =
        sources.keys().flat_map(|hash| architectures.iter().map(move |target| (*hash, *target))).collect();
    let compile = |(hash, architecture): &_| nvrtc::get(None)?.compile(&sources[hash], *architecture);
    let cubins: Vec<_> = jobs.par_iter().map(compile).collect::<Result<_, _>>()?;
    let images =
        jobs.into_iter().zip(&cubins).map(|((source, architecture), cubin)| Image { source, architecture, cubin });
    bundle.images.extend(images);
    Ok(fs::write(folder.join("bundle"), bundle.to_bytes())?)
}
