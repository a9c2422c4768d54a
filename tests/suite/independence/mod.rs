//! The loop shapes of real programs are accepted, and their racing twins refused before anything is written.

/// Runs a loop over `ramp(len)`, beside its plain twin, and gives the number of dry runs that it took.
macro_rules! accepted {
    ($name:ident($len:expr $(, $argument:expr)*)) => {{
        let (mut found, mut expected) = ($crate::oracle::ramp($len), $crate::oracle::ramp($len));
        let dry_runs = $crate::independence::dry_runs(|| $name(&mut found $(, $argument)*));
        $name::plain(&mut expected $(, $argument)*);
        assert_eq!(found, expected);
        dry_runs
    }};
}

macro_rules! assert_accepted {
    ($($call:tt)*) => { _ = accepted!($($call)*) };
}

/// Accepted by algebra alone.
macro_rules! assert_proved {
    ($($call:tt)*) => { assert_eq!(accepted!($($call)*), 0, "dry runs") };
}

/// Gives the message.
macro_rules! assert_refused {
    ($name:ident($len:expr $(, $argument:expr)*)) => { assert_refused!("`a`", $name($len $(, $argument)*)) };
    ($part:literal, $name:ident($len:expr $(, $argument:expr)*)) => {{
        let mut values = $crate::oracle::ramp($len);
        let message = $crate::oracle::panic_of(|| $name(&mut values $(, $argument)*));
        assert!(message.contains("independent") && message.contains($part), "{message}");
        assert_eq!(values, $crate::oracle::ramp($len));
        message
    }};
}

mod algebra;
mod inner_loops;
mod privates;
mod random_affine;
mod random_tables;
mod slabs;
mod tables;
mod verdicts;

use proptest::test_runner::{Config, RngSeed, TestRunner};

fn dry_runs(work: impl FnOnce()) -> u64 {
    let before = accrt::stats().dry_runs;
    work();
    accrt::stats().dry_runs - before
}

/// `PROPTEST_CASES` asks for a longer run, and `PROPTEST_RNG_SEED` for another.
fn seeded_runner() -> TestRunner {
    let mut config = Config { failure_persistence: None, ..Config::default() };
    config.cases = config.cases.max(1000);
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(1);
    }
    TestRunner::new(config)
}

/// `0..len`, shuffled. `len` must have no factor of seven.
fn permutation(len: usize) -> Vec<usize> {
    (0..len).map(|at| (at * 7 + 3) % len).collect()
}
