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
    return leaders(result);
  }

  // Every lane gets the leader's result, since even a NaN's bits must not part them.
  template <class T, class Combine> ACC_FUNCTION void combine(T& value, Combine combine_two) const {
#pragma unroll
    for (u32 distance = Lanes / 2; distance > 0; distance /= 2)
      value = combine_two(value, shuffle(value, [&](u32 word) { return __shfl_xor_sync(mask(), word, distance); }));
    value = leaders(value);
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

  // Likewise for a guarded body, with several turns in flight.
  template <class Body> ACC_FUNCTION bool hope(Fault& fault, u64 count, Body body) const {
    constexpr u32 IN_FLIGHT = 4;
    u64 turn = lane();
    ACC_ROLLED for (; turn < count; turn += IN_FLIGHT * Lanes) {
      const u32 left = min(count - turn, u64(IN_FLIGHT * Lanes));
      bool failed = false;
#pragma unroll
      for (u32 ahead = 0; ahead < IN_FLIGHT * Lanes; ahead += Lanes) {
        Hopeful guard{ahead < left};
        body(turn + ahead, guard);
        failed |= guard.live != (ahead < left);
      }
      if (failed) break;
    }
    return attempt(fault, turn, [&]() ACC_INLINE {
      ACC_ROLLED for (; turn < count; turn += Lanes)
        if (!body(turn, EXACT)) return false;
      return true;
    });
  }

 private:
  template <class T> ACC_FUNCTION T leaders(T value) const {
    return shuffle(value, [&](u32 word) { return __shfl_sync(mask(), word, 0, Lanes); });
  }

  ACC_FUNCTION u32 mask() const { return ~0u >> (WARP - Lanes) << (threadIdx.x % WARP - lane()); }
};

}  // namespace acc
