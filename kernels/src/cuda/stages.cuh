// Moves a warp's records through shared memory, as staging.rs planned it. Each lane works on its own slot there, but
// the copies go across the lanes, so that neighbouring lanes reach neighbouring addresses.
#pragma once

namespace acc {

template <u32 Bytes> struct __attribute__((may_alias, aligned(Bytes))) Piece {
  u32 words[Bytes / 4];
};

// From sm_80 on this takes no register, so a thread has all its pieces in flight at once.
template <u32 Bytes> ACC_FUNCTION void start_copy(Piece<Bytes>* slot, const Piece<Bytes>* source) {
#if __CUDA_ARCH__ >= 800
  const u32 target = __cvta_generic_to_shared(slot);
  if constexpr (Bytes == 16) asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(target), "l"(source));
  else asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(target), "l"(source), "n"(Bytes));
#else
  *slot = *source;
#endif
}

ACC_FUNCTION void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
  __syncwarp();
}

// A record is `Stride` elements. A slot holds `Count` of its pieces from `First` on, of which `Loaded` are filled.
template <class Element, u32 Stride, u32 Bytes, u32 First, u32 Count, u32 Pitch, u64 Loaded> struct Stage {
  Element* array;
  Piece<Bytes> (*slots)[Pitch];
  // The pieces that this lane has written. No others go back.
  u64 dirty;

  // The offset is in bytes from the start of the record.
  template <class T> ACC_FUNCTION T& at(usize offset) const {
    return field<T>(slots[threadIdx.x], u32(offset) - First * Bytes);
  }

  template <class T> ACC_FUNCTION T& changed(usize offset) {
    dirty |= 1ull << (u32(offset) / Bytes - First);
    return at<T>(offset);
  }

  // Lane zero has record `first`, and `lanes` has a bit for each lane that has a record at all.
  ACC_FUNCTION void load(usize first, u32 lanes) {
    dirty = 0;
    const auto wanted = [&](u32 lane) { return lanes >> lane & 1 ? Loaded : 0; };
    each_piece(first, wanted, [](Piece<Bytes>* slot, Piece<Bytes>* home) { start_copy(slot, home); });
  }

  ACC_FUNCTION void store(usize first, bool is_complete) const {
    const u64 own = is_complete ? dirty : 0;
    const auto wanted = [&](u32 lane) -> u64 {
      if constexpr (Count <= 32) return __shfl_sync(~0u, u32(own), lane);
      else return __shfl_sync(~0u, own, lane);
    };
    each_piece(first, wanted, [](Piece<Bytes>* slot, Piece<Bytes>* home) { *home = *slot; });
  }

 private:
  // The lanes that share a record: a power of two, which leaves few of them idle.
  static constexpr u32 TEAM = Count <= 4 ? 4 : Count <= 8 || Count % 8 == 0 ? 8 : Count <= 16 ? 16 : 32;

  // Every address is a constant away from one that the lane works out once.
  template <class Wanted, class Move> ACC_FUNCTION void each_piece(usize first, Wanted wanted, Move move) const {
    constexpr u32 RECORD = Stride * sizeof(Element) / Bytes;
    const u32 team = threadIdx.x % WARP / TEAM, member = threadIdx.x % TEAM;
    auto* home = reinterpret_cast<Piece<Bytes>*>(usize(array) + ((first + team) * RECORD + First + member) * Bytes);
    Piece<Bytes>(*slot)[Pitch] = slots + threadIdx.x / WARP * WARP + team;
#pragma unroll
    for (u32 row = 0; row < WARP; row += WARP / TEAM) {
      const u64 pieces = wanted(row + team) >> member;
#pragma unroll
      for (u32 piece = 0; piece < Count; piece += TEAM)
        if (pieces >> piece & 1) move(slot[row] + member + piece, home + row * RECORD + piece);
    }
  }
};

template <u32 Stride, u32 First, u32 Count, u64 Loaded, class Element, u32 Bytes, u32 Pitch>
ACC_FUNCTION auto stage(Element* array, Piece<Bytes> (*slots)[Pitch]) {
  return Stage<Element, Stride, Bytes, First, Count, Pitch, Loaded>{array, slots, 0};
}

// The schedule of plan.rs. `each` calls its argument on every stage.
template <class Each> struct Staged {
  usize origin;
  Each each;
};

template <class... Stages> ACC_FUNCTION auto staged(usize origin, Stages&... stages) {
  const auto each = [&](auto action) ACC_INLINE { (action(stages), ...); };
  return Staged<decltype(each)>{origin, each};
}

template <class T> constexpr bool is_written(T*) { return true; }
template <class T> constexpr bool is_written(const T*) { return false; }

// A thread does one iteration. One that faults stores nothing, as it may have filled only part of a piece.
template <class, class Each, class Body>
ACC_FUNCTION void do_tile(Staged<Each> schedule, const Space<1>& space, u64 tile, Fault& fault, Body body) {
  const u64 start = tile * blockDim.x + threadIdx.x / WARP * WARP;
  const Run<1> run{start + threadIdx.x % WARP};
  const usize first = schedule.origin + start;
  bool is_live = run.along[0] >= space.lead && run.along[0] < space.end[0];
  // Some lanes may still be storing the tile before.
  __syncwarp();
  const u32 lanes = __ballot_sync(~0u, is_live);
  schedule.each([&](auto& stage) ACC_INLINE { stage.load(first, lanes); });
  finish_copies();
  if (is_live && !body(run)(Exact())) fault.iteration = run.along[0], is_live = false;
  __syncwarp();
  schedule.each([&](auto& stage) ACC_INLINE {
    if (is_written(stage.array)) stage.store(first, is_live);
  });
}

}  // namespace acc
