//! The random numbers that define the inputs of the NAS Parallel Benchmarks.

/// Uniform between 0 and 1.
pub struct Random(u64);

impl Default for Random {
    fn default() -> Self {
        Random(314_159_265)
    }
}

impl Random {
    pub fn draw(&mut self) -> f64 {
        const MODULUS: u64 = 1 << 46;
        self.0 = self.0.wrapping_mul(5_u64.pow(13)) % MODULUS;
        self.0 as f64 / MODULUS as f64
    }
}
