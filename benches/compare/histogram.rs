//! Counts values into bins.

use crate::loops::scramble;
use crate::table::{RUNS, Table, bandwidth, seconds};
use accrt::Array;

const REPEATS: u32 = 10;

#[accrt::offload]
fn count_bytes(values: &Array<u8>, bins: &mut Array<u32>) {
    #[acc(parallel loop)]
    for i in 0..values.len() {
        #[acc(atomic)]
        bins[values[i] as usize] += 1;
    }
}

#[accrt::offload]
fn count_words(values: &Array<u32>, bins: &mut Array<u32>) {
    #[acc(parallel loop reduction(+: bins))]
    for i in 0..values.len() {
        bins[values[i] as usize] += 1;
    }
}

fn measure<T: accrt::Value + TryFrom<usize>>(
    table: &mut Table,
    (name, variant): (&str, &str),
    (len, bins): (usize, usize),
    count: fn(&Array<T>, &mut Array<u32>),
) {
    if table.wants(name) {
        let values = Array::from_iter((0..len).filter_map(|i| T::try_from(scramble(i) % bins).ok()));
        let (mut found, mut expected) = (Array::zeros(bins), vec![0; bins]);
        (0..len).for_each(|i| expected[scramble(i) % bins] += REPEATS * (RUNS as u32 + 1));
        let time = seconds(REPEATS, || count(&values, &mut found));
        table.add(name, variant, bandwidth(len * size_of::<T>(), time), found.as_slice() == expected);
    }
}

pub fn run(table: &mut Table) {
    measure(table, ("histogram u8/256", "accrt: atomic"), (1 << 28, 256), count_bytes);
    measure(table, ("histogram u32/4096", "accrt: reduction"), (1 << 27, 4096), count_words);
}
