// Moves a warp's records through shared memory, as staging.rs planned it. Each lane works on its own slot there, but
// the copies go across the lanes, so that neighbouring lanes reach neighbouring addresses.
#pragma once

namespace acc {

// One integer, since the compiler splits the copy of an array.
template <u32 Bytes> struct __attribute__((may_alias)) Piece {
  typename Sized<Bytes>::Unsigned bits;
};

// Given a branch around each copy, the compiler works out both addresses afresh inside it.
#define ACC_IF(condition, instruction, ...) \
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p " instruction "; }" ::"r"(u32(condition)), __VA_ARGS__)

// From sm_80 on this takes no register, so a thread has all its pieces in flight at once.
template <u32 Bytes> ACC_FUNCTION void start_load(bool is_wanted, Piece<Bytes>* slot, const Piece<Bytes>* home) {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
  const u32 target = __cvta_generic_to_shared(slot);
  if constexpr (Bytes == 16) ACC_IF(is_wanted, "cp.async.cg.shared.global [%1], [%2], 16", "r"(target), "l"(home));
  else ACC_IF(is_wanted, "cp.async.ca.shared.global [%1], [%2], %3", "r"(target), "l"(home), "n"(Bytes));
#elif __CUDA_ARCH__ >= 800
  if (is_wanted) __pipeline_memcpy_async(slot, home, Bytes);
#else
  if (is_wanted) slot->bits = home->bits;
#endif
}

template <u32 Bytes> ACC_FUNCTION void store_back(bool is_wanted, const Piece<Bytes>* slot, Piece<Bytes>* home) {
#ifdef __CUDACC__
  const u128 bits = slot->bits;
  const u64 low = bits, high = bits >> 64;
  if constexpr (Bytes == 16) ACC_IF(is_wanted, "st.global.v2.b64 [%1], {%2, %3}", "l"(home), "l"(low), "l"(high));
  else if constexpr (Bytes == 8) ACC_IF(is_wanted, "st.global.b64 [%1], %2", "l"(home), "l"(low));
  else ACC_IF(is_wanted, "st.global.b32 [%1], %2", "l"(home), "r"(u32(low)));
#else
  if (is_wanted) home->bits = slot->bits;
#endif
}

// The loads that were started since the last call make a batch.
ACC_FUNCTION void close_batch() {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#elif __CUDA_ARCH__ >= 800
  __pipeline_commit();
#endif
}

// Waits for all but the latest few.
template <int Latest> ACC_FUNCTION void await_batches() {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#elif __CUDA_ARCH__ >= 800
  __pipeline_wait_prior(Latest);
#endif
}

ACC_FUNCTION void finish_loads() {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  close_batch(), await_batches<0>();
#endif
  __syncwarp();
}

// A record is `Record` pieces. A slot holds `Count` of them from `First` on, of which `Loaded` are filled.
template <bool Written, u32 Bytes, u32 Record, u32 First, u32 Count, u32 Pitch, u64 Loaded> struct Stage {
  // A bit for each piece.
  using Mask = typename Sized<Count <= 32 ? 4 : 8>::Unsigned;

  Piece<Bytes>* pieces;
  Piece<Bytes> (*slots)[Pitch];
  // The pieces that this lane has written. No others go back.
  Mask dirty;

  // The offset is in bytes from the start of the record.
  template <class T> ACC_FUNCTION T& at(usize offset) const {
    return field<T>(slots[threadIdx.x], u32(offset) - First * Bytes);
  }

  template <class T> ACC_FUNCTION T& changed(usize offset) {
    dirty |= Mask(1) << (u32(offset) / Bytes - First);
    return at<T>(offset);
  }

  // Lane zero has record `first`, and `lanes` has a bit for each lane that has a record at all.
  ACC_FUNCTION void load(usize first, u32 lanes) {
    dirty = 0;
    if constexpr (Loaded == 0) return;
    const auto wanted = [&](u32 lane) { return Mask(Loaded) & -Mask(lanes >> lane & 1); };
    each_piece(first, wanted, [](auto... arguments) { start_load(arguments...); });
  }

  ACC_FUNCTION void store(usize first, bool is_complete) const {
    if constexpr (!Written) return;
    const auto wanted = [own = is_complete ? dirty : 0](u32 lane) { return __shfl_sync(~0u, own, lane); };
    each_piece(first, wanted, [](auto... arguments) { store_back(arguments...); });
  }

 private:
  // The lanes that share a record: a power of two, which leaves few of them idle.
  static constexpr u32 TEAM = Count <= 4 ? 4 : Count <= 8 || Count % 8 == 0 ? 8 : Count <= 16 ? 16 : 32;

  // Every address is a constant away from one that the lane works out once.
  template <class Wanted, class Move> ACC_FUNCTION void each_piece(usize first, Wanted wanted, Move move) const {
    const u32 team = threadIdx.x % WARP / TEAM, member = threadIdx.x % TEAM;
    Piece<Bytes>* home = pieces + (first + team) * Record + First + member;
    Piece<Bytes>(*slot)[Pitch] = slots + threadIdx.x / WARP * WARP + team;
#pragma unroll
    for (u32 row = 0; row < WARP; row += WARP / TEAM) {
      const Mask bits = wanted(row + team);
#pragma unroll
      for (u32 piece = 0; piece < Count; piece += TEAM) {
        // A lane past the last piece moves nothing, but may read its slot.
        const u32 place = piece + TEAM <= Count ? member + piece : min(member + piece, Count - 1);
        move((bits & Mask(1) << member << piece) != 0, slot[row] + place, home + row * Record + piece);
      }
    }
  }
};

template <class T> constexpr bool is_const = false;
template <class T> constexpr bool is_const<const T> = true;

// A record is `Stride` elements.
template <u32 Stride, u32 First, u32 Count, u64 Loaded, class Element, u32 Bytes, u32 Pitch>
ACC_FUNCTION auto stage(Element* array, Piece<Bytes> (*slots)[Pitch]) {
  auto* pieces = const_cast<Piece<Bytes>*>(reinterpret_cast<const Piece<Bytes>*>(array));
  constexpr u32 RECORD = Stride * sizeof(Element) / Bytes;
  return Stage<!is_const<Element>, Bytes, RECORD, First, Count, Pitch, Loaded>{pieces, slots};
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
  finish_loads();
  if (is_live && !body(run)(Exact())) fault.iteration = run.along[0], is_live = false;
  __syncwarp();
  schedule.each([&](auto& stage) ACC_INLINE { stage.store(first, is_live); });
}

}  // namespace acc
