//! An array that exists only on the device is filled with 1, 2, 3, .. and summed there.
//!
//! With a Fortran directive compiler, `create` on an array that the host had never allocated crashed, and the host had
//! no room to allocate it. Here `Array::device_only` takes no host memory beside a GPU, and the same source still runs
//! on a machine that has none. Try `device_only 2000000000`, which is 16 GB.

use accrt::{Array, DeviceType};
use clap::Parser;

#[derive(Parser)]
struct Arguments {
    /// Elements in the array
    #[arg(default_value_t = 1000)]
    len: u32,
}

#[accrt::offload]
fn fill_and_sum(flux: &mut Array<u64>) -> u64 {
    let mut sum = 0;
    #[acc(data create(flux))]
    {
        #[acc(parallel loop)]
        for i in 0..flux.len() {
            flux[i] = i as u64 + 1;
        }
        #[acc(parallel loop reduction(+: sum))]
        for i in 0..flux.len() {
            sum += flux[i];
        }
    }
    sum
}

fn resident_bytes() -> usize {
    memory_stats::memory_stats().map_or(0, |memory| memory.physical_mem)
}

fn main() {
    let len = u64::from(Arguments::parse().len);
    println!("{len} elements on {}", accrt::device_name());
    // The first loops load the compiler and the kernels, which is not the array's doing.
    fill_and_sum(&mut Array::device_only(1));

    let before = resident_bytes();
    let mut flux = Array::device_only(len as usize);
    let sum = fill_and_sum(&mut flux);
    let (bytes, growth, stats) = (8 * flux.len(), resident_bytes().saturating_sub(before), accrt::stats());
    println!("sum {sum}; the array is {bytes} bytes, and the host's resident memory grew by {growth}");

    assert_eq!(sum, len * (len + 1) / 2);
    assert_eq!((stats.bytes_to_device, stats.bytes_to_host), (0, 0));
    if accrt::device_type() == DeviceType::Nvidia {
        assert!(growth < (32 << 20) + bytes / 100, "the array took host memory");
    }
}
