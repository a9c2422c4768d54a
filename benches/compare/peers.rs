//! Builds and runs the hand-written CUDA programs, which check their own results.

use crate::table::{Row, Table};
use std::error::Error;
use std::path::Path;
use std::process::{Command, Stdio};

/// Each program, with the workloads that it times.
const PEERS: [(&str, &[&str]); 15] = [
    ("stream", &["triad 2^27", "dot 2^27", "jacobi 4096^2", "jacobi 512^2"]),
    ("stencil", &["diffusion 512^3", "diffusion 768^3"]),
    ("launch", &["vecadd 128^3", "vecadd 1024", "chain8 2^16", "chain8 2^20"]),
    ("sparse", &["csr 2^23x8", "csr 2^21x32", "csr 2^18x256", "scatter 2^24"]),
    ("nbody", &["n-body 2^17"]),
    ("histogram", &["histogram u8/256", "histogram u32/4096"]),
    ("transpose", &["transpose f32", "transpose f64"]),
    ("points", &["points 100000", "points 500000", "points-predict 500000", "points-turn 500000"]),
    ("pressure", &["pressure 160^3"]),
    ("nas_cg", &["nas-cg A", "nas-cg B"]),
    ("nas_mg", &["nas-mg W", "nas-mg A"]),
    ("himeno", &["himeno 64x64x128", "himeno 256x256x512"]),
    ("lattice_boltzmann", &["boltzmann 512^2", "boltzmann 4096^2"]),
    ("euler", &["euler 512^2", "euler 4096^2"]),
    (
        "transfer",
        &[
            "upload 38MB",
            "download 38MB",
            "in-out 38MB",
            "upload 192MB",
            "download 192MB",
            "in-out 192MB",
            "small-up",
            "small-down",
        ],
    ),
];

pub fn run(sources: &Path, table: &mut Table) -> Result<(), Box<dyn Error>> {
    let built = tempfile::tempdir()?;
    let wanted = PEERS.iter().filter(|(_, workloads)| workloads.iter().any(|workload| table.wants(workload)));
    let mut builds = Vec::new();
    for (name, _) in wanted {
        let (mut nvcc, program) = (Command::new("nvcc"), built.path().join(name));
        // Rust never contracts a multiplication and an addition, so the peers may not either.
        nvcc.args(["-O3", "-std=c++17", "-arch=native", "-fmad=false", "-o"]).arg(&program);
        let build = nvcc.arg(sources.join(format!("{name}.cu"))).spawn();
        builds.push((program, build.map_err(|error| format!("cannot start nvcc ({error}); try --no-peers"))?));
    }
    for (program, build) in &mut builds {
        build.wait()?.success().then_some(()).ok_or(format!("nvcc failed to build {}", program.display()))?;
    }
    for (program, _) in builds {
        let output = Command::new(&program).stderr(Stdio::inherit()).output()?;
        output.status.success().then_some(()).ok_or(format!("{} failed", program.display()))?;
        for line in String::from_utf8(output.stdout)?.lines() {
            table.push(parse(line).ok_or(format!("a peer printed `{line}`"))?);
        }
    }
    Ok(())
}

/// A workload's name is two words, and a row ends with its value, unit and verdict.
fn parse(line: &str) -> Option<Row> {
    let words = Vec::from_iter(line.split_whitespace());
    let [name, size, variant @ .., value, unit, verdict] = words.as_slice() else { return None };
    let (workload, variant) = (format!("{name} {size}"), variant.join(" "));
    Some(Row { workload, variant, value: value.parse().ok()?, unit: unit.to_string(), right: *verdict == "ok" })
}
