// A block's threads work out the terms of a few iterations' sequential loops, and its last warp takes them in order, as
// relaying.rs planned it.
#pragma once

namespace acc {

// Of the terms that a thread makes between two barriers.
constexpr u32 BYTES_A_LANE = 32;

// Each of the block's `Rows` iterations has `Lanes` threads that make terms, and one that takes them.
template <u32 Rows, u32 Lanes, bool IsColumn> struct Relay {
  static constexpr u32 MAKERS = Rows * Lanes;
  // The padding puts the iterations in different banks.
  static constexpr u32 ROW_BYTES = Lanes * BYTES_A_LANE + 16;

  const bool makes = threadIdx.x < MAKERS;
  // Neighbouring threads read neighbouring elements: the next turn of a row, or the next column.
  const u32 row = !makes ? threadIdx.x - MAKERS : IsColumn ? threadIdx.x % Rows : threadIdx.x / Lanes;
  const u32 lane = IsColumn ? threadIdx.x / Rows : threadIdx.x % Lanes;

  // A lane has at most `Most` turns in flight.
  template <class Terms, u32 Most> static constexpr u32 DEPTH = BYTES_A_LANE / sizeof(Terms) < Most ? BYTES_A_LANE / sizeof(Terms) : Most;

  template <class Terms, u32 Most, class Make> ACC_FUNCTION void make(u64 turns, Make make_terms) {
    constexpr u32 IN_FLIGHT = DEPTH<Terms, Most>, STRETCH = Lanes * IN_FLIGHT;
    u64 first = 0;
    ACC_ROLLED do {
      Terms* const stretch = next_stretch<Terms>();
      Terms terms[IN_FLIGHT] = {};
      if (first + STRETCH <= turns) {
        ACC_UNROLLED for (u32 at = 0; at < IN_FLIGHT; at++) make_terms(first + lane + at * Lanes, terms[at]);
      } else if (first < turns) {
        // Repeating the last turn needs no branch, so the loads still travel together.
        ACC_UNROLLED for (u32 at = 0; at < IN_FLIGHT; at++) make_terms(min(first + lane + at * Lanes, turns - 1), terms[at]);
      }
      ACC_UNROLLED for (u32 at = 0; at < IN_FLIGHT; at++) stretch[lane + at * Lanes] = terms[at];
      first += STRETCH;
    } while (meet(first < turns));
  }

  template <class Terms, u32 Most, u32 Unrolled, class Take> ACC_FUNCTION void take(u64 turns, Take take_terms) {
    constexpr u32 STRETCH = Lanes * DEPTH<Terms, Most>, BATCH = Unrolled < STRETCH ? Unrolled : STRETCH;
    constexpr u32 ALIGNMENT = BATCH * sizeof(Terms) % 16 == 0 ? 16 : alignof(Terms);
    bool has_more = true;
    ACC_ROLLED for (u64 first = 0; has_more; first += STRETCH) {
      has_more = meet(false);
      const Terms* const stretch = next_stretch<Terms>();
      const u32 len = first < turns ? min(turns - first, u64(STRETCH)) : 0;
      u32 done = 0;
      ACC_ROLLED for (; done + BATCH <= len; done += BATCH) {
        const auto* batch = static_cast<const Terms*>(__builtin_assume_aligned(stretch + done, ALIGNMENT));
        ACC_UNROLLED for (u32 at = 0; at < BATCH; at++) take_terms(first + done + at, batch[at]);
      }
      ACC_ROLLED for (; done < len; done++) take_terms(first + done, stretch[done]);
    }
  }

 private:
  // One is taken while the other is made.
  u32 side = 0;

  ACC_FUNCTION u8* next_side() {
    alignas(16) __shared__ u8 sides[2][Rows][ROW_BYTES];
    return sides[side ^= 1][row];
  }

  template <class Terms> ACC_FUNCTION Terms* next_stretch() { return reinterpret_cast<Terms*>(next_side()); }

  // Only this form of barrier may be reached from several places. It does not wait for threads that have ended.
  ACC_FUNCTION void barrier() const {
#ifdef __CUDACC__
    asm volatile("barrier.sync 0;" ::: "memory");
#else
    __syncthreads();
#endif
  }

  // Such a barrier, which tells whether any thread has more. For sm_90, NVRTC before 12.2 crashes on the one instruction.
  ACC_FUNCTION bool meet(bool has_more) const {
#if defined(__CUDACC__) && (__CUDA_ARCH__ < 900 || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1202)
    u32 any;
    asm volatile("{ .reg .pred own, any; setp.ne.u32 own, %1, 0; barrier.red.or.pred any, 0, own; selp.u32 %0, 1, 0, any; }"
                 : "=r"(any) : "r"(u32(has_more)) : "memory");
#else
    __shared__ u32 vote;
    vote = 0;
    barrier();
    if (has_more) vote = 1;
    barrier();
    const u32 any = vote;
    barrier();
#endif
    return any;
  }
};

template <class, u32 Rows, u32 Lanes, bool IsColumn, int Depth, class Body>
ACC_FUNCTION void do_tile(Relay<Rows, Lanes, IsColumn>* relay, const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  const u64 order = tile * Rows + relay->row;
  if (relay->row >= Rows || order >= space.rows || body(space.run_at(order))(Exact())) return;
  // The thread that takes the terms meets the same fault.
  if (relay->makes) fault.site = 0;
  fault.iteration = order;
}

}  // namespace acc
