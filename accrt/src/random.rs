//! Random numbers that are the same on every device, however a loop is shared out.
//!
//! The generator is Philox4x32-10, of Salmon, Moraes, Dror and Shaw (2011). It is not for cryptography.

use crate::{Value, routine};

const MULTIPLIERS: [u64; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];

/// The four random words that a key gives for a counter.
#[routine]
pub fn philox(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let ([mut a, mut b, mut c, mut d], [mut first, mut second]) = (counter, key);
    for _ in 0..10 {
        let (low, high) = (MULTIPLIERS[0].wrapping_mul(a as u64), MULTIPLIERS[1].wrapping_mul(c as u64));
        (a, b, c, d) = ((high >> 32) as u32 ^ b ^ first, high as u32, (low >> 32) as u32 ^ d ^ second, low as u32);
        (first, second) = (first.wrapping_add(KEY_STEPS[0]), second.wrapping_add(KEY_STEPS[1]));
    }
    [a, b, c, d]
}

/// One of a seed's 2⁶⁴ streams. Give each iteration of a loop its own.
#[derive(Clone, Copy, Debug, Value)]
pub struct Philox {
    seed: u64,
    stream: u64,
    drawn: u64,
    /// The second half of the last block.
    spare: u64,
}

#[routine]
impl Philox {
    /// The start of a stream.
    pub fn new(seed: u64, stream: u64) -> Philox {
        Philox { seed, stream, drawn: 0, spare: 0 }
    }

    /// The next two words, the first in the low half. The counter has the block's number and then the stream's.
    pub fn next_u64(&mut self) -> u64 {
        let (Philox { seed, stream, drawn, spare }, block) = (*self, self.drawn >> 1);
        self.drawn = drawn.wrapping_add(1);
        if drawn & 1 == 1 {
            return spare;
        }
        let counter = [block as u32, (block >> 32) as u32, stream as u32, (stream >> 32) as u32];
        let [a, b, c, d] = philox(counter, [seed as u32, (seed >> 32) as u32]);
        self.spare = c as u64 | (d as u64) << 32;
        a as u64 | (b as u64) << 32
    }

    /// A multiple of 2⁻⁵³ in `0.0..1.0`.
    pub fn next_f64(&mut self) -> f64 {
        (self.next_u64() >> 11) as f64 * (0.5 * f64::EPSILON)
    }
}
