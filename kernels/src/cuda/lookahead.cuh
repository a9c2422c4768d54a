// Runs a sequential loop with its reads made ahead of its turns, as lookahead.rs planned it. Each read comes as a function
// from the number of a turn to an address.
#pragma once

namespace acc {

template <class T, u32 Len> struct Stretch {
  T elements[Len];
};

// A row must be aligned at the first turn.
template <bool IsRow, u32 Len, class Read> ACC_FUNCTION auto load_stretch(Read read, u64 turn) {
  auto sample = *read(turn);
  Stretch<decltype(sample), Len> stretch;
  if constexpr (IsRow) {
    ACC_UNROLLED for (u32 at = 0; at < Len; at += 16 / sizeof sample) {
      const auto bits = reinterpret_cast<const Piece<16>*>(read(turn) + at)->bits;
      memcpy(&stretch.elements[at], &bits, sizeof bits);
    }
  } else {
    ACC_UNROLLED for (u32 at = 0; at < Len; at++) stretch.elements[at] = *read(turn + at);
  }
  return stretch;
}

// Threads that share the sectors of a column take different turns of it.
template <bool IsRow, u32 Len, class Read> ACC_FUNCTION void fetch_to_cache(Read read, u64 turn) {
#ifdef __CUDACC__
  constexpr u32 APART = (IsRow ? CACHE_LINE : SECTOR) / sizeof *read(turn), OFFSETS = IsRow ? 1 : APART < Len ? APART : Len;
  ACC_UNROLLED for (u32 at = 0; at < Len; at += APART)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(read(turn + threadIdx.x % OFFSETS + at)));
#endif
}

// `body` gets the number of each turn, and what each read gives there. `IsRow` tells of the first.
template <bool IsRow, class Body, class Own, class... Others>
ACC_FUNCTION void look_ahead(u64 threads, u64 turns, Body body, Own own, Others... others) {
  constexpr u32 BYTES = sizeof *own(0);
  // Two stretches of every array take at most 128 registers, and a narrow number takes a whole one.
  constexpr u32 WORDS = (BYTES + 3) / 4 + (0 + ... + ((sizeof *others(0) + 3) / 4));
  constexpr u32 LEN = WORDS <= 2 ? 32 : WORDS <= 4 || BYTES == 1 ? 16 : 8;
  // A few threads cannot have enough loads in flight in registers. Many would push out of the cache what they fetch.
  constexpr u32 FEW_THREADS = 1 << 14, LEAD = 8 * CACHE_LINE / BYTES;

  u64 turn = 0;
  const auto one_by_one = [&](u64 end) ACC_INLINE { for (; turn < end; turn++) body(turn, *own(turn), *others(turn)...); };
  const u32 unaligned = IsRow && turns > 0 ? -u32(reinterpret_cast<u64>(own(0))) % SECTOR / BYTES : 0;
  if (turns >= unaligned + LEN) {
    one_by_one(unaligned);
    [&](auto next, auto... next_others) ACC_INLINE {
      ACC_ROLLED for (; turn + LEN <= turns; turn += LEN) [&](const auto stretch, const auto... stretches) ACC_INLINE {
        if (turn + 2 * LEN <= turns)
          next = load_stretch<IsRow, LEN>(own, turn + LEN), ((next_others = load_stretch<false, LEN>(others, turn + LEN)), ...);
        if (threads <= FEW_THREADS && turn + LEAD + LEN <= turns)
          fetch_to_cache<IsRow, LEN>(own, turn + LEAD), (fetch_to_cache<IsRow, LEN>(others, turn + LEAD), ...);
        ACC_UNROLLED for (u32 at = 0; at < LEN; at++) body(turn + at, stretch.elements[at], stretches.elements[at]...);
      }(next, next_others...);
    }(load_stretch<IsRow, LEN>(own, turn), load_stretch<false, LEN>(others, turn)...);
  }
  one_by_one(turns);
}

}  // namespace acc
