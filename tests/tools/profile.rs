use crate::child::{Child, Stderr};
use crate::on_emulate;
use accrt::Array;
use serde_json::Value;
use std::time::Duration;
use std::{fs, thread};

#[accrt::offload]
fn accumulate(terms: &[f64], sums: &mut Array<f64>) {
    #[acc(parallel loop)]
    for i in 0..terms.len() {
        sums[i] += terms[i];
    }
}

/// It ends with work that nothing has waited for.
fn program() {
    static SUMS: std::sync::Mutex<Array<f64>> = std::sync::Mutex::new(Array::zeros(1000));
    let run = || (0..5).for_each(|_| accumulate(&[1.0; 1000], &mut SUMS.lock().unwrap()));
    thread::Builder::new().name("a \"worker\"".into()).spawn(run).unwrap().join().unwrap();
    run();
}

const LOOP: &str = "tests/tools/profile.rs:10 `accumulate`";

/// The cells of the row with this name.
fn row<'a>(stderr: &'a Stderr, name: &str) -> Vec<&'a str> {
    let line = stderr.0.lines().find(|line| line.contains(name)).expect(&stderr.0);
    line.split("  ").map(str::trim).filter(|cell| !cell.is_empty()).collect()
}

#[test]
fn the_table_has_each_loops_calls_and_bytes() {
    let (_, stderr) = Child::on_this_device(program).env("ACCRT_PROFILE", "1").succeeds();
    let cells = row(&stderr, LOOP);
    assert_eq!([cells[0], cells[3]], ["10", "240.0 kB"]);
    assert!(cells[1].parse::<f64>().is_ok_and(|milliseconds| milliseconds > 0.0));
    assert_eq!(row(&stderr, "analysing loops")[0], "1");
}

#[test]
fn a_loop_over_a_column_is_not_given_the_bytes_of_the_rows() {
    #[accrt::offload]
    fn clear_column() {
        let mut a = Array::<f64, 2>::zeros([100, 50]);
        #[acc(parallel loop)]
        for j in 0..100 {
            a[[j, 0]] = 1.0;
        }
    }
    let (_, stderr) = Child::on_this_device(clear_column).env("ACCRT_PROFILE", "1").succeeds();
    assert_eq!(row(&stderr, "`clear_column`")[3], "800 B");
}

#[test]
fn transfers_are_apart_from_loops() {
    let (_, stderr) = on_emulate(program).env("ACCRT_PROFILE", "on").succeeds();
    let cells = row(&stderr, "tests/tools/profile.rs:10 `terms` to the device");
    assert_eq!([cells[0], cells[3]], ["10", "80.0 kB"]);
}

#[test]
fn the_timeline_has_each_call_in_order() {
    let mut child = Child::on_this_device(program);
    let path = child.path("Mixed Case.JSON");
    child.env("ACCRT_PROFILE", &path).succeeds();
    let events: Vec<Value> = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let calls = Vec::from_iter(events.iter().filter(|event| event["name"] == LOOP && event["ph"] == "X"));
    assert_eq!(Vec::from_iter(calls.iter().map(|call| call["args"]["bytes"].as_u64())), [Some(24_000); 10]);
    let time = |event: &Value, key: &str| event[key].as_f64().unwrap();
    assert!(calls.is_sorted_by(|first, next| time(first, "ts") + time(first, "dur") <= time(next, "ts") + 1e-3));
    assert!(events.iter().any(|event| event["args"]["name"] == "a \"worker\""));
}

#[test]
fn a_timeline_that_cannot_be_written_is_refused_at_the_start() {
    let mut child = Child::on_this_device(crate::child::run_a_loop);
    let path = child.path("absent/trace.json");
    child.env("ACCRT_PROFILE", &path).fails_with(&[&format!("cannot write the profile to {}", path.display())]);
}

#[test]
#[accrt::offload]
fn timing_waits_for_the_loops_inside() {
    let (pause, mut sums) = (Duration::from_millis(5), Array::zeros(10));
    let (result, time) = accrt::time(|| {
        thread::sleep(pause);
        accumulate(&[1.0; 10], &mut sums);
        7
    });
    assert!(result == 7 && time >= pause);

    let beyond = || {
        #[acc(parallel loop)]
        for i in 0..11 {
            sums[i] = 0.0;
        }
    };
    assert!(crate::oracle::panic_of(|| accrt::time(beyond)).contains("the index is 10"));
}

#[cfg(feature = "gpu")]
mod with_kernels {
    use super::*;

    #[test]
    #[ignore = "needs a GPU or the shim"]
    fn joined_loops_have_a_row_and_a_share_of_the_peak() {
        let mut child = Child::on_this_device(|| crate::info::with_kernels::convey(150));
        let cache = child.path("empty");
        child.env("ACCRT_PROFILE", "1").env("ACCRT_CACHE_DIR", cache).env("ACCRT_OPTIMIZE", "fusion,replay");
        let (_, stderr) = child.succeeds();
        let [shifts, adds] = ["// shifts", "// adds"].map(crate::info::line_of);
        let [alone, plain] = [adds, shifts].map(|line| row(&stderr, &format!("info.rs:{line} `convey`")));
        let fused = row(&stderr, " fused");
        assert_eq!(fused[0].parse::<u32>().unwrap() + alone[0].parse::<u32>().unwrap(), 150);
        assert!(plain[0] == "150" && plain[5].ends_with('%'));
        assert_eq!(row(&stderr, &format!("compiling convey_line{shifts}"))[0], "1");
    }
}
