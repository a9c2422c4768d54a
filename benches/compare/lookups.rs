//! Finding an array by its address, among many in the mapping table.

use crate::table::{Table, seconds};

const ENTRIES: usize = 100_000;
const WORKLOAD: &str = "lookup in 100000";

/// The rows are visited out of order, so that few lookups find their entry in the cache.
fn time_lookups(rows: &[Vec<f64>]) -> (f64, bool) {
    let (mut at, mut right) = (0, true);
    let time = seconds(ENTRIES as u32, || {
        at = (at + 61_803) % ENTRIES;
        right &= accrt::is_present(&rows[at][1..]);
    });
    (time, right)
}

#[accrt::offload]
pub fn run(table: &mut Table) {
    if table.wants(WORKLOAD) {
        let rows = Vec::from_iter((0..ENTRIES).map(|row| vec![0.0; 2 + row % 30]));
        #[acc(data create(rows))]
        {
            let (time, right) = time_lookups(&rows);
            table.add(WORKLOAD, "accrt", (time * 1e6, "us/call"), right);
        }
    }
}
