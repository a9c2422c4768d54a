//! Writes random loops, each with its plain twin, for `compare.rs` to include.
//!
//! Program `n` depends only on `n`. `RANDOM_BODIES=100..400` chooses which to build.

mod grammar;
mod scope;
mod types;
mod writer;

use std::ops::Range;
use std::path::Path;
use std::{env, fs};

const SETTING: &str = "RANDOM_BODIES";
const QUICK: Range<u64> = 0..16;

fn seeds() -> Range<u64> {
    let Ok(setting) = env::var(SETTING) else { return QUICK };
    let ends = setting.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    ends.unwrap_or_else(|| panic!("{SETTING} is `{setting}`, but should be a range of seeds, such as `100..400`"))
}

fn program(seed: u64) -> String {
    let (body, routines) = writer::write(seed);
    let rest = format!(
        "(rows: &[Row], table: &[i32], scale: f32, out: &mut [Output]) {{\n\
         #[acc(parallel loop)]\nfor i in 0..rows.len() {{\n{body}}}\n}}\n"
    );
    let (offloaded, plain) =
        (format!("pub fn offloaded{rest}"), format!("#[undirected::undirected]\npub fn plain{rest}"));
    let test = "#[test]\nfn matches_plain_rust() {\ncrate::compare(offloaded, plain);\n}\n";
    format!("mod seed_{seed} {{\nuse crate::support::*;\n{routines}#[accrt::offload]\n{offloaded}{plain}{test}}}\n")
}

fn main() {
    println!("cargo::rerun-if-env-changed={SETTING}");
    let entries: String = seeds().map(|seed| format!("seed_{seed}::plain,\n")).collect();
    let programs: String = seeds().map(program).collect();
    let text = format!("{programs}pub const PLAIN: &[crate::Program] = &[\n{entries}];\n");
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("programs.rs"), text).expect("the folder is ours");
}
