//! The benchmark's random sparse matrix.

use super::nas_random::Random;

/// In compressed rows.
pub struct Matrix {
    pub starts: Vec<usize>,
    pub columns: Vec<u32>,
    pub values: Vec<f64>,
}

/// The smallest eigenvalue before the shift is about this.
const CONDITION: f64 = 0.1;

fn sparse_vector(random: &mut Random, n: usize, nonzeros: usize, diagonal: usize) -> Vec<(usize, f64)> {
    let mut entries: Vec<(usize, f64)> = Vec::new();
    while entries.len() < nonzeros {
        let value = random.draw();
        let position = (random.draw() * n.next_power_of_two() as f64) as usize;
        if position < n && entries.iter().all(|entry| entry.0 != position) {
            entries.push((position, value));
        }
    }
    entries.retain(|entry| entry.0 != diagonal);
    entries.push((diagonal, 0.5));
    entries
}

impl Matrix {
    /// A weighted sum of the outer products of `n` sparse vectors, with its diagonal shifted.
    pub fn random(n: usize, nonzeros: usize, shift: f64) -> Matrix {
        let mut random = Random::default();
        random.draw();
        let mut rows = Vec::from_iter((0..n).map(|i| vec![(i, CONDITION - shift)]));
        for i in 0..n {
            let vector = sparse_vector(&mut random, n, nonzeros, i);
            let weight = CONDITION.powf(i as f64 / n as f64);
            for &(row, left) in &vector {
                rows[row].extend(vector.iter().map(|&(column, right)| (column, weight * left * right)));
            }
        }

        let mut matrix = Matrix { starts: vec![0], columns: Vec::new(), values: Vec::new() };
        for mut row in rows {
            row.sort_by_key(|term| term.0);
            for terms in row.chunk_by(|a, b| a.0 == b.0) {
                matrix.columns.push(terms[0].0 as u32);
                matrix.values.push(terms.iter().map(|term| term.1).sum());
            }
            matrix.starts.push(matrix.values.len());
        }
        matrix
    }
}
