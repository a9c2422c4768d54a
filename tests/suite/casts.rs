//! Every `as` between primitives, at the values where it truncates, rounds or saturates.

/// Each power of two with its neighbours, and integers that round differently by way of `f64`.
fn integer_edges() -> impl Iterator<Item = u128> {
    let powers = [0, 7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 127].map(|bit| 1_u128 << bit);
    let near = powers.into_iter().flat_map(|power| [power - 1, power, power + 1]);
    let ties = [(1 << 24) + 3, (1 << 60) + (1 << 36) + 1, (1 << 100) + (1 << 76) + 1, (1 << 100) + (1 << 47) + 1];
    near.chain(ties).flat_map(|value| [value, value.wrapping_neg()])
}

fn float_edges() -> impl Iterator<Item = f64> {
    let powers = [0, 7, 8, 15, 16, 31, 32, 63, 64, 127, 128].map(|exponent| 2_f64.powi(exponent));
    let near = |power: f64| [power - 0.5, power.next_down(), (power as f32).next_down().into(), power, power + 1.0];
    let special = [0.0, 1e-40, 5e-324, 0.1, f64::MAX, f64::INFINITY, f64::NAN];
    powers.into_iter().flat_map(near).chain(special).flat_map(|value| [value, -value])
}

macro_rules! casts_from {
    ($($test:ident: $ty:ty $(as $bridge:ty)? = $edges:expr;)*) => {$(
        #[allow(clippy::unnecessary_cast)]
        mod $test {
            twins! {
                fn cast(values: &[$ty]) -> (Vec<u128>, Vec<f64>) {
                    let (mut whole, mut real) = (vec![0; 12 * values.len()], vec![0.0; 2 * values.len()]);
                    #[acc(parallel loop)]
                    for i in 0..values.len() {
                        let (value, at) = (values[i], 12 * i);
                        whole[at] = value as i8 as u128;
                        whole[at + 1] = value as i16 as u128;
                        whole[at + 2] = value as i32 as u128;
                        whole[at + 3] = value as i64 as u128;
                        whole[at + 4] = value as i128 as u128;
                        whole[at + 5] = value as isize as u128;
                        whole[at + 6] = value as u8 as u128;
                        whole[at + 7] = value as u16 as u128;
                        whole[at + 8] = value as u32 as u128;
                        whole[at + 9] = value as u64 as u128;
                        whole[at + 10] = value as u128;
                        whole[at + 11] = value as usize as u128;
                        real[2 * i] = value $(as $bridge)? as f32 as f64;
                        real[2 * i + 1] = value $(as $bridge)? as f64;
                    }
                    (whole, real)
                }
            }

            #[test]
            fn casts_as_rust_does() {
                let values: Vec<_> = $edges.map(|value| value as $ty).collect();
                assert_agree!(cast(&values));
            }
        }
    )*};
}

casts_from! {
    from_bool: bool as u8 = [false, true].into_iter();
    from_i8: i8 = super::integer_edges();
    from_i16: i16 = super::integer_edges();
    from_i32: i32 = super::integer_edges();
    from_i64: i64 = super::integer_edges();
    from_i128: i128 = super::integer_edges();
    from_isize: isize = super::integer_edges();
    from_u8: u8 = super::integer_edges();
    from_u16: u16 = super::integer_edges();
    from_u32: u32 = super::integer_edges();
    from_u64: u64 = super::integer_edges();
    from_u128: u128 = super::integer_edges();
    from_usize: usize = super::integer_edges();
    from_f32: f32 = super::float_edges();
    from_f64: f64 = super::float_edges();
}
