//! cudarc's slices and streams.

use crate::observe::moving;
use accrt::Array;
use cudarc::driver::{CudaContext, CudaSlice};

#[test]
#[ignore = "needs a real GPU"]
#[accrt::offload]
fn loops_and_cudarc_work_on_each_others_memory() {
    let stream = CudaContext::new(accrt::device_num()).unwrap().new_stream().unwrap();
    let (mut theirs, mut own) = (Array::from(stream.clone_htod(&vec![2_i64; 1 << 20]).unwrap()), Array::zeros(1 << 20));
    let theirs = moving(0, 0, || {
        #[acc(parallel loop)]
        for i in 0..theirs.len() {
            theirs[i] *= i as i64;
        }
        let theirs = CudaSlice::try_from(theirs).unwrap();
        #[acc(host_data use_device(own))]
        {
            stream.memcpy_dtod(&theirs, own.for_writing()).unwrap();
        }
        theirs
    });
    let expected = Vec::from_iter((0..1 << 20).map(|i| 2 * i));
    assert!(stream.clone_dtoh(&theirs).unwrap() == expected && *own == expected);
    assert!(CudaSlice::try_from(own).is_err());
}
