//! Time steps over arrays that do not fit. A GPU runs many of them on each part.

use crate::oracle::noise;
use crate::{increment, total, with_room};
use accrt::{Array, DeviceType};

const NX: usize = 40;

#[derive(Clone, Copy, PartialEq)]
enum Style {
    Swap,
    Copy,
    /// A wall of `phi` changes at each step.
    CopyWithWall,
}

twins! {
    /// Host code looks at `next` every `pause` steps.
    fn heat(ny: usize, steps: usize, pause: usize, style: Style) -> [Vec<f64>; 3] {
        let (mut phi, mut next, mut looks) = (noise(ny * NX), vec![0.5; ny * NX], Vec::new());
        let weights = Array::from(noise(NX));
        #[acc(data copy(phi, next))]
        for step in 1..=steps {
            let dt = 0.2 / step as f64;
            #[acc(parallel loop collapse(2))]
            for j in 1..ny - 2 {
                for i in 1..NX - 1 {
                    let at = j * NX + i;
                    next[at] = phi[at] + dt * weights[i] * (phi[at - 1] + phi[at + 1] - phi[at - NX] - phi[at + 2 * NX]);
                }
            }
            if style == Style::Swap {
                std::mem::swap(&mut phi, &mut next);
            } else {
                #[acc(parallel loop collapse(2))]
                for j in 1..ny - 2 {
                    for i in 1..NX - 1 {
                        phi[j * NX + i] = next[j * NX + i];
                    }
                }
            }
            if style == Style::CopyWithWall {
                #[acc(parallel loop)]
                for i in 0..NX {
                    phi[(ny - 1) * NX + i] = dt;
                }
            }
            if step % pause == 0 {
                looks.push(next[3 * NX + 3]);
            }
        }
        [phi, next, looks]
    }

    fn leapfrog(len: usize, steps: usize) -> (Vec<f64>, f64) {
        let (mut e, mut h, mut most) = (Array::from(noise(len)), Array::<f64>::zeros(len), 0.0_f64);
        for step in 0..steps {
            #[acc(parallel loop)]
            for i in 0..len - 1 {
                h[i] += 0.5 * (e[i + 1] - e[i]);
            }
            #[acc(parallel loop)]
            for i in 1..len {
                e[i] += 0.5 * (h[i] - h[i - 1]);
            }
            if step % 7 == 6 {
                #[acc(parallel loop reduction(max: most))]
                for i in 0..len {
                    most = most.max(h[i]);
                }
            }
        }
        (e.to_vec(), most)
    }
}

#[test]
fn every_array_has_the_plain_values_whenever_it_is_looked_at() {
    for style in [Style::Swap, Style::Copy, Style::CopyWithWall] {
        for (room, steps, pause) in [(2500, 9, 100), (5000, 40, 100), (1000, 12, 5), (8000, 7, 1)] {
            with_room(room, || assert_agree!(heat(103, steps, pause, style)));
        }
    }
    with_room(3000, || assert_agree!(leapfrog(5003, 20)));
    with_room(9000, || assert_agree!(leapfrog(20_011, 5)));
}

#[test]
fn a_gpu_moves_the_arrays_once_for_many_steps() {
    for style in [Style::Swap, Style::Copy, Style::CopyWithWall] {
        with_room(12_000, || {
            let before = accrt::stats().bytes_to_device;
            assert_agree!(heat(400, 24, 100, style));
            let passes = (accrt::stats().bytes_to_device - before) as f64 / (2 * 8 * 400 * NX) as f64;
            // With overflow checks a subscript can fault, and a loop that can is not saved up.
            let saves_up = accrt::device_type() == DeviceType::Nvidia && !cfg!(debug_assertions);
            assert!(if saves_up { passes < 1.1 } else { passes >= 12.0 }, "{passes} passes");
        });
    }
}

#[test]
fn threads_sweep_in_turn() {
    with_room(40_000, || {
        std::thread::scope(|scope| {
            for _ in 0..3 {
                scope.spawn(|| {
                    let mut a = Array::zeros(300_000);
                    (0..5).for_each(|_| increment(&mut a));
                    assert!(a.iter().all(|value| *value == 5));
                });
            }
        });
    });
}

#[test]
fn a_later_array_does_not_take_the_memory_of_earlier_loops() {
    with_room(1000, || {
        let (mut a, mut fixed) = (Array::zeros(5000), Array::device_only(1000));
        increment(&mut a);
        increment(&mut fixed);
        assert_eq!((a[4999], total(&fixed)), (1, 1000));
    });
}
