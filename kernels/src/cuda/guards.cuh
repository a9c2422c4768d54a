// Two ways to make the checks of straight-line code. A branch at each would keep a thread from starting the loads of
// its next iteration, so it first runs several hopefully, and repeats them exactly only to find out what went wrong.
#pragma once

namespace acc {

struct Exact {
  static constexpr bool live = true, IS_ROOMY = false, IS_HOPEFUL = false;

  static ACC_FUNCTION bool stops_at(bool failure) { return failure; }
  template <class T> static ACC_FUNCTION T load(const T* array, usize at) { return array[at]; }
};

// Also knows that every tally is in shared memory, which spares each update a branch.
struct Roomy : Exact {
  static constexpr bool IS_ROOMY = true;
};

// From the first failed check on, loads give nothing of use, and the emitted code skips its effects.
struct Hopeful {
  static constexpr bool IS_ROOMY = false, IS_HOPEFUL = true;
  bool live = true;

  ACC_FUNCTION bool stops_at(bool failure) { return live &= !failure, false; }

  // For arrays that the kernel never writes. In C++, the compiler would turn the condition back into a branch.
  template <class T> ACC_FUNCTION T load(const T* array, usize at) const {
#ifdef __CUDACC__
#define ACC_LOAD_IF_LIVE(type, constraint)                                            \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc." type " %0, [%1]; }" \
               : constraint(bits)                                                     \
               : "l"(array + at), "r"(u32(live)))
    if constexpr (sizeof(T) == 4 || sizeof(T) == 8) {
      Unsigned<T> bits;
      if constexpr (sizeof(T) == 4) ACC_LOAD_IF_LIVE("b32", "=r");
      else ACC_LOAD_IF_LIVE("b64", "=l");
      return bit_cast<T>(bits);
    }
#endif
    return live ? array[at] : T();
  }
};

}  // namespace acc
