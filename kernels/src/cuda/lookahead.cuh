// Runs a sequential loop with its reads made ahead of its turns, as lookahead.rs planned it. Each read comes as a function
// from the number of a turn to an address.
#pragma once

namespace acc {

// Holds two stretches of what one read gives: that of the turns in hand, and the next. A row's must be aligned.
template <bool IsRow, u32 Len, class T, class Read> struct Reader {
  Read read;
  T current[Len], next[Len];

  ACC_FUNCTION Reader(Read read) : read(read) {}

  ACC_FUNCTION void load(u64 turn) {
    if constexpr (IsRow) {
      ACC_UNROLLED for (u32 at = 0; at < Len; at += 16 / sizeof(T)) {
        const auto bits = reinterpret_cast<const Piece<16>*>(read(turn) + at)->bits;
        memcpy(&next[at], &bits, sizeof bits);
      }
    } else {
      ACC_UNROLLED for (u32 at = 0; at < Len; at++) next[at] = *read(turn + at);
    }
  }

  ACC_FUNCTION void advance() {
    ACC_UNROLLED for (u32 at = 0; at < Len; at++) current[at] = next[at];
  }

  // Threads that share the sectors of a column take different turns of it.
  ACC_FUNCTION void fetch_to_cache(u64 turn) const {
#ifdef __CUDACC__
    constexpr u32 APART = (IsRow ? CACHE_LINE : SECTOR) / sizeof(T), OFFSETS = IsRow ? 1 : APART < Len ? APART : Len;
    ACC_UNROLLED for (u32 at = 0; at < Len; at += APART)
      asm volatile("prefetch.global.L2 [%0];" ::"l"(read(turn + threadIdx.x % OFFSETS + at)));
#endif
  }
};

template <class T> T pointee(const T*);

template <bool IsRow, u32 Len, class Read> ACC_FUNCTION auto reader(Read read) {
  return Reader<IsRow, Len, decltype(pointee(read(0))), Read>(read);
}

// There is at least one whole stretch. NVRTC confuses the members of a pack that a lambda has captured, so this is none.
template <u32 Len, u32 Lead, class Body, class... Readers>
ACC_FUNCTION void do_whole_stretches(bool fetches, u64& turn, u64 turns, Body body, Readers... readers) {
  (readers.load(turn), ...);
  ACC_ROLLED for (; turn + Len <= turns; turn += Len) {
    (readers.advance(), ...);
    if (turn + 2 * Len <= turns) (readers.load(turn + Len), ...);
    if (fetches && turn + Lead + Len <= turns) (readers.fetch_to_cache(turn + Lead), ...);
    ACC_UNROLLED for (u32 at = 0; at < Len; at++) body(turn + at, readers.current[at]...);
  }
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
  const u32 unaligned = IsRow && turns > 0 ? -u32(reinterpret_cast<u64>(own(0))) % SECTOR / BYTES : 0;
  if (turns >= unaligned + LEN) {
    for (; turn < unaligned; turn++) body(turn, *own(turn), *others(turn)...);
    do_whole_stretches<LEN, LEAD>(threads <= FEW_THREADS, turn, turns, body, reader<IsRow, LEN>(own), reader<false, LEN>(others)...);
  }
  for (; turn < turns; turn++) body(turn, *own(turn), *others(turn)...);
}

}  // namespace acc
