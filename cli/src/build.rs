//! Builds twice. In the first build each executable, when started, compiles its kernels into a bundle and exits
//! before `main`. The second embeds that bundle.

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Message, MetadataCommand};
use object::Object;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

/// The section that lists the kernels. An executable without it would run its `main` if it were started.
const LISTING_SECTION: &str = "accrt_kernels";

#[derive(clap::Args)]
pub struct Arguments {
    /// GPU architectures, such as sm_80,sm_90
    #[arg(long, required = true, value_delimiter = ',', value_parser = architecture)]
    arch: Vec<u32>,
    /// Passed to `cargo build`; they must turn on accrt's `gpu` feature
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    cargo: Vec<OsString>,
}

fn architecture(text: &str) -> Result<u32> {
    let digits = text.trim().to_lowercase().trim_start_matches("sm").replace(['_', '.'], "");
    digits.parse().context("write it as sm_90")
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let folder = metadata(&arguments.cargo).exec()?.target_directory.join("accrt").into_std_path_buf();
    if folder.exists() {
        fs::remove_dir_all(&folder).with_context(|| format!("cannot clear {}", folder.display()))?;
    }
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;

    let listers = list_kernels(arguments, &folder);
    // Even after a failure, since the first build's executables are not the program.
    let mut second = cargo_build(arguments);
    if listers.is_ok() {
        second.env("ACCRT_BUNDLE", folder.join("bundle"));
    }
    let built = second.status().context("cannot start cargo")?;
    let listers = listers?;
    ensure!(built.success(), "the build failed");
    listers.iter().for_each(|executable| println!("{}", executable.display()));
    eprintln!("The kernels' CUDA source is in {}", folder.display());
    Ok(())
}

fn metadata(cargo_arguments: &[OsString]) -> MetadataCommand {
    let mut command = MetadataCommand::new();
    if let Some([_, manifest]) = cargo_arguments.array_windows().find(|[flag, _]| flag == "--manifest-path") {
        command.manifest_path(manifest);
    }
    command.no_deps();
    command
}

fn cargo_build(arguments: &Arguments) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.arg("build").args(&arguments.cargo).env_remove("ACCRT_BUNDLE");
    command
}

/// Returns the executables that have kernels.
fn list_kernels(arguments: &Arguments, folder: &Path) -> Result<Vec<PathBuf>> {
    let mut first = cargo_build(arguments);
    first.env("ACCRT_LIST_KERNELS", "1").arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = first.output().context("cannot start cargo")?;
    ensure!(output.status.success(), "the build failed");

    let architectures = arguments.arch.iter().map(u32::to_string).collect::<Vec<_>>().join(",");
    let mut listers = Vec::new();
    for message in Message::parse_stream(output.stdout.as_slice()) {
        let Message::CompilerArtifact(artifact) = message? else { continue };
        let Some(executable) = artifact.executable else { continue };
        if object::File::parse(&*fs::read(&executable)?)?.section_by_name(LISTING_SECTION).is_some() {
            let status = Command::new(&executable)
                .env("ACCRT_LIST_INTO", folder)
                .env("ACCRT_LIST_FOR", &architectures)
                .status()?;
            ensure!(status.success(), "the kernels of {executable} were not compiled");
            listers.push(executable.into());
        }
    }
    ensure!(!listers.is_empty(), "no executable uses accrt with its `gpu` feature; add `--features accrt/gpu`");
    Ok(listers)
}
