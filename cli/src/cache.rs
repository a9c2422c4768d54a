//! Shows and empties the cache of compiled kernels.

use accrt_toolkit::cache;
use anyhow::{Context, Result};
use bytesize::ByteSize;

#[derive(clap::Args)]
pub struct Arguments {
    /// Remove them first
    #[arg(long)]
    clear: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folder = cache::folder().context("there is no cache folder for this user; set ACCRT_CACHE_DIR")?;
    let (mut entries, name) = (Vec::new(), folder.display());
    if folder.exists() {
        if arguments.clear {
            cache::trim(&folder, 0).with_context(|| format!("cannot clear {name}"))?;
        }
        entries = cache::entries(&folder).with_context(|| format!("cannot read {name}"))?;
    }
    let [bytes, most] = [entries.iter().map(|entry| entry.bytes).sum(), cache::MAX_BYTES].map(ByteSize);
    println!("{name}: {bytes} of at most {most} (entries: {})", entries.len());
    Ok(())
}
