//! Tells the user what becomes of each loop.

use super::INFO;
use crate::data::Label;
use accrt_kernels::ir::Location;
use bytesize::ByteSize;
use parking_lot::Mutex;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

/// Launches of one loop that move an array, after which the user is advised.
const TOLERATED: u64 = 4;

/// A launch, and the topics of its transfers so far. An array may move in several pieces.
type Running = (Location, BTreeSet<String>);

thread_local! {
    /// Gone for a loop that runs in another thread-local's destructor.
    static RUNNING: RefCell<Option<Running>> = const { RefCell::new(None) };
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
    struct Restore(Option<Running>);
    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = RUNNING.try_with(|running| running.replace(self.0.take()));
        }
    }
    let _restore =
        Restore(RUNNING.try_with(|running| running.replace(Some((location, BTreeSet::new())))).ok().flatten());
    work()
}

pub(crate) fn transfer(is_upload: bool, Label { name, file, line }: Label, bytes: usize) {
    let topic = format!("{} `{name}`", if is_upload { "uploads" } else { "downloads" });
    if RUNNING.try_with(|running| running.borrow().is_none()).unwrap_or(true) {
        let location = Location { file, line, column: 0 };
        if INFO.is_on() && !is_upload && mention(location, &topic) == TOLERATED {
            let help = "a region's end, an `update`, and host code that reads it or lends it as a slice each do so; \
                        an `accrt::Array` stays on the device until the host uses its elements";
            say(location, &format!("`{name}` comes back to the host again and again\nhelp: {help}"));
        }
        return;
    }
    let if_new = |(location, topics): &mut Running| (INFO.is_on() && topics.insert(topic.clone())).then_some(*location);
    let Ok(Some(location)) = RUNNING.try_with(|running| running.borrow_mut().as_mut().and_then(if_new)) else { return };
    match mention(location, &topic) {
        1 => say(location, &format!("{topic}, {}, which no clause asked for", ByteSize(bytes as u64))),
        TOLERATED => say(
            location,
            &format!("{topic} again and again\nhelp: keep it on the device, in a `data` region or an `accrt::Array`"),
        ),
        _ => {}
    }
}
