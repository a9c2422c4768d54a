use crate::child::Child;
use crate::oracle::{assert_identical, noise, outcome};
use accrt::{Array, Trap};

/// The first line of the panic, and the line of this file that it names.
fn trapped<T>(traps: &[Trap], run: impl FnOnce() -> T) -> Result<T, (String, &'static str)> {
    accrt::set_trap(traps);
    let outcome = outcome(run);
    accrt::set_trap(&[]);
    outcome.map_err(|message| {
        let (what, line) = message.split_once("\n  in a parallel loop, at tests/tools/trap.rs:").expect(&message);
        (what.to_string(), include_str!("trap.rs").lines().nth(line.parse::<usize>().unwrap() - 1).unwrap().trim())
    })
}

#[track_caller]
fn assert_trapped<T>(traps: &[Trap], run: impl FnOnce() -> T, what: &str, statement: &str) {
    assert_eq!(trapped(traps, run).err(), Some((what.to_string(), statement)));
}

#[derive(Clone, Copy, Debug, accrt::Value)]
enum Phase {
    Solid(u64),
    Fluid { pressure: f32 },
}

#[accrt::routine]
fn melt(phase: &mut Phase, heat: f32) {
    if let Phase::Solid(3) = *phase {
        *phase = Phase::Fluid { pressure: heat.ln() };
    }
}

#[accrt::offload]
fn quotients(top: &[f64], bottom: &[f64], out: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..out.len() {
        let quotient = top[i] / bottom[i];
        if bottom[i].is_sign_positive() {
            out[i] = quotient;
        }
    }
}

#[accrt::offload]
fn roots(grid: &mut Array<f32, 3>) {
    let [nz, ny, nx] = grid.shape();
    #[acc(parallel loop collapse(3))]
    for k in 0..nz {
        for j in (0..ny).rev() {
            for i in (0..nx).step_by(2) {
                grid[[k, j, i]] = grid[[k, j, i]].sqrt();
            }
        }
    }
}

#[accrt::offload]
fn melt_all(phases: &mut [Phase], heat: f32) {
    #[acc(parallel loop)]
    for phase in phases.iter_mut() {
        melt(phase, heat);
    }
}

#[accrt::offload]
fn log_sum(values: &[f64]) -> (f64, f64) {
    let (mut sum, mut least) = (0.0, f64::INFINITY);
    #[acc(parallel loop reduction(+: sum) reduction(min: least))]
    for i in 0..values.len() {
        least = least.min(values[i].ln());
        sum += values[i].ln();
    }
    (sum, least)
}

#[accrt::offload]
fn spread(rows: &mut [Vec<f64>], bins: &mut [f64], share: f64) {
    #[acc(parallel loop)]
    for r in 0..rows.len() {
        #[acc(loop vector)]
        for c in 0..rows[r].len() {
            rows[r][c] = 1.0 / rows[r][c];
        }
        #[acc(atomic)]
        bins[r % 2] += share * r as f64;
    }
}

#[test]
fn the_first_store_in_the_plain_order_is_named() {
    let (mut top, mut bottom) = (vec![1.0; 100_000], vec![1.0; 100_000]);
    (bottom[60_000], bottom[70_000], top[70_000], bottom[99_000], top[99_000]) = (0.0, 0.0, 0.0, 0.0, 0.0);
    let run = || quotients(&top, &bottom, &mut vec![0.0; top.len()]);
    let (nan, infinity) =
        ("(i = 70000) stores a NaN in `out[70000]`", "(i = 60000) stores an infinity in `out[60000]`");
    for (traps, what) in
        [(&[Trap::Nan][..], nan), (&[Trap::Infinity], infinity), (&[Trap::Nan, Trap::Infinity], infinity)]
    {
        assert_trapped(traps, run, &format!("iteration {what}"), "out[i] = quotient;");
    }
    assert_eq!(trapped(&[], run), Ok(()));
}

