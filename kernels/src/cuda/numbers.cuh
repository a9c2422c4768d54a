// Rust's primitive numbers and their operations, one for each row of operations.rs.
// Those that can panic assume that the emitted code has tested for it; overflow that is not tested for wraps.
#pragma once

using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long long;
using i128 = __int128;
using isize = i64;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using u128 = unsigned __int128;
using usize = u64;
using f32 = float;
using f64 = double;

namespace acc {

#define ACC_GENERIC template <class T> ACC_FUNCTION

template <int Bytes> struct Sized;
template <> struct Sized<1> { using Unsigned = u8; using Promoted = u32; };
template <> struct Sized<2> { using Unsigned = u16; using Promoted = u32; };
template <> struct Sized<4> { using Unsigned = u32; using Promoted = u32; };
template <> struct Sized<8> { using Unsigned = u64; using Promoted = u64; };
template <> struct Sized<16> { using Unsigned = u128; using Promoted = u128; };

template <class T> using Unsigned = typename Sized<sizeof(T)>::Unsigned;
// An unsigned type that C++ does not widen to `int`, so that its arithmetic wraps.
template <class T> using Promoted = typename Sized<sizeof(T)>::Promoted;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_float = false;
template <> constexpr bool is_float<f32> = true;
template <> constexpr bool is_float<f64> = true;
template <class T> constexpr bool is_signed = T(-1) < T(0);
template <class T> constexpr u32 BITS = 8 * sizeof(T);
template <class T> constexpr T MAX = T(Unsigned<T>(~Unsigned<T>(0)) >> is_signed<T>);
template <class T> constexpr T MIN = T(~MAX<T>);

template <class To, class From> ACC_FUNCTION To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

// ---- Operators

// The same integer, at no cost, with its origin hidden from the optimiser. Comparisons inside loops go through it,
// because CUDA 13.0 runs a loop that leaves on `i + k < i`, which is how addition overflows, only once.
ACC_GENERIC T opaque(T value) {
  if constexpr (sizeof(T) == 16) {
    return T(u128(opaque(u64(value >> 64))) << 64 | opaque(u64(value)));
  } else {
    Promoted<T> bits = value;
    if constexpr (sizeof(T) == 8) asm("" : "+l"(bits));
    else asm("" : "+r"(bits));
    return T(bits);
  }
}

// The low bits of an integer. ptxas 13.0 widens a 16-bit negation of `i16::MIN` to +32768, so the optimiser is kept
// from doing in 16 bits what leads up to this.
template <class T, class From> ACC_FUNCTION T wrap(From value) {
  if constexpr (sizeof(T) == 2) return T(opaque(u32(value)));
  else return T(value);
}

#define ACC_WRAPPING(name, op)                             \
  ACC_GENERIC T name(T a, T b) {                           \
    if constexpr (is_float<T>) return a op b;              \
    else return wrap<T>(Promoted<T>(a) op Promoted<T>(b)); \
  }                                                        \
  ACC_GENERIC T wrapping_##name(T a, T b) { return name(a, b); }
ACC_WRAPPING(add, +)
ACC_WRAPPING(sub, -)
ACC_WRAPPING(mul, *)

ACC_GENERIC T neg(T a) { return sub(T(0), a); }
ACC_GENERIC T div(T a, T b) { return T(a / b); }
ACC_GENERIC T rem(T a, T b) {
  if constexpr (is_float<T>) return ::fmod(a, b);
  else return T(a % b);
}
ACC_GENERIC T bit_and(T a, T b) { return T(a & b); }
ACC_GENERIC T bit_or(T a, T b) { return T(a | b); }
ACC_GENERIC T bit_xor(T a, T b) { return T(a ^ b); }
ACC_GENERIC T bit_not(T a) { return T(~a); }
template <class T, class By> ACC_FUNCTION T shl(T a, By by) { return T(Promoted<T>(a) << u32(by) % BITS<T>); }
template <class T, class By> ACC_FUNCTION T shr(T a, By by) { return T(a >> u32(by) % BITS<T>); }

// Keeps how a `usize` compares with any `u16`.
ACC_FUNCTION u32 narrow(usize value) { return value < MAX<u32> ? value : MAX<u32>; }

// A cast from a float to an integer.
template <class T, class Float> ACC_FUNCTION T saturate(Float value) {
  // 2¹²⁸ is infinite as an `f32`, which is the right bound there too.
  const Float beyond = Float(2) * Float(MAX<T> / 2 + 1);
  if (value != value) return 0;
  if (value >= beyond) return MAX<T>;
  if (value <= Float(MIN<T>)) return MIN<T>;
  return T(value);
}

// ---- Methods of both floats and integers

ACC_GENERIC T min(T a, T b) {
  if constexpr (is_float<T>) return ::fmin(a, b);
  else return b < a ? b : a;
}
ACC_GENERIC T max(T a, T b) {
  if constexpr (is_float<T>) return ::fmax(a, b);
  else return b > a ? b : a;
}
ACC_GENERIC T clamp(T a, T low, T high) { return a < low ? low : a > high ? high : a; }
ACC_GENERIC T abs(T a) {
  if constexpr (is_float<T>) return ::fabs(a);
  else return a < 0 ? neg(a) : a;
}
ACC_GENERIC T signum(T a) {
  if constexpr (is_float<T>) return a != a ? a : ::copysign(T(1), a);
  else return T((a > 0) - (a < 0));
}
ACC_GENERIC T div_euclid(T a, T b) {
  T quotient = div(a, b);
  if constexpr (is_float<T>) quotient = ::trunc(quotient);
  return rem(a, b) < 0 ? b > 0 ? sub(quotient, T(1)) : add(quotient, T(1)) : quotient;
}
ACC_GENERIC T rem_euclid(T a, T b) {
  const T remainder = rem(a, b);
  return remainder < 0 ? add(remainder, abs(b)) : remainder;
}

// ---- Methods of floats

#define ACC_LIBRARY(name, function) \
  template <class T, class... Rest> ACC_FUNCTION T name(T a, Rest... rest) { return ::function(a, rest...); }
ACC_LIBRARY(floor, floor)
ACC_LIBRARY(ceil, ceil)
ACC_LIBRARY(round, round)
ACC_LIBRARY(round_ties_even, rint)
ACC_LIBRARY(trunc, trunc)
ACC_LIBRARY(copysign, copysign)
ACC_LIBRARY(mul_add, fma)
ACC_LIBRARY(sqrt, sqrt)
ACC_LIBRARY(powf, pow)
ACC_LIBRARY(exp, exp)
ACC_LIBRARY(exp2, exp2)
ACC_LIBRARY(exp_m1, expm1)
ACC_LIBRARY(ln, log)
ACC_LIBRARY(ln_1p, log1p)
ACC_LIBRARY(log2, log2)
ACC_LIBRARY(log10, log10)
ACC_LIBRARY(cbrt, cbrt)
ACC_LIBRARY(sin, sin)
ACC_LIBRARY(cos, cos)
ACC_LIBRARY(tan, tan)
ACC_LIBRARY(asin, asin)
ACC_LIBRARY(acos, acos)
ACC_LIBRARY(atan, atan)
ACC_LIBRARY(atan2, atan2)
ACC_LIBRARY(sinh, sinh)
ACC_LIBRARY(cosh, cosh)
ACC_LIBRARY(tanh, tanh)

// Rust's own formulas, which are far from the C library's results near the ends of their domains.
ACC_GENERIC T asinh(T a) {
  const T size = abs(a), inverse = T(1) / size;
  return copysign(ln_1p(size + size / (hypot(T(1), inverse) + inverse)), a);
}
ACC_GENERIC T acosh(T a) { return ln(a + sqrt(a - T(1)) * sqrt(a + T(1))); }
ACC_GENERIC T atanh(T a) { return T(0.5) * ln_1p(T(2) * a / (T(1) - a)); }

ACC_GENERIC T log(T a, T base) { return ln(a) / ln(base); }
// CUDA's can be a last bit too large, which for `MAX` is infinity.
ACC_GENERIC T hypot(T a, T b) {
  const T longer = max(abs(a), abs(b));
  return min(abs(a), abs(b)) < longer * T(1e-20) ? longer : ::hypot(a, b);
}
ACC_GENERIC T fract(T a) { return a - trunc(a); }
ACC_GENERIC T recip(T a) { return T(1) / a; }
// The same multiplications, in the same order, as the routine that rustc calls.
ACC_GENERIC T powi(T a, i32 exponent) {
  T power = 1;
  for (u32 rest = abs(exponent); rest != 0; rest /= 2, a *= a)
    if (rest % 2 == 1) power *= a;
  return exponent < 0 ? T(1) / power : power;
}
ACC_FUNCTION f32 to_degrees(f32 a) { return a * 57.295779513082320876798154814105f; }
ACC_FUNCTION f64 to_degrees(f64 a) { return a * (180.0 / 3.14159265358979323846264338327950288); }
ACC_GENERIC T to_radians(T a) { return a * (T(3.14159265358979323846264338327950288) / T(180)); }
ACC_FUNCTION u32 to_bits(f32 a) { return __float_as_uint(a); }
ACC_FUNCTION u64 to_bits(f64 a) { return __double_as_longlong(a); }
ACC_FUNCTION f32 from_bits(u32 bits) { return __uint_as_float(bits); }
ACC_FUNCTION f64 from_bits(u64 bits) { return __longlong_as_double(bits); }

template <class T> constexpr u32 FRACTION_BITS = sizeof(T) == 4 ? 23 : 52;
template <class T> constexpr u32 TOP_EXPONENT = sizeof(T) == 4 ? 0xff : 0x7ff;
ACC_GENERIC u32 exponent(T a) { return to_bits(a) >> FRACTION_BITS<T> & TOP_EXPONENT<T>; }
ACC_GENERIC bool is_nan(T a) { return a != a; }
ACC_GENERIC bool is_finite(T a) { return exponent(a) != TOP_EXPONENT<T>; }
ACC_GENERIC bool is_infinite(T a) { return !is_finite(a) && !is_nan(a); }
ACC_GENERIC bool is_normal(T a) { return exponent(a) != 0 && is_finite(a); }
ACC_GENERIC bool is_subnormal(T a) { return exponent(a) == 0 && a != 0; }
ACC_GENERIC bool is_sign_negative(T a) { return to_bits(a) >> (BITS<T> - 1); }
ACC_GENERIC bool is_sign_positive(T a) { return !is_sign_negative(a); }

// ---- Methods of integers

ACC_GENERIC bool is_positive(T a) { return a > 0; }
ACC_GENERIC bool is_negative(T a) { return a < 0; }
ACC_GENERIC Unsigned<T> unsigned_abs(T a) { return abs(a); }
ACC_GENERIC Unsigned<T> abs_diff(T a, T b) { return sub(max(a, b), min(a, b)); }
ACC_GENERIC T wrapping_abs(T a) { return abs(a); }
ACC_GENERIC T wrapping_neg(T a) { return neg(a); }
ACC_GENERIC T wrapping_shl(T a, u32 by) { return shl(a, by); }
ACC_GENERIC T wrapping_shr(T a, u32 by) { return shr(a, by); }
template <class T, class Signed> ACC_FUNCTION T wrapping_add_signed(T a, Signed b) { return add(a, T(b)); }
ACC_GENERIC T div_ceil(T a, T b) { return T(a / b + (a % b != 0)); }
ACC_GENERIC bool is_multiple_of(T a, T b) { return b == 0 ? a == 0 : a % b == 0; }
ACC_GENERIC T pow(T a, u32 exponent) {
  T power = 1;
  for (; exponent != 0; exponent /= 2, a = mul(a, a))
    if (exponent % 2 == 1) power = mul(power, a);
  return power;
}
ACC_GENERIC T wrapping_pow(T a, u32 exponent) { return pow(a, exponent); }

ACC_GENERIC u32 count_ones(T a) {
  if constexpr (sizeof(T) == 16) return __popcll(u64(a)) + __popcll(u64(a >> 64));
  else return __popcll(Unsigned<T>(a));
}
ACC_GENERIC u32 leading_zeros(T a) {
  if constexpr (sizeof(T) == 16) return a >> 64 != 0 ? __clzll(u64(a >> 64)) : 64 + __clzll(u64(a));
  else return __clzll(Unsigned<T>(a)) - (64 - BITS<T>);
}
ACC_GENERIC T reverse_bits(T a) {
  if constexpr (sizeof(T) == 16) return T(u128(__brevll(u64(a))) << 64 | __brevll(u64(a >> 64)));
  else return T(__brevll(u64(a)) >> (64 - BITS<T>));
}
ACC_GENERIC u32 count_zeros(T a) { return count_ones(bit_not(a)); }
ACC_GENERIC u32 leading_ones(T a) { return leading_zeros(bit_not(a)); }
ACC_GENERIC u32 trailing_zeros(T a) { return leading_zeros(reverse_bits(a)); }
ACC_GENERIC u32 trailing_ones(T a) { return trailing_zeros(bit_not(a)); }
ACC_GENERIC T rotate_left(T a, u32 by) { return T(shl(Unsigned<T>(a), by) | shr(Unsigned<T>(a), -by)); }
ACC_GENERIC T rotate_right(T a, u32 by) { return rotate_left(a, -by); }
ACC_GENERIC T swap_bytes(T a) {
  T swapped = 0;
#pragma unroll
  for (u32 shift = 0; shift < BITS<T>; shift += 8) swapped |= shl(T(u8(a >> shift)), BITS<T> - 8 - shift);
  return swapped;
}
ACC_GENERIC bool is_power_of_two(T a) { return count_ones(a) == 1; }
ACC_GENERIC T next_power_of_two(T a) { return a <= 1 ? T(1) : add(shr(MAX<T>, leading_zeros(T(a - 1))), T(1)); }
ACC_GENERIC u32 ilog2(T a) { return BITS<T> - 1 - leading_zeros(a); }
ACC_GENERIC u32 ilog10(T a) {
  u32 digits = 0;
  for (; a >= 10; a /= 10) digits++;
  return digits;
}
ACC_GENERIC T isqrt(T a) {
  Unsigned<T> root = 0;
  for (Unsigned<T> bit = shl(T(1), BITS<T> / 2 - 1); bit != 0; bit /= 2)
    if (mul<Unsigned<T>>(root | bit, root | bit) <= Unsigned<T>(a)) root |= bit;
  return root;
}

// ---- Tests for the ways in which an operation panics

ACC_GENERIC bool add_overflows(T a, T b) { return (opaque(add(a, b)) < a) != (b < 0); }
ACC_GENERIC bool sub_overflows(T a, T b) { return (opaque(sub(a, b)) > a) != (b < 0); }
ACC_GENERIC bool neg_overflows(T a) { return is_signed<T> ? a == MIN<T> : a != 0; }
ACC_GENERIC bool div_overflows(T a, T b) { return is_signed<T> && a == MIN<T> && b == T(-1); }
ACC_GENERIC bool mul_overflows(T a, T b) {
  if constexpr (sizeof(T) <= 4) return is_signed<T> ? i64(a) * i64(b) != i64(mul(a, b)) : u64(a) * u64(b) > u64(MAX<T>);
  else if constexpr (sizeof(T) == 8) return is_signed<T> ? i128(a) * i128(b) != mul(a, b) : u128(a) * u128(b) >> 64 != 0;
  else return a != 0 && (div_overflows(b, a) || mul(a, b) / a != b);
}
ACC_GENERIC bool pow_overflows(T a, u32 exponent) {
  for (T power = 1; exponent != 0; exponent /= 2, a = mul(a, a)) {
    if (exponent % 2 == 1) {
      if (mul_overflows(power, a)) return true;
      power = mul(power, a);
    }
    if (exponent > 1 && mul_overflows(a, a)) return true;
  }
  return false;
}
template <class T, class By> ACC_FUNCTION bool shift_overflows(T, By by) { return u128(by) >= BITS<T>; }
ACC_GENERIC bool divisor_is_zero(T, T b) { return b == 0; }
ACC_GENERIC bool is_not_positive(T a) { return a <= 0; }
ACC_GENERIC bool bounds_are_crossed(T, T low, T high) { return !(low <= high); }
ACC_GENERIC bool next_power_overflows(T a) { return next_power_of_two(a) == 0; }

ACC_GENERIC T saturating_add(T a, T b) { return add_overflows(a, b) ? b < 0 ? MIN<T> : MAX<T> : add(a, b); }
ACC_GENERIC T saturating_sub(T a, T b) { return sub_overflows(a, b) ? b < 0 ? MAX<T> : MIN<T> : sub(a, b); }
ACC_GENERIC T saturating_mul(T a, T b) { return mul_overflows(a, b) ? (a < 0) != (b < 0) ? MIN<T> : MAX<T> : mul(a, b); }

}  // namespace acc
