//! Tells the user what becomes of each loop.

use super::INFO;
use crate::data::Label;
use accrt_kernels::ir::Location;
use bytesize::ByteSize;
use parking_lot::Mutex;
use std::cell::Cell;
use std::collections::BTreeMap;

/// Uploads of one array by one loop, after which the user is advised.
const TOLERATED: u64 = 4;

thread_local! {
    static RUNNING: Cell<Option<Location>> = const { Cell::new(None) };
}

/// How often the topic has come up for this loop, this time included.
pub(crate) fn mention(Location { file, line, .. }: Location, topic: &str) -> u64 {
    static MENTIONS: Mutex<BTreeMap<(&str, u32, String), u64>> = Mutex::new(BTreeMap::new());
    *MENTIONS.lock().entry((file, line, topic.to_string())).and_modify(|count| *count += 1).or_insert(1)
}

/// Says something of a loop, unless it has been said.
pub(crate) fn say(location: Location, text: &str) {
    if mention(location, text) == 1 {
        eprintln!("accrt: {location}: {}", text.replace('\n', "\n  "));
    }
}

/// As [`say`], if the report is on.
#[inline]
pub(crate) fn report(location: Location, text: impl FnOnce() -> String) {
    if INFO.is_on() {
        say(location, &text());
    }
}

/// Runs `work`, whose transfers are those that this loop needs.
pub(crate) fn during<T>(location: Location, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Location>);
    impl Drop for Restore {
        fn drop(&mut self) {
            RUNNING.set(self.0);
        }
    }
    let _restore = Restore(RUNNING.replace(Some(location)));
    work()
}

pub(crate) fn transfer(is_upload: bool, Label { name, .. }: Label, bytes: usize) {
    let Some(location) = RUNNING.get().filter(|_| INFO.is_on()) else { return };
    let topic = format!("{} `{name}`", if is_upload { "uploads" } else { "downloads" });
    match mention(location, &topic) {
        1 => say(location, &format!("{topic}, {}, which no clause asked for", ByteSize(bytes as u64))),
        TOLERATED => say(
            location,
            &format!("{topic} again and again\nhelp: keep it on the device, in a `data` region or an `accrt::Array`"),
        ),
        _ => {}
    }
}
