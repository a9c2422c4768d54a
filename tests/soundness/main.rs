//! Safe programs that could see stale data or freed memory. What matters in each is the host's code, so they run on the
//! emulated device alone.

#[macro_use]
#[allow(dead_code, unused_macros)]
#[path = "../suite/oracle.rs"]
mod oracle;
#[allow(dead_code)]
#[path = "../suite/data/loops.rs"]
mod loops;

mod constants;
mod derefs;
mod futures;
mod limits;
mod names;
mod pools;
mod zero_sized;

fn emulate() {
    accrt::set_device(accrt::DeviceType::Emulate, 0).unwrap();
}
