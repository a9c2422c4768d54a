//! Sizes and numbers of launches that only a real GPU gets through in good time.

use crate::oracle::{assert_identical, noise};
use accrt::Array;

#[test]
#[ignore = "needs a GPU"]
#[accrt::offload]
fn a_flat_loop_passes_four_billion_elements() {
    const LEN: usize = (1 << 32) + 12_345;
    let mut bytes = Array::<u8>::device_only(LEN);
    #[acc(parallel loop)]
    for i in 0..LEN {
        bytes[i] = (i % 251) as u8 + 1;
    }
    let (mut right, mut sum, mut last) = (0_usize, 0_usize, 0_usize);
    #[acc(parallel loop reduction(+: right, sum) reduction(max: last))]
    for i in 0..LEN {
        right += usize::from(bytes[i] == (i % 251) as u8 + 1);
        sum += bytes[i] as usize;
        last = last.max(i);
    }
    let triangle = |n: usize| n * (n + 1) / 2;
    assert_eq!((right, sum, last), (LEN, LEN / 251 * triangle(251) + triangle(LEN % 251), LEN - 1));
}

#[test]
#[ignore = "needs a GPU"]
#[accrt::offload]
fn a_nest_passes_four_billion_elements() {
    let [nz, ny, nx] = [1031, 2053, 2039];
    let mut bytes = Array::<u8, 3>::device_only([nz, ny, nx]);
    #[acc(parallel loop collapse(3))]
    for k in 0..nz {
        for j in 0..ny {
            for i in 0..nx {
                bytes[[k, j, i]] += (((k * ny + j) * nx + i) % 251) as u8 + 1;
            }
        }
    }
    let (flat, mut right) = (bytes.reshape::<1>(nz * ny * nx), 0_usize);
    #[acc(parallel loop collapse(2) reduction(+: right))]
    for row in 0..nz * ny {
        for i in 0..nx {
            right += usize::from(flat[row * nx + i] == ((row * nx + i) % 251) as u8 + 1);
        }
    }
    assert!(flat.len() > 1 << 32);
    assert_eq!(right, flat.len());
}

twins! {
    /// Chaotic, so that one stale read anywhere changes everything.
    fn stir(now: &Array<f64>, next: &mut Array<f64>) {
        let len = now.len();
        #[acc(parallel loop)]
        for i in 0..len {
            next[i] = (3.0 * now[(i + len / 2) % len] + now[len - 1 - i] + 0.1).fract();
        }
    }
}

#[test]
#[ignore = "needs a GPU"]
fn thousands_of_small_launches_each_see_the_one_before() {
    let evolve = |len: usize, step: fn(&Array<f64>, &mut Array<f64>)| {
        let (mut now, mut next) = (Array::from(noise(len)), Array::zeros(len));
        for _ in 0..5000 {
            step(&now, &mut next);
            std::mem::swap(&mut now, &mut next);
        }
        now.to_vec()
    };
    for len in [33, 3001] {
        assert_identical(evolve(len, stir), evolve(len, stir::plain));
    }
}
