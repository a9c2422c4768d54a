//! The user's project, as cargo builds it.

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand};
use object::Object;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

/// The section that lists the kernels. An executable without it would run its `main` if it were started.
const LISTING_SECTION: &str = "accrt_kernels";

#[derive(clap::Args)]
pub struct Project {
    /// Passed to `cargo build`; they must turn on accrt's `gpu` feature
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo: Vec<OsString>,
}

impl Project {
    pub fn target_folder(&self) -> Result<PathBuf> {
        let mut command = MetadataCommand::new();
        if let Some([_, manifest]) = self.cargo.array_windows().find(|[flag, _]| flag == "--manifest-path") {
            command.manifest_path(manifest);
        }
        Ok(command.no_deps().exec()?.target_directory.into())
    }

    pub fn build(&self) -> Command {
        let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
        command.arg("build").args(&self.cargo).env_remove("ACCRT_BUNDLE");
        command
    }

    /// Runs a [build](Self::build) whose executables list their kernels, and has each do what `ask` sets up, in place of `main`.
    pub fn list_kernels(mut build: Command, mut ask: impl FnMut(&mut Command) -> Result<()>) -> Result<Vec<PathBuf>> {
        build.env("ACCRT_LIST_KERNELS", "1").arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
        let output = build.output().context("cannot start cargo")?;
        ensure!(output.status.success(), "the build failed");

        let mut listers = Vec::new();
        for message in Message::parse_stream(output.stdout.as_slice()) {
            let Message::CompilerArtifact(artifact) = message? else { continue };
            let Some(executable) = artifact.executable else { continue };
            if object::File::parse(&*fs::read(&executable)?)?.section_by_name(LISTING_SECTION).is_some() {
                ask(&mut Command::new(&executable))
                    .with_context(|| format!("failed on the kernels of {executable}"))?;
                listers.push(executable.into());
            }
        }
        ensure!(!listers.is_empty(), "no executable uses accrt with its `gpu` feature; add `--features accrt/gpu`");
        Ok(listers)
    }
}
