//! Arrays that have no host side.

use super::loops::{array_total, increment_array};
use super::observe::{assert_panics, moving};
use accrt::Array;

#[test]
#[accrt::offload]
fn filling_and_summing_moves_no_byte() {
    let mut flux = Array::<i64>::device_only(1000);
    moving(0, 0, || {
        #[acc(data create(flux))]
        {
            #[acc(parallel loop)]
            for i in 0..1000 {
                flux[i] = i as i64 + 1;
            }
            assert_eq!(array_total(&flux), 500_500);
        }
    });
}

#[test]
fn to_vec_is_the_way_out() {
    let mut a = Array::device_only(10);
    assert_eq!(a.to_vec(), [0; 10]);
    increment_array(&mut a);
    assert_eq!(moving(0, 10, || a.to_vec()), [1; 10]);
    assert_eq!(format!("{a:?}"), "Array { shape: [10], .. }");
}

#[test]
#[accrt::offload]
fn host_access_panics_on_every_device() {
    const REFUSAL: [&str; 3] = ["device-only array created at", file!(), "`to_vec()`"];
    let mut a = Array::device_only(10);
    increment_array(&mut a);
    assert_panics(&REFUSAL, || a[0]);
    assert_panics(&REFUSAL, || a[0] = 1);
    assert_panics(&REFUSAL, || a.as_slice().len());
    assert_panics(&REFUSAL, || a.clone());
    assert_panics(&REFUSAL, || {
        #[acc(parallel loop if(a.is_empty()))]
        for i in 0..a.len() {
            a[i] += 1;
        }
    });
    assert_eq!(array_total(&a), 10);
}
