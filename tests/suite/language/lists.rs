//! Arrays of arrays, such as `Vec<Vec<T>>`.

use crate::oracle::{noise, panic_of};
use accrt::Array;

#[derive(Debug, accrt::Value)]
struct Species {
    mass: f64,
    density: Vec<f64>,
    moments: [f64; 2],
}

fn ragged(rows: usize) -> Vec<Vec<f64>> {
    (0..rows).map(|row| noise(row * 3 % 7)).collect()
}

twins! {
    fn relaxed(rows: usize, columns: usize) -> Vec<Vec<f64>> {
        let now = Vec::from_iter(noise(rows * columns).chunks(columns).map(<[f64]>::to_vec));
        let mut next = vec![vec![7.0; columns]; rows];
        #[acc(parallel loop collapse(2))]
        for j in 1..rows - 1 {
            for i in 1..columns - 1 {
                next[j][i] = 0.25 * (now[j - 1][i] + now[j + 1][i] + now[j][i - 1] + now[j][i + 1]);
            }
        }
        next
    }

    fn centred(mut rows: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
        #[acc(parallel loop)]
        for row in rows.iter_mut() {
            let mean = row.iter().sum::<f64>() / row.len() as f64;
            row.iter_mut().for_each(|value| *value -= mean);
        }
        rows
    }

    fn column(rows: &[Vec<f64>], at: usize) -> Vec<f64> {
        let mut values = vec![0.0; rows.len()];
        #[acc(parallel loop)]
        for j in 0..rows.len() {
            values[j] = rows[j][at];
        }
        values
    }

    fn in_a_region(rows: usize) -> (Vec<Vec<f64>>, f64) {
        let (mut now, mut next, mut seen) = (ragged(rows), ragged(rows), 0.0);
        #[acc(data copy(now) create(next))]
        for step in 0..5 {
            #[acc(parallel loop)]
            for j in 0..now.len() {
                for i in 0..now[j].len() {
                    next[j][i] = now[j][i] * 1.5 + j as f64;
                }
            }
            std::mem::swap(&mut now, &mut next);
            match step {
                1 => seen = now[1][2],
                2 => now[2][0] = seen,
                3 => [&mut now, &mut next].into_iter().for_each(|rows| rows.insert(0, vec![1.0; 9])),
                _ => {}
            }
        }
        (now, seen)
    }

    fn mixed(len: usize) -> (Vec<Species>, Vec<f64>) {
        let species = |mass| Species { mass, density: noise(len), moments: [0.0, 1.0] };
        let (mut species, mut fields) = ([1.0, 4.0, 9.0].map(species), [Array::zeros(len), Array::from(noise(len))]);
        #[acc(parallel loop)]
        for i in 0..len {
            for own in &mut species {
                own.density[i] *= own.mass;
                fields[0][i] += own.density[i] * fields[1][i];
            }
        }
        #[acc(parallel loop)]
        for s in 0..3 {
            species[s].moments[s % 2] += species[s].density.iter().sum::<f64>();
        }
        (species.into(), fields[0].to_vec())
    }

    fn scattered(targets: &[Vec<usize>]) -> Vec<usize> {
        let mut owners = vec![0; 9];
        #[acc(parallel loop)]
        for (j, own) in targets.iter().enumerate() {
            for &target in own {
                owners[target] = j + 1;
            }
        }
        owners
    }
}

#[test]
fn a_grid_may_be_a_vec_of_rows() {
    assert_agree!(relaxed(9, 11));
}

#[test]
fn rows_may_differ_in_length_or_be_empty() {
    assert_agree!(centred(ragged(12)));
    assert_agree!(centred(ragged(1)));
}

#[test]
fn each_row_is_checked_against_its_own_length() {
    assert_agree!(column(&ragged(5)[1..], 1));
    assert_fail_alike!(column(&ragged(5)[1..], 2));
}

#[test]
fn mapped_rows_follow_what_the_host_does_to_them() {
    assert_agree!(in_a_region(6));
}

#[test]
fn a_list_may_hold_structs_or_arrays() {
    assert_agree!(mixed(20));
}

#[test]
fn a_scatter_through_lists_is_checked() {
    assert_agree!(scattered(&[vec![1, 5], vec![], vec![0, 8, 2]]));
    let message = panic_of(|| scattered(&[vec![1, 5], vec![], vec![0, 5, 2]]));
    assert!(message.contains("are not independent"), "{message}");
}

twins! {
    fn staggered(n: usize, steps: usize, reach: usize) -> [Vec<f64>; 3] {
        let mut fields = [noise(n), noise(n + 1), Vec::new()];
        #[acc(data copy(fields))]
        for _ in 0..steps {
            #[acc(parallel loop)]
            for i in 0..n {
                fields[0][i] += fields[1][i + reach] - fields[1][i];
            }
            #[acc(parallel loop)]
            for i in 1..n {
                fields[1][i] += fields[0][i] - fields[0][i - 1];
            }
            fields.swap(1, 2);
            fields.swap(1, 2);
        }
        fields
    }

    fn paired(n: usize) -> [Species; 2] {
        let mut pair = [1.0, 2.0].map(|mass| Species { mass, density: noise(n), moments: [mass, 3.0] });
        #[acc(parallel loop)]
        for i in 0..n {
            pair[0].density[i] = pair[1].mass * pair[1].density[n - 1 - i] + pair[0].moments[i % 2];
        }
        pair
    }
}

#[test]
fn constants_choose_among_a_fixed_number_of_arrays() {
    assert_agree!(staggered(100, 3, 1));
    assert_fail_alike!(staggered(100, 1, 2));
    assert_agree!(paired(9));
}

#[test]
#[accrt::offload]
fn a_race_in_one_array_of_a_fixed_list_is_refused() {
    let mut fields = [vec![0; 9], vec![0; 9]];
    let message = panic_of(|| {
        #[acc(parallel loop)]
        for i in 0..8 {
            fields[1][i] = fields[1][i + 1] + fields[0][i];
        }
    });
    assert!(message.contains("`fields[1]`"), "{message}");
}

struct Pair([Vec<f64>; 2]);

#[accrt::offload]
impl Pair {
    fn fill(&mut self) {
        #[acc(parallel loop)]
        for i in 0..self.0[0].len() {
            self.0[1][i] = self.0[0][i].powi(2);
        }
    }

    #[accrt::offload(callee)]
    fn add_to(&self, sums: &mut [f64]) {
        #[acc(parallel loop)]
        for i in 0..sums.len() {
            sums[i] += self.0[1][i];
        }
    }
}

#[test]
fn offload_on_an_impl_covers_its_methods() {
    let (mut pair, mut sums) = (Pair([vec![2.0, 3.0], vec![0.0; 2]]), [1.0; 2]);
    pair.fill();
    pair.add_to(&mut sums);
    assert_eq!(sums, [5.0, 10.0]);
}
