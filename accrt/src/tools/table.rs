//! The profile's totals.

use super::profile::{Category, Work};
use bytesize::ByteSize;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

#[derive(Default)]
struct Totals {
    calls: u64,
    time: Duration,
    bytes: u64,
}

pub(super) struct Table {
    rows: BTreeMap<(Category, String), Totals>,
    /// The bandwidth of the device's memory, in bytes a second.
    pub peak: Option<f64>,
}

impl Table {
    pub const fn new() -> Table {
        Table { rows: BTreeMap::new(), peak: None }
    }

    pub fn add(&mut self, Work { category, name, bytes }: Work, duration: Duration) {
        let totals = self.rows.entry((category, name)).or_default();
        *totals = Totals { calls: totals.calls + 1, time: totals.time + duration, bytes: totals.bytes + bytes };
    }
}

fn write_row(f: &mut fmt::Formatter<'_>, cells: [&str; 6], name: &str) -> fmt::Result {
    cells.iter().try_for_each(|cell| write!(f, "{cell:>11}"))?;
    writeln!(f, "  {name}")
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut rows, mut heading) = (Vec::from_iter(&self.rows), None);
        rows.sort_by_key(|((category, _), totals)| (*category, Reverse(totals.time)));
        for ((category, name), &Totals { calls, time, bytes }) in rows {
            if heading.replace(category) != Some(category) {
                write_row(f, ["calls", "ms", "µs a call", "bytes", "GB/s", "of peak"], &format!("{category:?}"))?;
            }
            let seconds = time.as_secs_f64();
            let rate = (bytes > 0 && seconds > 0.0).then(|| bytes as f64 / seconds);
            let peak = self.peak.filter(|_| *category == Category::Loops);
            let cells = [
                Some(calls.to_string()),
                Some(format!("{:.3}", seconds * 1e3)),
                Some(format!("{:.1}", seconds * 1e6 / calls as f64)),
                (bytes > 0).then(|| ByteSize(bytes).display().si().to_string()),
                rate.map(|rate| format!("{:.1}", rate / 1e9)),
                rate.zip(peak).map(|(rate, peak)| format!("{:.0}%", 100.0 * rate / peak)),
            ];
            write_row(f, cells.each_ref().map(|cell| cell.as_deref().unwrap_or("-")), name)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_are_added_up_and_the_longest_of_each_category_comes_first() {
        let mut table = Table { peak: Some(4e12), ..Table::new() };
        let rows = [(Category::Transfers, "up", 100), (Category::Loops, "a", 1), (Category::Loops, "b", 2)];
        for (category, name, milliseconds) in rows.into_iter().chain([(Category::Loops, "b", 2)]) {
            table.add(Work { category, name: name.into(), bytes: 2_000_000_000 }, Duration::from_millis(milliseconds));
        }
        let text = table.to_string();
        let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split_whitespace()).join(" ")));
        assert_eq!(lines[1..3], ["2 4.000 2000.0 4.0 GB 1000.0 25% b", "1 1.000 1000.0 2.0 GB 2000.0 50% a"]);
        assert_eq!(
            lines[3..],
            ["calls ms µs a call bytes GB/s of peak Transfers", "1 100.000 100000.0 2.0 GB 20.0 - up"]
        );
    }
}
