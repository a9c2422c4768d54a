//! Runs the commands in the manual's walk through `pressure`.

use std::process::Command;

/// Each line that the manual shows after a command must be part of what that prints. `..` stands for anything.
#[test]
#[ignore = "needs cargo and gdb"]
fn the_manuals_commands_print_what_it_says() {
    let blocks = include_str!("../../docs/finding-a-nan.md").split("```console\n$ ").skip(1);
    let blocks = Vec::from_iter(blocks.map(|block| block.split("```").next().unwrap().replace("\\\n", "")));
    assert!(blocks.len() >= 4);
    for block in blocks {
        let (command, expected) = block.split_once('\n').unwrap();
        let target = std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap().to_string_lossy();
        let command = command.replace(" target/", &format!(" '{target}'/"));
        let mut shell = Command::new("sh");
        let output = shell.args(["-c", &format!("{command} 2>&1")]).env_remove("ACC_DEVICE_TYPE").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        let mut rest = &*printed;
        for part in expected.lines().flat_map(|line| line.split("..")).map(str::trim) {
            rest = rest.split_once(part).unwrap_or_else(|| panic!("`{command}` lacks {part:?} in:\n{printed}")).1;
        }
    }
}
