//! `cargo accrt`

mod build;
mod cache;
mod doctor;
mod explain;
mod project;

use clap::{Parser, Subcommand};
use std::ffi::OsString;

#[derive(Parser)]
#[command(bin_name = "cargo")]
enum Cargo {
    /// Tools for programs that use accrt
    #[command(subcommand, version)]
    Accrt(Command),
}

#[derive(Subcommand)]
enum Command {
    /// Build with every GPU kernel compiled in, so that the program needs only the driver
    Build(build::Arguments),
    /// Print what becomes of each loop, and its CUDA, with no GPU and without running `main`
    Explain(explain::Arguments),
    /// Check that this machine can run kernels, and say what would mend it
    Doctor,
    /// Say where compiled kernels are kept, and how much room they take
    Cache(cache::Arguments),
}

/// All that follows one of cargo's options is taken for cargo's, so this program's are moved ahead of those.
fn own_options_first() -> Vec<OsString> {
    let mut given = std::env::args_os();
    let (mut own, mut others) = (Vec::from_iter(given.by_ref().take(3)), Vec::new());
    while let Some(argument) = given.next() {
        let text = argument.to_string_lossy().into_owned();
        let (name, value) = text.split_once('=').map_or((&*text, None), |(name, value)| (name, Some(value)));
        match ["--arch", "--include", "--only"].contains(&name) {
            true => own.extend([Some(argument), value.is_none().then(|| given.next()).flatten()].into_iter().flatten()),
            false => others.push(argument),
        }
    }
    [own, others].concat()
}

fn main() -> anyhow::Result<()> {
    let Cargo::Accrt(command) = Cargo::parse_from(own_options_first());
    match command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Doctor => doctor::run(),
        Command::Cache(arguments) => cache::run(&arguments),
    }
}
