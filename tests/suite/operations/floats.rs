//! The operators and methods of floats.

macro_rules! floats {
    ($($module:ident: $ty:ident),*) => {$(
        pub mod $module {
            numbers! { $ty => $ty, |a, b, c, n, result|
                result => {
                    neg: -a, abs(), signum(), floor(), ceil(), round(), round_ties_even(), trunc(), fract(),
                    copysign(b), mul_add(b, c), recip(), sqrt(), powi(n as i32 - 8), to_degrees(), to_radians(),
                    next_up(), next_down(), abs_sub(b), try_into: f64::try_from(a).unwrap(),
                    to_bits: a.to_bits() % 65521, from_bits: $ty::from_bits(a.to_bits() >> 1),
                    powf(b), exp(), exp2(), exp_m1(), ln(), ln_1p(), log(b), log2(), log10(), cbrt(), hypot(b),
                    sin(), cos(), tan(), asin(), acos(), atan(), atan2(b), sinh(), cosh(), tanh(),
                    asinh(), acosh(), atanh(), sin_cos: a.sin_cos().0, sin_cos: a.sin_cos().1,
                }
                // This hides the sign of a zero, which these leave open.
                result + 0.0 => { min(b), max(b), }
                result as i8 => {
                    is_nan(), is_infinite(), is_finite(), is_normal(), is_subnormal(), is_sign_positive(),
                    is_sign_negative(), classify(), total_cmp(&b),
                }
            }

            #[test]
            fn operations_match_rust() {
                const ULPS: $ty = 8.0 * $ty::EPSILON;
                let ordinary = [0.0, -0.0, 1.0, -1.0, 0.1, -0.999, 1.001, (0.5 as $ty).next_down(), 2.5, -3.5, 1e10];
                let tiny = [$ty::MIN_POSITIVE / 8.0, -$ty::from_bits(1)];
                let extreme = [$ty::MAX, $ty::INFINITY, $ty::NEG_INFINITY, $ty::NAN];
                TABLE.check(&[&ordinary[..], &tiny, &extreme].concat(), |name, found, expected| {
                    let is_near = (found - expected).abs() <= ULPS * expected.abs().max($ty::MIN_POSITIVE);
                    found.to_bits() == expected.to_bits()
                        || (found.is_nan() && expected.is_nan())
                        || (expected.is_finite() && is_near && accrt_kernels::methods::is_approximate(name))
                });
            }
        }
    )*};
}

floats!(of_f32: f32, of_f64: f64);
