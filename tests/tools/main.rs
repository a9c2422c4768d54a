//! The report, the profile, comparing, trapping, printing and hand-written kernels, on whichever device `ACC_DEVICE_TYPE` names.

#[allow(dead_code)]
#[path = "../devices/child.rs"]
mod child;
#[macro_use]
#[allow(dead_code, unused_macros)]
#[path = "../suite/oracle.rs"]
mod oracle;

mod compare;
mod hand_written;
mod info;
mod printing;
mod profile;
mod races;
mod trap;
mod walkthrough;

use child::{Child, run_a_loop};

fn on_emulate(program: fn()) -> Child {
    let mut child = Child::new(program);
    child.env("ACC_DEVICE_TYPE", "emulate");
    child
}

#[test]
fn a_bad_setting_lists_the_good_ones() {
    for (name, value, help) in [
        ("ACCRT_INFO", "verbose", "use `1` or `0`"),
        ("ACCRT_PROFILE", "trace", "use `1` for a table, `0`, or the name of a `.json` file"),
        ("ACCRT_COMPARE", "-1e-3", "use `1`, `0`, or a relative tolerance"),
        ("ACCRT_COMPARE", "NaN", "use `1`, `0`, or a relative tolerance"),
        ("ACCRT_TRAP", "zero", "use `nan`, `inf`, `nan,inf` or `0`"),
    ] {
        let refusal = format!("{name}={value:?} is not valid\nhelp: {help}");
        Child::on_this_device(run_a_loop).env(name, value).fails_with(&[&refusal]);
    }
}

#[test]
fn tools_that_are_off_or_find_nothing_say_nothing() {
    let mut child = on_emulate(run_a_loop);
    child
        .env("ACCRT_INFO", "Off")
        .env("ACCRT_PROFILE", "NO")
        .env("ACCRT_COMPARE", "1E-9")
        .env("ACCRT_TRAP", "NaN, Inf");
    child.runs_quietly_on("Emulate");
}

#[test]
fn code_overrides_the_environment() {
    let program = || {
        accrt::set_info(false);
        accrt::set_profile(accrt::Profile::Off).unwrap();
        accrt::set_compare(accrt::Compare::Off);
        accrt::set_trap(&[]);
        run_a_loop();
    };
    let mut child = on_emulate(program);
    child.env("ACCRT_INFO", "1").env("ACCRT_PROFILE", "1").env("ACCRT_COMPARE", "?").env("ACCRT_TRAP", "?");
    child.runs_quietly_on("Emulate");
}
