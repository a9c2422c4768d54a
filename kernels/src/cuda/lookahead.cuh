// Runs a sequential loop whose reads each move on by one element a turn, as lookahead.rs planned it.
#pragma once

namespace acc {

template <class T, u32 Len> struct Stretch {
  T elements[Len];

  // Only the thread's own row is known to be aligned.
  template <bool IsAligned> static ACC_FUNCTION Stretch from(const T* start) {
    Stretch stretch;
    if constexpr (IsAligned) {
      ACC_UNROLLED for (u32 at = 0; at < Len; at += 16 / sizeof(T)) {
        const auto bits = reinterpret_cast<const Piece<16>*>(start + at)->bits;
        memcpy(&stretch.elements[at], &bits, sizeof bits);
      }
    } else {
      ACC_UNROLLED for (u32 at = 0; at < Len; at++) stretch.elements[at] = start[at];
    }
    return stretch;
  }
};

template <u32 Len, class T> ACC_FUNCTION void fetch_to_cache(const T* start) {
#ifdef __CUDACC__
  ACC_UNROLLED for (u32 at = 0; at < Len; at += CACHE_LINE / sizeof(T)) asm volatile("prefetch.global.L2 [%0];" ::"l"(start + at));
#endif
}

// `body` gets the number of each turn, and the element that each of the arrays has there.
template <class Body, class Own, class... Others>
ACC_FUNCTION void look_ahead(u64 threads, u64 turns, Body body, const Own* own, const Others*... others) {
  // Two stretches of every array take at most 128 registers, and a narrow number takes a whole one.
  constexpr u32 WORDS = (sizeof(Own) + 3) / 4 + (0 + ... + ((sizeof(Others) + 3) / 4));
  constexpr u32 LEN = WORDS <= 2 ? 32 : WORDS <= 4 || sizeof(Own) == 1 ? 16 : 8;
  // A few threads cannot have enough loads in flight in registers. Many would push out of the cache what they fetch.
  constexpr u32 FEW_THREADS = 1 << 14, LEAD = 8 * CACHE_LINE / sizeof(Own);

  u64 turn = 0;
  const auto one_by_one = [&](u64 end) ACC_INLINE { for (; turn < end; turn++) body(turn, own[turn], others[turn]...); };
  const u32 unaligned = -u32(reinterpret_cast<u64>(own)) % SECTOR / sizeof(Own);
  if (turns >= unaligned + LEN) {
    one_by_one(unaligned);
    [&](auto next, auto... next_others) ACC_INLINE {
      ACC_ROLLED for (; turn + LEN <= turns; turn += LEN) [&](const auto stretch, const auto... stretches) ACC_INLINE {
        if (turn + 2 * LEN <= turns) {
          next = Stretch<Own, LEN>::template from<true>(own + turn + LEN);
          ((next_others = Stretch<Others, LEN>::template from<false>(others + turn + LEN)), ...);
        }
        if (threads <= FEW_THREADS && turn + LEAD + LEN <= turns)
          fetch_to_cache<LEN>(own + turn + LEAD), (fetch_to_cache<LEN>(others + turn + LEAD), ...);
        ACC_UNROLLED for (u32 at = 0; at < LEN; at++) body(turn + at, stretch.elements[at], stretches.elements[at]...);
      }(next, next_others...);
    }(Stretch<Own, LEN>::template from<true>(own + turn), Stretch<Others, LEN>::template from<false>(others + turn)...);
  }
  one_by_one(turns);
}

}  // namespace acc
