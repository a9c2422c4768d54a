//! `cargo accrt`

mod build;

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
}

fn main() -> anyhow::Result<()> {
    let Cargo::Accrt(Command::Build(arguments)) = Cargo::parse();
    build::run(&arguments)
}
