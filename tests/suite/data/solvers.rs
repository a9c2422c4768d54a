//! Whole programs whose data must stay put from the first step to the last.

use super::observe::moving;
use accrt::Array;

/// The Laplace solver of the OpenACC tutorials.
#[accrt::offload]
fn jacobi(a: &mut [f64], n: usize, steps: usize) -> Vec<f64> {
    let mut next = vec![0.0; n * n];
    let mut errors = Vec::new();
    #[acc(data copy(a) create(next))]
    for _ in 0..steps {
        let mut error = 0.0_f64;
        #[acc(parallel loop collapse(2) reduction(max: error))]
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                let at = j * n + i;
                next[at] = 0.25 * (a[at + 1] + a[at - 1] + a[at - n] + a[at + n]);
                error = error.max((next[at] - a[at]).abs());
            }
        }
        #[acc(parallel loop collapse(2))]
        for j in 1..n - 1 {
            for i in 1..n - 1 {
                a[j * n + i] = next[j * n + i];
            }
        }
        errors.push(error);
    }
    errors
}

#[test]
fn jacobi_gives_the_published_errors_in_one_round_trip() {
    const N: u64 = 64;
    let mut a = vec![0.0; (N * N) as usize];
    a[..N as usize].fill(1.0);
    let interior_span = N * N - 2 * (N + 1);
    let errors = moving(N * N + interior_span, interior_span, || jacobi(&mut a, N as usize, 101));
    assert_eq!(format!("{:.6} {:.6}", errors[0], errors[100]), "0.250000 0.002397");
}

struct Heat {
    now: Array<f64, 2>,
    next: Array<f64, 2>,
    rate: f64,
}

impl Heat {
    #[accrt::offload]
    fn step(&mut self) {
        let [rows, columns] = self.now.shape();
        #[acc(parallel loop collapse(2))]
        for j in 1..rows - 1 {
            for i in 1..columns - 1 {
                let around = self.now[[j - 1, i]] + self.now[[j + 1, i]] + self.now[[j, i - 1]] + self.now[[j, i + 1]];
                self.next[[j, i]] = self.now[[j, i]] + self.rate * (around - 4.0 * self.now[[j, i]]);
            }
        }
        std::mem::swap(&mut self.now, &mut self.next);
    }
}

#[test]
fn arrays_in_a_struct_stay_on_the_device_across_methods() {
    let mut heat = Heat { now: Array::zeros([31, 41]), next: Array::zeros([31, 41]), rate: 0.25 };
    heat.now[[15, 20]] = 1.0;
    // The stencil never reads the first and last corners.
    moving(31 * 41 - 2, 0, || (0..9).for_each(|_| heat.step()));
    assert_eq!(heat.now[[15, 29]], 0.25_f64.powi(9));
    assert_eq!(heat.now.to_vec().iter().sum::<f64>(), 1.0);
}
