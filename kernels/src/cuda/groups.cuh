// Neighbouring threads of a warp that do one iteration together. Outside the inner loops that they share, all run the
// same code on the same values, and leave its effects on memory to the first.
#pragma once

namespace acc {

template <u32 Lanes> struct Group {
  static constexpr u32 LANES = Lanes;

  ACC_FUNCTION Group() {}
  ACC_FUNCTION u32 lane() const { return threadIdx.x % Lanes; }
  ACC_FUNCTION bool leads() const { return lane() == 0; }
  // Orders the lanes' accesses to memory.
  ACC_FUNCTION void meet() const { __syncwarp(mask()); }
  ACC_FUNCTION bool any(bool vote) const { return __any_sync(mask(), vote); }

  template <class T> ACC_FUNCTION void store(T& place, T value) const {
    meet();
    if (leads()) place = value;
    meet();
  }

  // Every lane gets the result.
  template <class Action> ACC_FUNCTION auto once(Action action) const {
    decltype(action()) result{};
    meet();
    if (leads()) result = action();
    meet();
    return shuffle(result, [&](u32 word) { return __shfl_sync(mask(), word, 0, Lanes); });
  }

  // Leaves the same bits in every lane, since both lanes of a pair put the lower one's value first.
  template <class T, class Combine> ACC_FUNCTION void combine(T& value, Combine combine_two) const {
#pragma unroll
    for (u32 distance = Lanes / 2; distance > 0; distance /= 2) {
      const T other = shuffle(value, [&](u32 word) { return __shfl_xor_sync(mask(), word, distance); });
      const bool is_upper = threadIdx.x & distance;
      value = combine_two(is_upper ? other : value, is_upper ? value : other);
    }
  }

  // Runs this lane's turns of a loop. If any lane faults, all return false, and only the earliest fault is kept.
  template <class Turns> ACC_FUNCTION bool attempt(Fault& fault, const u64& turn, Turns turns) const {
    const bool failed = !turns();
    if (!any(failed)) return true;
    u64 earliest = failed ? turn : ~0ull;
    combine(earliest, [](u64 a, u64 b) { return min(a, b); });
    if (turn != earliest) fault.site = 0;
    return false;
  }

 private:
  ACC_FUNCTION u32 mask() const { return ~0u >> (WARP - Lanes) << (threadIdx.x % WARP - lane()); }
};

}  // namespace acc
