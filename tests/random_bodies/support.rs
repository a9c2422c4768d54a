//! The types and routines that every random program may use.

use accrt::{Float, Value};

/// Nested enums, in whatever layout rustc gives them.
pub type Record = Pair<i8, Either<Option<u16>, [f32; 2]>>;

#[derive(Clone, Copy, Debug, Value)]
pub struct Output {
    /// What the iteration saw on its way, and then a digest of each variable.
    pub digests: [u64; 12],
    pub record: Record,
}

pub fn record(index: u64) -> Record {
    let right = |flag| Either::Right { value: [index as f32, -0.5], flag };
    let variants = [Either::Neither, Either::Left(None), Either::Left(Some(index as u16)), right(false), right(true)];
    Pair { first: index as i8 - 9, second: variants[index as usize % variants.len()] }
}

macro_rules! row {
    ($($integers:ident: $integer:ty),*; $($floats:ident: $float:ty),*) => {
        /// The inputs of one iteration.
        #[derive(Clone, Copy, Debug, Value)]
        pub struct Row {
            $(pub $integers: [$integer; 2],)*
            $(pub $floats: [$float; 2],)*
            pub flag: bool,
            pub record: Record,
        }

        impl Row {
            /// Small numbers keep clear of overflow. The higher the index, the more of them are edges or noise.
            pub fn numbered(index: u64) -> Row {
                let mut state = index;
                let mut draw = || {
                    state = mix(state, 1);
                    (state % 64 < index, (state >> 8) as usize, u128::from(state) << 64 | u128::from(mix(state, 2)))
                };
                Row {
                    $($integers: [draw(), draw()].map(|(is_wild, choice, noise)| {
                        let wild = [0, !0, !2, <$integer>::MIN, <$integer>::MAX, noise as $integer, noise as $integer];
                        if is_wild { wild[choice % wild.len()] } else { (choice % 9 + 1) as $integer }
                    }),)*
                    $($floats: [draw(), draw()].map(|(is_wild, choice, noise)| {
                        let wild = [0.0, -0.0, <$float>::NAN, <$float>::INFINITY, <$float>::MIN, 1e-42, noise as $float];
                        if is_wild { wild[choice % wild.len()] } else { (choice % 999) as $float / 70.0 - 4.0 }
                    }),)*
                    flag: draw().1 % 2 == 0,
                    record: record(index),
                }
            }
        }
    };
}

row! {
    i8s: i8, i16s: i16, i32s: i32, i64s: i64, i128s: i128, isizes: isize,
    u8s: u8, u16s: u16, u32s: u32, u64s: u64, u128s: u128, usizes: usize;
    f32s: f32, f64s: f64
}

#[derive(Clone, Copy, Debug, Value)]
pub struct Pair<A, B> {
    pub first: A,
    pub second: B,
}

#[derive(Clone, Copy, Debug, Value)]
pub enum Either<A, B> {
    Neither,
    Left(A),
    Right { value: B, flag: bool },
}

#[accrt::routine]
impl<A: Value, B: Value> Pair<A, B> {
    pub fn swapped(self) -> Pair<B, A> {
        Pair { first: self.second, second: self.first }
    }

    pub fn set_first(&mut self, first: A) {
        self.first = first;
    }
}

#[accrt::routine]
impl<A: Value, B: Value> Either<A, B> {
    pub fn left_or(&self, default: A) -> A {
        let Either::Left(left) = self else { return default };
        *left
    }
}

#[accrt::routine]
pub fn mix(all: u64, one: u64) -> u64 {
    let product = (all.rotate_left(23) ^ one).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 29
}

/// Devices differ in the sign and payload of a NaN.
#[accrt::routine]
pub fn tame<T: Float>(value: T) -> T {
    if value.is_nan() { T::PI } else { value }
}

#[accrt::routine]
pub fn float_bits(value: f64) -> u64 {
    tame(value).to_bits()
}

#[accrt::routine]
pub fn integer_bits(value: u128) -> u64 {
    (value as u64).wrapping_add(((value >> 64) as u64).wrapping_mul(0xbf58_476d_1ce4_e5b9))
}
