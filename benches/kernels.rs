//! The cost of a loop in a program that goes round 10, 100 and 1,000 distinct kernels. It has a program of its own, as
//! those take long to build.

use accrt::{Array, Pass};
use rayon::prelude::*;
use std::time::{Duration, Instant};

const LEN: usize = 1000;
const LAUNCHES: usize = 200_000;
const LONGEST_WARM_UP: Duration = Duration::from_secs(30);

type Step = fn(&mut Array<u64>);

#[accrt::offload]
fn add<const HUNDREDS: u64, const TENS: u64, const ONES: u64>(values: &mut Array<u64>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] += 100 * HUNDREDS + 10 * TENS + ONES;
    }
}

/// The instances of `add`, in the order of their amounts.
macro_rules! steps {
    ($hundreds:tt $tens:tt $ones:tt) => { vec![add::<$hundreds, $tens, $ones> as Step] };
    ($($digit:tt)*) => { [steps!($($digit)* 0), steps!($($digit)* 1), steps!($($digit)* 2), steps!($($digit)* 3),
        steps!($($digit)* 4), steps!($($digit)* 5), steps!($($digit)* 6), steps!($($digit)* 7), steps!($($digit)* 8),
        steps!($($digit)* 9)].concat() };
}

fn main() {
    let steps: Vec<Step> = steps!();
    let ((), first) = accrt::time(|| steps.par_iter().for_each(|step| step(&mut Array::zeros(LEN))));
    println!("{}: the first calls of {} kernels take {first:.2?} on all cores", accrt::device_name(), steps.len());
    for (name, passes) in [("replay alone", &[Pass::Replay][..]), ("all passes", Pass::ALL)] {
        accrt::set_optimize(passes);
        for count in [10, 100, 1000] {
            println!("{count} kernels, {name}: {}", time(&steps[..count]));
        }
    }
}

/// Of the first run that compiles nothing, unless that is too long in coming.
fn time(steps: &[Step]) -> String {
    let (start, rounds, count) = (Instant::now(), LAUNCHES / steps.len(), steps.len());
    let mut values = Array::zeros(LEN);
    for runs in 1.. {
        let before = accrt::stats().warm_ups;
        let ((), time) = accrt::time(|| (0..rounds).for_each(|_| steps.iter().for_each(|step| step(&mut values))));
        let after = accrt::stats();
        let is_warm = after.warm_ups == before && after.compiling == 0;
        if is_warm || start.elapsed() > LONGEST_WARM_UP {
            assert_eq!(values[LEN - 1], (runs * rounds * count * (count - 1) / 2) as u64);
            let (each, state) = (time.as_secs_f64() * 1e6 / LAUNCHES as f64, if is_warm { "warm" } else { "not warm" });
            return format!("{each:.2} us/call, {state} after {:.1?}", start.elapsed());
        }
    }
    unreachable!("the runs have no end")
}
