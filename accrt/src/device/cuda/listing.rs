//! For `cargo accrt`: the program, instead of running, compiles or explains every kernel that it contains.
//!
//! Each instance of a loop leaves a pointer to its description in a section of the executable, so generic instances
//! are found, and so are loops that no run would reach.

mod explain;
mod precompile;

use crate::launch::Describe;
use accrt_kernels::{TracedKernel, collapsing};
use std::path::Path;
use std::{env, iter, process};

type Outcome = Result<(), Box<dyn std::error::Error>>;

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

// SAFETY: the linker defines both, and nothing is read through them.
unsafe extern "C" {
    static __start_accrt_kernels: [usize; 0];
    static __stop_accrt_kernels: [usize; 0];
}

// SAFETY: the loader calls each entry of this section as such a function.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = work_and_exit;

extern "C" fn work_and_exit() {
    let outcome = match (env::var_os("ACCRT_LIST_INTO"), env::var("ACCRT_LIST_FOR"), env::var("ACCRT_LIST_EXPLAINING"))
    {
        (Some(folder), Ok(architectures), _) => precompile::add_to_bundle(Path::new(&folder), &architectures),
        (.., Ok(wanted)) => explain::print(&wanted),
        // Build scripts that use accrt are compiled in this mode too, and must run as usual.
        _ => return,
    };
    process::exit(outcome.inspect_err(|error| eprintln!("error: {error}")).is_err().into());
}

fn listed() -> &'static [Option<Describe>] {
    let (start, stop) = (&raw const __start_accrt_kernels, &raw const __stop_accrt_kernels);
    // SAFETY: the linker puts these symbols at the ends of the section, which holds only such pointers.
    unsafe { std::slice::from_raw_parts(start.cast(), (stop.addr() - start.addr()) / size_of::<Describe>()) }
}

/// Each is followed by those that a launch may make of it by collapsing inner loops.
fn kernels() -> impl Iterator<Item = TracedKernel> {
    let written = listed().iter().flatten().filter_map(|describe| {
        // Such a loop panics if it is ever reached, on any device.
        let outcome = std::panic::catch_unwind(describe).ok()?;
        outcome.inspect_err(|refusal| eprintln!("warning: {refusal}")).ok().map(|description| description.kernel)
    });
    written.flat_map(|kernel| iter::successors(Some(kernel), |last| collapsing::if_wanted(last).map(TracedKernel::new)))
}
