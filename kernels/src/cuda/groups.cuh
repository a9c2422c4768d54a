// Neighbouring threads of a warp, or a whole block, that do one iteration together. Outside the inner loops that they
// share, all run the same code on the same values, and leave its effects on memory to the first.
#pragma once

namespace acc {

// In a folded group each lane does the turns of this many lanes of a wider one, and keeps their float sums apart.
constexpr u32 FOLDS = 2;

#ifdef ACC_TAILORED
constexpr u32 TURNS_IN_FLIGHT = ACC_ROUNDS;
#else
// With a fourth, a sparse product no longer fits the 32 registers that allow the most threads.
constexpr u32 TURNS_IN_FLIGHT = 3;
#endif

template <class T> struct Folds {
  T parts[FOLDS];

  ACC_FUNCTION Folds(T own, T identity) : parts{own, identity} {}

  // The first step of the wider group's `combine`, so that the bits are the same.
  template <class Combine> ACC_FUNCTION T total(Combine combine) const { return combine(parts[0], parts[1]); }
};

// Which of the groups that share a loop one is. `splits.cuh` has the kind of which there are several.
struct Alone {
  static constexpr u32 number = 0, parts = 1;
};

template <u32 Lanes, bool IsFolded, class Among = Alone> struct Group : Among {
  static constexpr bool IS_BLOCK = Lanes > WARP;

  ACC_FUNCTION Group() {}
  ACC_FUNCTION u32 lane() const { return threadIdx.x % Lanes; }
  ACC_FUNCTION bool leads() const { return lane() == 0; }
  ACC_FUNCTION bool leads_all() const { return this->number == 0 && leads(); }
  // This lane's turns of a shared loop.
  ACC_FUNCTION u32 first_turn() const { return this->number * Lanes + lane(); }
  ACC_FUNCTION u32 stride() const { return this->parts * Lanes; }
  // Orders the lanes' accesses to memory.
  ACC_FUNCTION void meet() const {
    if constexpr (IS_BLOCK) __syncthreads();
    else if constexpr (Lanes > 1) __syncwarp(mask());
  }

  ACC_FUNCTION bool any(bool vote) const {
    if constexpr (IS_BLOCK) return __syncthreads_or(vote);
    else return Lanes > 1 ? __any_sync(mask(), vote) : vote;
  }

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
    if constexpr (IS_BLOCK) {
      value = reduce_block(value, Lanes, combine_two);
    } else {
#pragma unroll
      for (u32 distance = Lanes / 2; distance > 0; distance /= 2)
        value = combine_two(value, shuffle(value, [&](u32 word) { return __shfl_xor_sync(mask(), word, distance); }));
    }
    value = leaders(value);
  }

  // Runs this lane's turns of a loop. If any lane faults, all return false, and only the earliest fault is kept.
  template <class Turns> ACC_FUNCTION bool attempt(Fault& fault, const u64& turn, Turns turns) const {
    const bool failed = !turns();
    if (!any(failed)) return true;
    u64 earliest = failed ? turn : ~0ull;
    combine(earliest, [](u64 a, u64 b) { return min(a, b); });
    if (turn != earliest) fault.site = 0;
    fault.turn = earliest;
    return false;
  }

  // Likewise for a guarded body, with several turns in flight if the counter `is_inside` the arrays that it indexes.
  template <class T, class Body> ACC_FUNCTION bool hope(Fault& fault, const Steps<T>& steps, bool is_inside, Body body) const {
    constexpr u32 IN_FLIGHT = IsFolded ? FOLDS : TURNS_IN_FLIGHT;
    u64 turn = first_turn();
    if (is_inside) ACC_ROLLED for (; steps.has(turn); turn += IN_FLIGHT * stride()) {
      const u32 further = steps.remaining - turn < MAX<u32> ? steps.remaining - turn : MAX<u32>;
      bool failed = false;
#pragma unroll
      for (u32 fold = 0; fold < IN_FLIGHT; fold++) {
        const u32 ahead = fold * stride();
        Hopeful guard{ahead <= further};
        body(turn + ahead, guard, fold);
        failed |= guard.live != (ahead <= further);
      }
      if (failed) break;
    }
    return attempt(fault, turn, [&]() ACC_INLINE {
      ACC_ROLLED for (; steps.has(turn); turn += stride())
        if (!body(turn, Exact(), 0)) return false;
      return true;
    });
  }

 private:
  template <class T> ACC_FUNCTION T leaders(T value) const {
    if constexpr (IS_BLOCK) {
      __shared__ T passed;
      store(passed, value);
      return passed;
    } else if constexpr (Lanes == 1) {
      return value;
    } else {
      return shuffle(value, [&](u32 word) { return __shfl_sync(mask(), word, 0, Lanes); });
    }
  }

  ACC_FUNCTION u32 mask() const { return ~0u >> (WARP - Lanes) << (threadIdx.x % WARP - lane()); }
};

}  // namespace acc
