//! What must not grow: the cost of a launch with the number of arrays, and memory with the number of launches.

use crate::table::Table;
use accrt::Array;

const LEN: usize = 1000;
const TIMED_LAUNCHES: u64 = 1_000_000;
const LAUNCHES: usize = 10_000_000;
/// The allocators may round up, or keep, about this much.
const SLACK_KIB: f64 = 8192.0;

#[accrt::offload]
fn add(values: &mut Array<u64>, end: usize, amount: u64) {
    #[acc(parallel loop)]
    for i in 0..end {
        values[i] += amount;
    }
}

pub fn run(table: &mut Table) {
    for count in [100, 1000, 10_000] {
        let name = format!("arrays {count}");
        if table.wants(&name) {
            let (mut arrays, rounds) = (Vec::from_iter((0..count).map(|_| Array::zeros(LEN))), TIMED_LAUNCHES / count);
            // With many arrays, a graph may be made at any time, so there is no end of warming up to wait for.
            let [_, time] = [(); 2].map(|()| {
                accrt::time(|| (0..rounds).for_each(|_| arrays.iter_mut().for_each(|values| add(values, LEN, 1)))).1
            });
            let right = arrays.iter().all(|values| values[LEN - 1] == 2 * rounds);
            table.add(&name, "accrt", (time.as_secs_f64() * 1e6 / TIMED_LAUNCHES as f64, "us/call"), right);
        }
    }
    let name = "launches 10^7";
    if table.wants(name) {
        launch(LAUNCHES / 10);
        let before = kib_in_use();
        let right = launch(LAUNCHES);
        for ((side, before), after) in ["host", "device"].into_iter().zip(before).zip(kib_in_use()) {
            let growth = after - before;
            table.add(name, &format!("accrt: growth on the {side}"), (growth, "KiB"), right && growth < SLACK_KIB);
        }
    }
}

/// With a new scalar each time, and now and then a new range and a new array.
fn launch(count: usize) -> bool {
    const TURNS: u64 = 1000;
    (0..count / TURNS as usize).all(|round| {
        let mut values = Array::zeros(LEN);
        (0..TURNS).for_each(|turn| add(&mut values, 1 + round / 10 % LEN, turn));
        values[0] == TURNS * (TURNS - 1) / 2
    })
}

/// On the host, which must be Linux, and on the device.
fn kib_in_use() -> [f64; 2] {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux has it");
    let resident =
        status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB")?.parse().ok());
    let device = accrt::device_properties();
    let held = device.memory.zip(device.free_memory).map_or(device.used_memory, |(all, free)| all - free);
    [resident.expect("it is listed in kB"), held as f64 / 1024.0]
}
