// Atomic access to any primitive of up to 64 bits. Each function gives the old value, and orders nothing else.
#pragma once

namespace acc {

// For memory that no other thread sees.
template <class T, class Update> ACC_FUNCTION T update(T& place, Update next) {
  const T old = place;
  place = next(old);
  return old;
}

template <class T> ACC_FUNCTION T atomic_read(const T& place) { return *const_cast<const volatile T*>(&place); }

// A narrow value is swapped as part of the word around it.
template <class T, class Update> ACC_FUNCTION T atomic_update(T& place, Update next) {
  using Word = Promoted<T>;
  const u32 offset = sizeof(T) < sizeof(Word) ? usize(&place) % sizeof(Word) : 0, shift = 8 * offset;
  Word* word = reinterpret_cast<Word*>(reinterpret_cast<u8*>(&place) - offset);
  Word seen = atomic_read(*word);
  ACC_ROLLED while (true) {
    const Unsigned<T> old = seen >> shift;
    const Word expected = seen, change = Word(old ^ bit_cast<Unsigned<T>, T>(next(bit_cast<T>(old)))) << shift;
    if (change == 0 || (seen = atomicCAS(word, expected, expected ^ change)) == expected) return bit_cast<T>(old);
  }
}

template <class T> ACC_FUNCTION T atomic_write(T& place, T value) {
  if constexpr (sizeof(T) < 4) return atomic_update(place, [&](T) { return value; });
  else return bit_cast<T>(atomicExch(reinterpret_cast<Unsigned<T>*>(&place), bit_cast<Unsigned<T>>(value)));
}

// What adds as `a` subtracts, to the sign of a zero.
ACC_GENERIC T opposite(T a) {
  if constexpr (is_float<T>) return -a;
  else return neg(a);
}

// The operators that commute. `native` is for integers of 32 and 64 bits.
#define ACC_COMMUTING(Name, function, instruction, Operand)                                            \
  struct Name {                                                                                        \
    template <class T> ACC_FUNCTION T operator()(T a, T b) const { return function(a, b); }            \
    template <class T> static ACC_FUNCTION T native(T& place, T value) {                               \
      return instruction(reinterpret_cast<Operand*>(&place), static_cast<Operand>(value));             \
    }                                                                                                  \
  };
ACC_COMMUTING(Sum, add, atomicAdd, Unsigned<T>)
ACC_COMMUTING(Max, max, atomicMax, T)
ACC_COMMUTING(Min, min, atomicMin, T)
ACC_COMMUTING(BitAnd, bit_and, atomicAnd, Unsigned<T>)
ACC_COMMUTING(BitOr, bit_or, atomicOr, Unsigned<T>)
ACC_COMMUTING(BitXor, bit_xor, atomicXor, Unsigned<T>)
struct Product {
  template <class T> ACC_FUNCTION T operator()(T a, T b) const { return mul(a, b); }
};

template <class Operator, class T> ACC_FUNCTION T atomic(T& place, T value) {
  if constexpr (!is_float<T> && sizeof(T) >= 4 && !is_same<Operator, Product>) {
    return Operator::native(place, value);
  } else {
    if constexpr (is_float<T> && is_same<Operator, Sum>) {
      // The `f32` instruction flushes subnormals to zero. A term this large absorbs any, and cannot cancel to one.
      if (sizeof(T) == 8 || abs(value) >= T(0x1p-100)) return atomicAdd(&place, value);
    }
    return atomic_update(place, [&](T old) { return Operator()(old, value); });
  }
}

}  // namespace acc
