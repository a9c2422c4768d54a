//! Plain slices outside any region, which travel at each loop; sections, views and pinned arrays; and queues.

use crate::table::{Table, bandwidth, seconds};
use accrt::{Array, View};

#[accrt::offload]
fn total(values: &[f64]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum))]
    for i in 0..values.len() {
        sum += values[i];
    }
    sum
}

#[accrt::offload]
fn number(values: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = i as f64;
    }
}

#[accrt::offload]
fn negate(input: &[f64], output: &mut [f64]) {
    #[acc(parallel loop)]
    for i in 0..input.len() {
        output[i] = -input[i];
    }
}

#[accrt::offload]
fn largest(values: &Array<f64>) -> f64 {
    let mut most = 0.0_f64;
    #[acc(parallel loop reduction(max: most))]
    for i in 0..values.len() {
        most = most.max(values[i]);
    }
    most
}

#[accrt::offload]
fn renumber(values: &mut Array<f64>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        values[i] = i as f64;
    }
}

#[accrt::offload]
fn total_of_section(records: &[[[f64; 8]; 6]]) -> f64 {
    let mut sum = 0.0;
    #[acc(parallel loop reduction(+: sum) copyin(records[..][0..3]))]
    for record in records {
        for row in &record[..3] {
            sum += row.iter().sum::<f64>();
        }
    }
    sum
}

#[accrt::offload]
fn total_of_view(view: View<f64, 2>) -> f64 {
    let ([rows, columns], mut sum) = (view.shape(), 0.0);
    #[acc(parallel loop collapse(2) reduction(+: sum))]
    for j in 0..rows {
        for i in 0..columns {
            sum += view[[j, i]];
        }
    }
    sum
}

#[accrt::offload]
fn small(table: &mut Table, bytes: usize) {
    const CALLS: usize = 200;
    let [up, down] = ["small-up", "small-down"].map(|name| format!("{name} {bytes}"));
    if table.wants(&up) || table.wants(&down) {
        let mut a = Array::from(vec![0.0; bytes / size_of::<f64>()]);
        let time = seconds(CALLS as u32, || {
            a.as_mut_slice()[0] = 1e9;
            acc!(update device(a));
        });
        table.add(&up, "accrt", (time * 1e6, "us/call"), largest(&a) == 1e9);
        // Only a loop gives the device something to send, and that is not timed.
        let mut times = Vec::from_iter((0..CALLS).map(|_| {
            renumber(&mut a);
            accrt::time(|| acc!(update self(a))).1
        }));
        times.sort();
        let right = a.iter().zip(0..).all(|(value, at)| *value == f64::from(at));
        table.add(&down, "accrt", (times[CALLS / 2].as_secs_f64() * 1e6, "us/call"), right);
    }
}

/// Each chunk takes about as long to compute as to come and go.
#[accrt::offload]
fn chunked(input: &[f64], output: &mut [f64], queues: i32) {
    const CHUNKS: usize = 12;
    #[acc(data create(input, output))]
    for chunk in 0..CHUNKS {
        let [start, end] = [chunk, chunk + 1].map(|chunk| chunk * input.len() / CHUNKS);
        let queue = if queues == 0 { accrt::ASYNC_SYNC } else { chunk as i32 % queues };
        acc!(update device(input[start..end]) async(queue));
        #[acc(parallel loop async(queue))]
        for i in start..end {
            output[i] = (0..7001).fold(input[i], |value, _| 1.0 - value);
        }
        acc!(update self(output[start..end]) async(queue));
    }
}

pub fn run(table: &mut Table) {
    [8, 4096, 65536, 1_000_000].into_iter().for_each(|bytes| small(table, bytes));
    if table.wants("queues 192MB") {
        let input = Vec::from_iter((0..24_000_000).map(f64::from));
        for (variant, queues) in [("accrt: no async", 0), ("accrt: three queues", 3)] {
            let mut output = vec![0.0; input.len()];
            let time = seconds(1, || chunked(&input, &mut output, queues));
            let right = output.iter().zip(&input).all(|(out, own)| *out == 1.0 - own);
            table.add("queues 192MB", variant, (time * 1e3, "ms"), right);
        }
    }
    for megabytes in [38, 192] {
        let [up, down, both] = ["upload", "download", "in-out"].map(|name| format!("{name} {megabytes}MB"));
        if ![&up, &down, &both].iter().any(|name| table.wants(name)) {
            continue;
        }
        let (bytes, len) = (megabytes * 1_000_000, megabytes * 1_000_000 / size_of::<f64>());
        let (input, mut output, mut sum) = (Vec::from_iter((0..len).map(|i| i as f64)), vec![0.0; len], 0.0);
        let time = seconds(1, || sum = total(&input));
        table.add(&up, "accrt", bandwidth(bytes, time), sum == (len * (len - 1) / 2) as f64);
        let (count, records) = (len / 48, input.as_chunks().0.as_chunks().0);
        let half = input[..48 * count].chunks(48).flat_map(|record| &record[..24]).sum::<f64>();
        let time = seconds(1, || sum = total_of_section(records));
        table.add(&up, "accrt: half of each record, as a section", bandwidth(bytes / 2, time), sum == half);
        let view = View::new(&input[..48 * count], [count, 48]).section([0..count, 0..24]);
        let time = seconds(1, || sum = total_of_view(view));
        table.add(&up, "accrt: half of each record, as a view", bandwidth(bytes / 2, time), sum == half);
        let time = seconds(1, || number(&mut output));
        table.add(&down, "accrt", bandwidth(bytes, time), output == input);
        let mut pinned = Array::pinned(len);
        pinned.copy_from_slice(&input);
        let time = seconds(1, || {
            // Only the host's copy is left.
            pinned.as_mut_slice();
            sum = largest(&pinned);
        });
        table.add(&up, "accrt: pinned", bandwidth(bytes, time), sum == (len - 1) as f64);
        let time = seconds(1, || {
            renumber(&mut pinned);
            pinned.as_slice();
        });
        table.add(&down, "accrt: pinned", bandwidth(bytes, time), *pinned == input);
        let time = seconds(1, || negate(&input, &mut output));
        table.add(&both, "accrt", (time * 1e3, "ms"), output.iter().zip(&input).all(|(out, own)| *out == -own));
    }
}
