//! `cargo accrt`

mod build;
mod cache;
mod doctor;
mod explain;
mod project;

use clap::{Parser, Subcommand};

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

fn main() -> anyhow::Result<()> {
    let Cargo::Accrt(command) = Cargo::parse();
    match command {
        Command::Build(arguments) => build::run(&arguments),
        Command::Explain(arguments) => explain::run(&arguments),
        Command::Doctor => doctor::run(),
        Command::Cache(arguments) => cache::run(&arguments),
    }
}
