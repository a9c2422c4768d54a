//! Compiled kernels on disk, named by the hash of their source. Any failure here only costs a compilation.

use accrt_kernels::bundle::SourceHash;
use atomicwrites::{AtomicFile, OverwriteBehavior};
use std::io::Write;
use std::path::PathBuf;
use std::{env, fs};

fn path(hash: &SourceHash, architecture: u32) -> Option<PathBuf> {
    let chosen = env::var_os("ACCRT_CACHE_DIR").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let folder = chosen.or_else(|| Some(dirs::cache_dir()?.join("accrt")))?;
    Some(folder.join(format!("{}.sm_{architecture}", blake3::Hash::from_bytes(*hash).to_hex())))
}

/// A file is the cubin and then its checksum, since the driver trusts a cubin's own lengths.
pub(super) fn read(hash: &SourceHash, architecture: u32) -> Option<Vec<u8>> {
    let mut cubin = fs::read(path(hash, architecture)?).ok()?;
    let checksum = cubin.split_off(cubin.len().checked_sub(blake3::OUT_LEN)?);
    (blake3::keyed_hash(hash, &cubin) == *checksum).then_some(cubin)
}

pub(super) fn write(hash: &SourceHash, architecture: u32, cubin: &[u8]) -> Option<()> {
    let path = path(hash, architecture)?;
    fs::create_dir_all(path.parent()?).ok()?;
    let contents = [cubin, blake3::keyed_hash(hash, cubin).as_bytes()].concat();
    AtomicFile::new(path, OverwriteBehavior::AllowOverwrite).write(|file| file.write_all(&contents)).ok()
}