#[test]
fn a_nan_that_is_only_computed_or_is_there_already_is_not_trapped() {
    let mut out = [0.0, f64::NAN, 0.0];
    assert_eq!(trapped(&[Trap::Nan], || quotients(&[1.0, 0.0, 3.0], &[2.0, -0.0, 2.0], &mut out)), Ok(()));
    assert_identical(out, [0.5, f64::NAN, 1.5]);
}

#[test]
fn an_update_in_place_is_judged_by_the_values_from_before_the_loop() {
    let mut grid = Array::zeros([4, 5, 6]);
    (grid[[0, 0, 1]], grid[[2, 1, 2]], grid[[2, 3, 4]]) = (-1.0, -1.0, -1.0);
    let what = "iteration (k = 2, j = 3, i = 4) stores a NaN in `grid[82]`";
    assert_trapped(&[Trap::Nan], || roots(&mut grid), what, "grid[[k, j, i]] = grid[[k, j, i]].sqrt();");
}

#[test]
fn a_store_in_a_routine_has_the_routines_line() {
    let phases = || [u64::MAX, 3, 3].map(Phase::Solid);
    let store = "*phase = Phase::Fluid { pressure: heat.ln() };";
    assert_trapped(
        &[Trap::Nan],
        || melt_all(&mut phases(), -1.0),
        "iteration (item 1) stores a NaN in `phases[1]`",
        store,
    );
    assert_eq!(trapped(&[Trap::Nan], || melt_all(&mut phases(), 1.0)), Ok(()));
}

#[test]
fn a_sum_is_trapped_and_a_minimum_may_start_at_infinity() {
    let (both, mut values) = ([Trap::Nan, Trap::Infinity], Vec::from_iter(noise(5000).iter().map(|x| x + 2.0)));
    assert_eq!(trapped(&both, || log_sum(&values)), Ok(log_sum(&values)));
    values[4321] = -1.0;
    assert_trapped(&both, || log_sum(&values), "iteration (i = 4321) stores a NaN in `sum`", "sum += values[i].ln();");
}

#[test]
fn lists_inner_loops_and_atomics_are_trapped() {
    let run = |last, share| spread(&mut [vec![1.0; 3], vec![2.0; 70], vec![4.0, last]], &mut [0.0; 2], share);
    let what = "iteration (r = 2) stores an infinity in `rows[2][1]`";
    assert_trapped(&[Trap::Infinity], || run(0.0, 1.0), what, "rows[r][c] = 1.0 / rows[r][c];");
    let what = "iteration (r = 0) stores a NaN in `bins[0]`";
    assert_trapped(&[Trap::Nan], || run(1.0, f64::INFINITY), what, "bins[r % 2] += share * r as f64;");
}

#[accrt::offload]
fn pile_up(term: f32, totals: &mut Array<f32>, which: u8) -> f32 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum, totals[0]))]
    for _ in 0..100_000 {
        sum += if which == 0 { term } else { 0.0 };
        totals[0] += if which == 1 { term } else { 0.0 };
    }
    #[acc(parallel loop)]
    for _ in 0..100_000 {
        #[acc(atomic)]
        totals[1] += if which == 2 { term } else { 0.0 };
    }
    sum
}

#[test]
fn an_overflow_is_trapped_however_the_terms_are_added_up() {
    for (which, name) in ["sum", "totals[0]", "totals[1]"].into_iter().enumerate() {
        let run = |term| trapped(&[Trap::Infinity], || pile_up(term, &mut Array::zeros(2), which as u8));
        assert!(run(1e33).is_ok());
        assert!(run(1e34).unwrap_err().0.ends_with(&format!("an infinity in `{name}`")));
    }
}

#[test]
fn the_environment_sets_a_trap() {
    let mut child = Child::on_this_device(|| quotients(&[0.0], &[0.0], &mut [0.0]));
    child.env("ACCRT_TRAP", "inf").succeeds();
    child.env("ACCRT_TRAP", "NaN").fails_with(&["stores a NaN in `out[0]`"]);
}
