//! Loops in which each iteration has a large record, which a GPU may move through shared memory.

use crate::oracle::{noise, ramp};
use std::process::Command;
use std::{array, env, fs};

#[derive(Clone, Copy, Debug, accrt::Value)]
enum Phase {
    Solid,
    Melting(f32),
    Liquid { since: u16, is_boiling: bool },
}

/// It has padding, and a size that is no multiple of 16.
#[derive(Clone, Copy, Debug, accrt::Value)]
struct Cell {
    state: [f64; 12],
    flux: [f64; 3],
    phase: Phase,
    visits: u8,
}

fn cells(len: usize) -> Vec<Cell> {
    let cell = |state| Cell { state, flux: [7.0; 3], phase: Phase::Solid, visits: 1 };
    rows(len).into_iter().map(cell).collect()
}

fn rows<const N: usize>(len: usize) -> Vec<[f64; N]> {
    noise(N * len).as_chunks().0.to_vec()
}

twins! {
    fn melt(mut cells: Vec<Cell>, from: usize, to: usize) -> Vec<Cell> {
        #[acc(parallel loop copy(cells[from..to]) vector_length(256))]
        for i in from..to {
            assert!(cells[i].visits > 0);
            let heat: f64 = cells[i].state.iter().sum();
            if heat < -1.0 {
                continue;
            }
            cells[i].visits += 1;
            cells[i].state[(heat * 100.0) as usize % 12] = heat;
            if heat < 0.0 {
                continue;
            }
            cells[i].flux[1] = heat;
            cells[i].phase = match heat {
                ..1.0 => Phase::Melting(heat as f32),
                _ => Phase::Liquid { since: i as u16, is_boiling: heat > 2.0 },
            };
        }
        cells
    }

    fn reverse(from: &[[f64; 48]]) -> Vec<[f64; 48]> {
        let mut to = vec![[7.0; 48]; from.len()];
        #[acc(parallel loop)]
        for i in 0..from.len() {
            for k in 3..40 {
                to[i][k] = from[i][47 - k] + from[(i + 1) % from.len()][k];
            }
            for k in 40..44 {
                to[i][k] = 0.0;
                if from[i][k] > 0.0 {
                    break;
                }
            }
            to[i][44] = 1.0;
            if from[i][0] > 0.0 {
                continue;
            }
            to[i][45] = 2.0;
        }
        to
    }

    fn widest(mut rows: Vec<[f64; 63]>) -> Vec<[f64; 63]> {
        #[acc(parallel loop)]
        for row in rows.iter_mut() {
            let sum: f64 = row.iter().sum();
            row[if sum > 0.0 { 62 } else { 30 }] = sum;
        }
        rows
    }

    fn flat(mut values: Vec<i32>, from: i32, to: i32) -> Vec<i32> {
        #[acc(parallel loop)]
        for i in from..to {
            for k in 2..39 {
                values[(i * 40 + k) as usize] += values[(i * 40 + k - 1) as usize];
            }
        }
        values
    }

    fn chunked(values: &[i64]) -> Vec<i64> {
        let mut sums = vec![-1; values.len()];
        #[acc(parallel loop)]
        for (sums, values) in sums.chunks_exact_mut(48).zip(values.chunks_exact(48)) {
            let mut sum = 0;
            for (out, value) in sums.iter_mut().zip(values) {
                sum += value;
                *out = sum;
            }
        }
        sums
    }

    fn renumbered(mut values: Vec<i64>) -> Vec<i64> {
        #[acc(parallel loop)]
        for mut i in 0..values.len() / 16 {
            i *= 16;
            for k in 0..16 {
                values[i + k] *= 3;
            }
        }
        values
    }

    fn survey(rows: &mut [[f64; 48]]) -> (f64, usize, u64, Vec<[f64; 48]>) {
        let (mut most, mut place, mut positive) = (f64::MIN, 0, 0);
        #[acc(parallel loop reduction(max: (most, place)) reduction(+: positive))]
        for i in 0..rows.len() {
            let sum: f64 = rows[i].iter().sum();
            rows[i][5] = sum;
            positive += u64::from(sum > 0.0);
            if sum > most {
                most = sum;
                place = i;
            }
        }
        (most, place, positive, rows.to_vec())
    }

    fn count_odd(rows: &mut [[u32; 16]]) -> (u64, u64) {
        let mut odd = 0;
        #[acc(parallel loop reduction(+: odd))]
        for row in rows.iter_mut() {
            for value in row {
                odd += u64::from(*value % 2);
                *value /= 2;
            }
        }
        (odd, rows.as_flattened().iter().zip(0..).map(|(value, at)| u64::from(*value) ^ at).sum())
    }

    fn divide(mut rows: Vec<[i64; 16]>, by: &[i64]) -> Vec<[i64; 16]> {
        #[acc(parallel loop)]
        for i in 0..rows.len() {
            for k in 0..16 {
                rows[i][k] /= by[i];
            }
            assert!(rows[i][0] >= 0, "row {i} is negative");
        }
        rows
    }

    fn total(rows: &[[f64; 48]]) -> f64 {
        let mut total = 0.0;
        #[acc(parallel loop reduction(+: total))]
        for row in rows {
            total += row.iter().sum::<f64>().round();
        }
        total
    }

    fn exchange(mut cells: Vec<Cell>) -> Vec<Cell> {
        let n = cells.len();
        #[acc(parallel loop)]
        for i in 0..n {
            for k in 0..12 {
                cells[i].state[k] += cells[(i + 1) % n].flux[k % 3];
            }
        }
        cells
    }

    fn guarded(mut rows: Vec<[f64; 48]>, n: usize) -> Vec<[f64; 48]> {
        #[acc(parallel loop)]
        for i in 0..n {
            if i < rows.len() {
                rows[i] = rows[i].map(|value| -value);
            }
        }
        rows
    }

    fn overlapping(values: &[i64]) -> Vec<i64> {
        let mut sums = vec![0; values.len()];
        #[acc(parallel loop)]
        for i in 0..values.len() / 16 - 1 {
            for k in 8..24 {
                sums[16 * i + k] = values[16 * i + k];
            }
        }
        sums
    }

    fn all_pairs(rows: &[[f64; 8]]) -> Vec<f64> {
        let mut nearest = vec![0.0; rows.len()];
        #[acc(parallel loop)]
        for i in 0..rows.len() {
            let own = rows[i];
            let distance = |other: &[f64; 8]| own.iter().zip(other).map(|(a, b)| (a - b).abs()).sum();
            nearest[i] = rows[..i].iter().map(distance).fold(f64::MAX, f64::min);
        }
        nearest
    }

    fn huge(mut rows: Vec<[f64; 128]>) -> Vec<[f64; 128]> {
        #[acc(parallel loop)]
        for row in rows.iter_mut() {
            row[0] = row.iter().sum();
        }
        rows
    }
}

