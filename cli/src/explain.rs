//! Has each executable describe its loops, in place of running.

use crate::project::Project;
use anyhow::{Result, ensure};
use std::io::{self, Write};
use std::process::Stdio;

#[derive(clap::Args)]
pub struct Arguments {
    /// Only the loops in this function or file, or at this line, such as main.rs:12
    #[arg(long, value_name = "PLACE", default_value = "", hide_default_value = true)]
    only: String,
    #[command(flatten)]
    project: Project,
}

pub fn run(Arguments { only, project }: &Arguments) -> Result<()> {
    let (mut has_found, mut build) = (false, project.build());
    // Apart, lest it replace a program that has its kernels compiled in.
    build.env("CARGO_TARGET_DIR", project.target_folder()?.join("accrt-explain"));
    Project::list_kernels(build, |executable| {
        let output = executable.env("ACCRT_LIST_EXPLAINING", only).stderr(Stdio::inherit()).output()?;
        ensure!(output.status.success(), "they were not explained");
        has_found |= !output.stdout.is_empty();
        Ok(io::stdout().write_all(&output.stdout)?)
    })?;
    ensure!(has_found, "no parallel loop was found; a loop's line is that of its directive");
    Ok(())
}
