//! What a loop prints is what the plain loop does, in some order.

use crate::child::Child;
use crate::oracle::panic_of;
use std::env;

#[accrt::routine]
fn halved(value: f32) -> f32 {
    dbg!(value / 2.0)
}

#[accrt::routine]
fn next(count: &mut u32) -> u32 {
    *count += 1;
    *count
}

twins! {
    fn numbers(values: &[f64], out: &mut [f32]) {
        #[acc(parallel loop)]
        for i in 0..values.len() {
            let (x, wide) = (values[i], -(i as i128) << 70);
            if i % 3 == 0 {
                println!("{i:>4}: {x} {x:?} {x:+9.2e} {{é\"}} {0:#06x} {0} {wide} {1}", -(i as i8), x > 0.0);
            }
            eprintln!("{:.1?}", (i, [[x; 2]; 2], (true,)));
            out[i] = halved(x as f32);
        }
        #[acc(parallel loop)]
        for _ in 0..2 {
            println!();
        }
    }

    fn pairs(len: u32) -> u32 {
        let mut sum = 0;
        #[acc(parallel loop reduction(+: sum))]
        for i in 0..len {
            let (first, [_, second]) = dbg!(i + 1, [7, i]);
            sum += first * second;
            println!("row {i}");
            #[acc(loop vector)]
            for k in 0..40 {
                println!("lane {i} {k}");
            }
        }
        sum
    }

    /// Its columns are long enough to be split over blocks, or to have their terms relayed.
    fn column_totals(a: &[i64]) {
        #[acc(parallel loop)]
        for i in 0..2 {
            let mut sum = 0;
            #[acc(loop reduction(+: sum))]
            for j in 0..a.len() / 2 {
                sum += a[2 * j + i];
            }
            println!("column {i} has {sum}");
        }
        #[acc(parallel loop)]
        for i in 0..2 {
            let mut hash = 0;
            for j in 0..a.len() / 2 {
                hash ^= a[j.wrapping_mul(2).wrapping_add(i)];
            }
            println!("column {i} hashes to {hash}");
        }
    }

    fn counting(counts: &mut [u32]) {
        #[acc(parallel loop)]
        for i in 0..counts.len() {
            println!("{1} {0} {0:#x} {last}", next(&mut counts[i]), next(&mut counts[i]), last = next(&mut counts[i]));
        }
    }

    fn rare(len: usize) {
        #[acc(parallel loop)]
        for i in 0..len {
            if i % 50_000 == 7 {
                println!("{i} {}", halved(i as f32));
            }
        }
    }

    fn last_words(values: &mut [u8]) {
        #[acc(parallel loop)]
        for i in 0..1 {
            println!("about to fail at {i}");
            values[values[i] as usize] = 0;
        }
    }
}

/// Runs the program with directives and without. It is to ask [`is_plain`] which it should call.
fn assert_prints_alike(program: fn(), lines: [usize; 2]) {
    let [found, expected] = ["no", "yes"].map(|is_plain| {
        let (stdout, stderr) = Child::on_this_device(program).env("PLAIN", is_plain).succeeds();
        [stdout, stderr.0].map(|text| {
            let mut lines = Vec::from_iter(text.lines().map(str::to_string));
            lines.sort();
            lines
        })
    });
    assert_eq!(found, expected);
    assert_eq!(found.map(|found| found.len()), lines);
}

fn is_plain() -> bool {
    env::var("PLAIN").unwrap() == "yes"
}

#[test]
fn numbers_tuples_and_arrays_are_formatted_as_in_rust() {
    let program = || {
        let (values, mut out) = (Vec::from_iter((0..100).map(|at| f64::from(at - 30) / 7.0)), [0.0; 100]);
        (if is_plain() { numbers::plain } else { numbers })(&values, &mut out);
        assert_eq!(out[37], 0.5);
    };
    assert_prints_alike(program, [36, 200]);
}

#[test]
fn dbg_gives_its_values_and_a_row_prints_once_beside_its_lanes() {
    assert_prints_alike(|| assert_eq!(if is_plain() { pairs::plain(3) } else { pairs(3) }, 8), [123, 15]);
}

#[test]
fn a_column_that_many_threads_share_prints_once() {
    let program = || (if is_plain() { column_totals::plain } else { column_totals })(&crate::oracle::ramp(6000));
    assert_prints_alike(program, [4, 0]);
}

#[test]
fn each_argument_is_evaluated_once_and_in_order() {
    let program = || {
        let mut counts = [0, 20];
        (if is_plain() { counting::plain } else { counting })(&mut counts);
        assert_eq!(counts, [3, 23]);
    };
    assert_prints_alike(program, [2, 0]);
}

#[test]
fn the_caller_may_hold_the_streams_or_be_one_of_rayons_threads() {
    let program = || {
        let run = || (if is_plain() { rare::plain } else { rare })(200_000);
        rayon::join(run, run);
        let _locks = (std::io::stdout().lock(), std::io::stderr().lock());
        run();
    };
    assert_prints_alike(program, [12, 12]);
}

#[test]
#[accrt::offload]
fn in_kernels_a_loop_that_only_prints_stays_on_the_host() {
    let program = || {
        let (names, mut order) = (["first", "second"], [0; 2]);
        #[acc(kernels)]
        {
            for at in 0..2 {
                order[at] = 1 - at;
            }
            for at in order {
                println!("{at}: {}", names[at]);
            }
        }
    };
    assert_eq!(Child::on_this_device(program).succeeds().0, "1: second\n0: first\n");
}

#[test]
fn what_comes_before_a_panic_is_printed() {
    let program = || _ = panic_of(|| (if is_plain() { last_words::plain } else { last_words })(&mut [5]));
    assert_prints_alike(program, [1, 0]);
}

#[test]
fn a_full_log_keeps_whole_lines_and_says_so() {
    #[accrt::offload]
    fn count() {
        accrt::set_device_memory(Some(16 << 10));
        #[acc(parallel loop)]
        for i in 0..2000 {
            println!("line {i} {}", -i);
        }
        eprintln!("{:?}", accrt::device_type());
    }
    let (stdout, stderr) = Child::on_this_device(count).succeeds();
    let is_whole = |line: &str| (0..2000).any(|i| line == format!("line {i} {}", -i));
    assert!(stdout.lines().all(is_whole));
    match stdout.lines().count() {
        count if stderr.0.contains("Nvidia") => stderr.assert_mentions(&[&format!("after the first {count} are lost")]),
        count => assert_eq!(count, 2000),
    }
}

#[test]
#[accrt::offload]
fn a_type_with_formatting_of_its_own_is_refused_on_every_device() {
    let message = panic_of(|| {
        #[acc(parallel loop)]
        for i in 0..2 {
            println!("{:?}", Some(i));
        }
    });
    assert!(message.starts_with("a kernel can print only numbers, and tuples and fixed arrays of them"), "{message}");
}