#[test]
fn records_change_only_where_their_iterations_write() {
    for (from, to) in [(0, 300), (37, 38), (45, 263)] {
        assert_agree!(melt(cells(300), from, to));
    }
    assert_agree!(widest(rows(100)));
}

#[test]
fn a_record_that_is_only_written_keeps_the_rest() {
    assert_agree!(reverse(&rows(70)));
}

#[test]
fn records_may_be_stretches_of_a_flat_array() {
    // The array ends with the last element that is used, short of a whole record.
    assert_agree!(flat(Vec::from_iter(0..40 * 100 - 1), 3, 100));
    assert_agree!(chunked(&ramp(48 * 70 + 5)));
    assert_agree!(renumbered(ramp(16 * 70)));
}

#[test]
fn loops_over_records_may_reduce() {
    assert_agree!(survey(&mut rows(5000)));
    assert_agree!(total(&rows(700)));
}

#[test]
#[ignore = "slow on the shim"]
fn a_block_that_reduces_may_do_several_tiles_of_records() {
    let rows = || Vec::from_iter((0..1_100_000).map(|i| array::from_fn(|k| i / (k as u32 + 1))));
    assert_agree!(count_odd(&mut rows()));
}

#[test]
fn the_first_fault_among_records_wins() {
    let by = |faults: [(usize, i64); 2]| {
        let mut by = vec![2; 200];
        faults.into_iter().for_each(|(at, value)| by[at] = value);
        by
    };
    assert_fail_alike!(divide(vec![[9; 16]; 200], &by([(70, -1), (71, 0)])));
    assert_fail_alike!(divide(vec![[9; 16]; 200], &by([(70, 0), (199, -1)])));
    assert_fail_alike!(divide(vec![[9; 16]; 200], &[2; 150]));
    assert_agree!(divide(vec![[9; 16]; 200], &[2; 200]));
}

#[test]
fn records_may_be_shared_or_missing_or_too_large_for_a_warp() {
    assert_agree!(exchange(cells(100)));
    assert_agree!(guarded(rows(40), 500));
    assert_agree!(overlapping(&ramp(16 * 70)));
    assert_agree!(all_pairs(&rows(40)));
    assert_agree!(huge(rows(40)));
}

/// Results cannot tell whether a loop was staged, so this repeats the other tests and reads their CUDA.
#[test]
fn the_shim_is_given_stages_for_just_the_records_that_suit() {
    if env::var_os("SHIM").is_none() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("sources");
    let mut others = Command::new(env::current_exe().unwrap());
    others.args(["records::", "--skip", "the_shim"]).env("ACCRT_CACHE_DIR", folder.path()).env("SHIM_SOURCE_LOG", &log);
    assert!(others.output().unwrap().status.success());

    let (sources, mut function, mut staged) = (fs::read_to_string(log).unwrap(), "", Vec::new());
    for [before, word] in Vec::from_iter(sources.split_whitespace()).array_windows() {
        function = word.split_once("_line").map_or(function, |(name, _)| name);
        if let Some((piece, (array, _))) = before.strip_prefix("acc::Piece").zip(word.split_once("_slots")) {
            staged.push(format!("{function} {array}{piece}"));
        }
    }
    staged.sort();
    // With the bytes in a piece, which must not cross the edge of a record or of a footprint.
    assert_eq!(
        staged.join(", "),
        "chunked sums<16>, chunked values<16>, divide rows<16>, flat values<4>, melt cells<8>, renumbered values<16>, \
         reverse from<16>, reverse to<16>, survey rows<16>, widest rows<8>"
    );
}
