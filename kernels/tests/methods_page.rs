//! Keeps the manual's list of methods equal to what kernels implement. `METHODS=overwrite` renews it.

use accrt_kernels::methods::{self, Method};
use std::collections::BTreeSet;
use std::{env, fs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/methods.md");
/// All that follows it on the page is generated.
const MARKER: &str = "<!-- Generated from here on by `METHODS=overwrite cargo test --test methods_page`. -->\n";
const WIDTH: usize = 120;

/// Each heading, with the receivers that are listed under it.
const SECTIONS: &[(&str, &[&str])] = &[
    ("All numbers", &["Number"]),
    ("Integers", &["Integer"]),
    ("Signed integers", &["Signed", "Negatable"]),
    ("Unsigned integers", &["Unsigned"]),
    ("`u8`", &["Byte"]),
    ("Floats", &["Float", "Negatable"]),
    ("`bool`", &["Bool"]),
    ("`Ordering`", &["Ordering"]),
    ("`Option`", &["Option"]),
    ("`Result`", &["Result"]),
    ("Slices and arrays", &["Slice"]),
    ("Ranges", &["Range", "RangeInclusive", "RangeFrom", "RangeTo", "RangeToInclusive"]),
    ("Iterators", &["Iterator", "Indexed", "Pushed", "Rev", "StepBy"]),
    ("Others", &["Any"]),
];

/// Where users meet it, which for a function is not where it is implemented.
fn as_called(method: &Method) -> (&'static str, String) {
    match (method.receiver, method.name.split_once('_')) {
        (_, Some(("from", "bits"))) => ("Float", method.name.to_string()),
        ("Any", _) if method.name.ends_with("cmp") => ("Number", method.name.to_string()),
        ("Any", Some(("from", _))) => ("Number", method.name.to_string()),
        ("Any", Some((module @ ("mem" | "array"), name))) => ("Any", format!("{module}::{name}")),
        (receiver, _) => (receiver, method.name.to_string()),
    }
}

fn paragraph(names: BTreeSet<&String>) -> String {
    let mut lines = vec![String::new()];
    for name in names {
        let word = format!(" `{name}`{},", if methods::is_approximate(name) { "†" } else { "" });
        match lines.last_mut() {
            Some(line) if line.len() + word.len() <= WIDTH => *line += &word,
            _ => lines.push(word),
        }
    }
    Vec::from_iter(lines.iter().map(|line| line.trim())).join("\n").trim_end_matches(',').to_string()
}

fn listing() -> String {
    let methods = Vec::from_iter(methods::all().iter().map(as_called));
    for (receiver, name) in &methods {
        assert!(SECTIONS.iter().any(|(_, own)| own.contains(receiver)), "no section lists {name} of `{receiver}`");
    }
    let section = |(heading, receivers): &(&str, &[&str])| {
        let names = methods.iter().filter(|(receiver, _)| receivers.contains(receiver)).map(|(_, name)| name);
        format!("\n## {heading}\n\n{}\n", paragraph(names.collect()))
    };
    SECTIONS.iter().map(section).collect()
}

#[test]
fn the_manual_lists_every_method() {
    let page = fs::read_to_string(PAGE).unwrap();
    let (introduction, _) = page.split_once(MARKER).expect("the page has the marker");
    let fresh = format!("{introduction}{MARKER}{}", listing());
    if env::var("METHODS").is_ok_and(|value| value == "overwrite") {
        return fs::write(PAGE, fresh).unwrap();
    }
    assert!(page == fresh, "docs/methods.md is stale; run this test with METHODS=overwrite");
}
