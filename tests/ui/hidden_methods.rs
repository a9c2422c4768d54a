//! Traits whose methods rustc prefers to the standard ones of the same names.

trait Own: Sized {
    fn first(&self) -> usize {
        9
    }

    fn len(&self) -> usize {
        9
    }

    fn abs(&self) -> usize {
        9
    }

    fn position(self, _: usize) -> usize {
        9
    }

    fn nrows(&self) -> usize {
        9
    }

    fn is_some(self) -> usize {
        9
    }
}

impl Own for Vec<f64> {}
impl Own for [f64; 2] {}
impl Own for &mut [f64] {}
impl Own for f64 {}
impl Own for Option<f64> {}
impl Own for std::ops::Range<usize> {}

#[accrt::routine]
fn hidden(vector: &Vec<f64>, pair: [f64; 2], slice: &mut [f64], number: &f64) {
    vector.first();
    vector.nrows();
    pair.len();
    slice.len();
    number.abs();
    (0..3_usize).position(1);
    Some(*number).is_some();
}

#[accrt::routine]
fn standard(vector: &Vec<f64>, number: &f64) -> f64 {
    vector[..].first().unwrap() + (*number).abs() + vector.len() as f64
}

fn main() {}
