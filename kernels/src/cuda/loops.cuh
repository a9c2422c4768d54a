// Runs a thread's share of a parallel loop, as tiling.rs planned it, and steps through sequential ranges.
#pragma once

namespace acc {

constexpr u32 WARP = 32, SECTOR = 32, CACHE_LINE = 128;

// As much as the launch asked for.
ACC_FUNCTION u8* shared_memory() {
  extern __shared__ u64 shared_words[];
  return reinterpret_cast<u8*>(shared_words);
}

// A thread's neighbouring elements of one array, which move to and from memory together.
template <class T, u32 Width> struct alignas(Width * sizeof(T) < 16 ? Width * sizeof(T) : 16) Pack {
  T elements[Width];

  ACC_FUNCTION T& operator[](u32 lane) { return elements[lane]; }

  ACC_FUNCTION void store(T* target) const {
    if constexpr (sizeof(Pack) > 16) {
      *reinterpret_cast<Pack*>(target) = *this;
    } else {
      // As one integer, since the compiler splits the store of a struct.
      Unsigned<Pack> bits;
      memcpy(&bits, this, sizeof bits);
      *reinterpret_cast<decltype(bits)*>(target) = bits;
    }
  }
};

// Left to itself, the compiler takes three instructions to pick out a byte.
template <> struct alignas(16) Pack<const u8, 16> {
  u32 words[4];

  ACC_FUNCTION u8 operator[](u32 lane) const {
    const u32 byte = __byte_perm(words[lane / 4], 0, 0x4440 + lane % 4);
    __builtin_assume(byte <= MAX<u8>);
    return byte;
  }
};

// `Width` neighbouring iterations, by the first one's position along each collapsed loop. The innermost loop starts
// at position `lead`, and the others at zero. A position plus the loop's origin is the value of its variable.
template <int Depth, u32 Width = 1> struct Run {
  u64 along[Depth];

  template <class Iteration> ACC_FUNCTION bool each(Iteration iteration) const {
#pragma unroll
    for (u32 lane = 0; lane < Width; lane++)
      if (!iteration(lane)) return false;
    return true;
  }

  template <class T, class Index> ACC_FUNCTION Pack<T, Width> blank(const T*, Index) const { return {}; }

  template <class T, class Index> ACC_FUNCTION Pack<T, Width> load(T* array, Index origin) const {
    return *reinterpret_cast<const Pack<T, Width>*>(array + usize(add(origin, Index(along[0]))));
  }

  template <class T, class Index> ACC_FUNCTION void store(T* array, Index origin, Pack<T, Width> pack) const {
    pack.store(array + usize(add(origin, Index(along[0]))));
  }
};

// Divides by multiplying, since the GPU has no divide instruction.
struct Divisor {
  u64 value, reciprocal;

  // Leaves the quotient in `number`, and returns the remainder.
  ACC_FUNCTION u64 split(u64& number) const {
#ifdef ACC_TAILORED
    // The compiler knows the divisor, and there are not so many tiles.
    const u32 dividend = number;
    return number = dividend / u32(value), dividend % u32(value);
#endif
    const u64 quotient = __umul64hi(number, reciprocal), remainder = number - quotient * value;
    const bool one_short = remainder >= value;
    number = quotient + one_short;
    return one_short ? remainder - value : remainder;
  }
};

template <int Depth> struct Space {
  u32 shared_bytes;
  u16 copies, is_roomy;
  u64 lead, tiles, rows;
  Divisor tiles_x, tiles_y;
  u32 depth, threads, x_bits, y_bits;
  u64 end[Depth];

  // Where a run comes in the order of the plain loops.
  ACC_FUNCTION u64 order(const u64 (&along)[Depth]) const {
    u64 order = 0;
#pragma unroll
    for (int axis = 0; axis < Depth; axis++) order = order * end[axis] + along[axis];
    return order;
  }

  ACC_FUNCTION Run<Depth> run_at(u64 order) const {
    Run<Depth> run;
#pragma unroll
    for (int axis = Depth - 1; axis > 0; axis--) run.along[axis] = order % end[axis], order /= end[axis];
    run.along[0] = order;
    return run;
  }
};

// The schedules of plan.rs.
template <u32 Width, u32 Rounds> struct Tiled {};
template <int Across, int Along, bool IsTurned> struct Crossed {};
template <u32 Rounds> struct Flat {};
template <u32 Lanes> struct Dealt {};
struct InOrder {};

// Given a run, a body loads its streams and gives the rest of its work, which takes a guard and tells if all went well.
#define ACC_DO(run, guard)                    \
  if (!body(run)(guard)) {                    \
    fault.iteration = space.order(run.along); \
    return;                                   \
  }

// Starts the loads of every round before the work of the first, since the compiler moves no load past a check.
// Clears `passed` if a hopeful check fails.
template <class Guard, u32 Width, u32 Rounds, class Body>
ACC_FUNCTION bool do_rounds(u64 first, bool& passed, Fault& fault, Body body) {
  const Run<1, Width> run{first + (Rounds - 1) * WARP * Width};
  auto work = body(run);
  if constexpr (Rounds > 1)
    if (!do_rounds<Guard, Width, Rounds - 1>(first, passed, fault, body)) return false;
  Guard guard;
  if (!work(guard)) return fault.iteration = run.along[0], false;
  return passed &= guard.live, true;
}

// A warp takes `Rounds` stretches of `WARP * Width` positions, and each of its threads one run from each stretch.
template <class Guard, u32 Width, u32 Rounds, class Body>
ACC_FUNCTION void do_stretches(const Space<1>& space, u64 tile, Fault& fault, Body body) {
  constexpr u32 STRETCH = WARP * Width, SPAN = STRETCH * Rounds;
  const u64 start = (tile * (space.threads / WARP) + threadIdx.x / WARP) * SPAN;
  const u64 own = start + threadIdx.x % WARP * Width;
  if (Width * Rounds > 1 && start >= space.lead && start + SPAN <= space.end[0]) {
    bool passed = true;
    if constexpr (Guard::IS_ROOMY)
      if (!space.is_roomy) return void(do_rounds<Exact, Width, Rounds>(own, passed, fault, body));
    if (!do_rounds<Guard, Width, Rounds>(own, passed, fault, body) || passed) return;
  }
#pragma unroll 1
  for (u32 step = 0; step < Width * Rounds; step++) {
    const Run<1> run{own + step / Width * STRETCH + step % Width};
    if (run.along[0] >= space.end[0]) return;
    if (run.along[0] >= space.lead) ACC_DO(run, Exact())
  }
}

// A block covers a box of the nest, and each thread a line of up to `Rounds` iterations of the outermost loop. A whole
// line is straight code: in a loop, the compiler keeps a pointer for each access, and the registers cost occupancy.
template <class Guard, u32 Rounds, int Depth, class Body>
ACC_FUNCTION void do_box(const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  const u32 plane_bits = space.x_bits + space.y_bits, in_plane = threadIdx.x & ((1u << plane_bits) - 1);
  const u64 x = (space.tiles_x.split(tile) << space.x_bits) + (in_plane & ((1u << space.x_bits) - 1));
  u64 y = Depth == 2 ? 0 : (space.tiles_y.split(tile) << space.y_bits) + (in_plane >> space.x_bits);
  const u64 z = (tile * (space.threads >> plane_bits) + (threadIdx.x >> plane_bits)) * space.depth;
  if (x < space.lead || x >= space.end[Depth - 1] || y >= space.rows || z >= space.end[0]) return;

  Run<Depth> run;
  run.along[0] = z, run.along[Depth - 1] = x;
#pragma unroll
  for (int axis = Depth - 2; axis > 1; axis--) run.along[axis] = y % space.end[axis], y /= space.end[axis];
  if constexpr (Depth > 2) run.along[1] = y;
  u32 steps = Rounds == 1 ? 1 : min(u64(space.depth), space.end[0] - z);
  if (steps == Rounds) {
    bool passed = true;
#pragma unroll
    for (u32 round = 0; round < Rounds; round++, run.along[0]++) {
      Guard guard;
      ACC_DO(run, guard)
      passed &= guard.live;
    }
    if (passed) return;
    run.along[0] = z;
  }
#pragma unroll 1
  for (; steps > 0; steps--, run.along[0]++) ACC_DO(run, Exact())
}

template <class Guard, u32 Width, u32 Rounds, int Depth, class Body>
ACC_FUNCTION void do_tile(Tiled<Width, Rounds>, const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  if constexpr (Depth == 1) do_stretches<Guard, Width, Rounds>(space, tile, fault, body);
  else do_box<Guard, Rounds>(space, tile, fault, body);
}

// A warp is 8 threads wide where it can be, or 32 in a nest that is only turned, and each thread walks a line of up to 8
// iterations of the other loop.
template <class, int Across, int Along, bool IsTurned, int Depth, class Body>
ACC_FUNCTION void do_tile(Crossed<Across, Along, IsTurned>, const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  constexpr u32 ROUNDS = 8;
  const u32 lane = threadIdx.x % WARP, warp = threadIdx.x / WARP;
  const u32 lane_bits = min(space.x_bits, IsTurned ? 5 : 5 - min(space.y_bits, 2u));
  const u32 warp_bits = space.x_bits - lane_bits;
  const u32 x = (lane & ((1u << lane_bits) - 1)) | (warp & ((1u << warp_bits) - 1)) << lane_bits;
  const u32 y = lane >> lane_bits | warp >> warp_bits << (5 - lane_bits);
  Run<Depth> run;
  run.along[Across] = (space.tiles_x.split(tile) << space.x_bits) + x;
  run.along[Along] = ((space.tiles_y.split(tile) << space.y_bits) + y) * space.depth;
#pragma unroll
  for (int axis = Depth - 1; axis >= 0; axis--)
    if (axis != Across && axis != Along) run.along[axis] = tile % space.end[axis], tile /= space.end[axis];
  if (tile != 0 || run.along[Across] >= space.end[Across] || run.along[Along] >= space.end[Along]) return;

  u32 steps = min(u64(space.depth), space.end[Along] - run.along[Along]);
  if (steps == ROUNDS) {
#pragma unroll
    for (u32 round = 0; round < ROUNDS; round++, run.along[Along]++) ACC_DO(run, Exact())
    return;
  }
#pragma unroll 1
  for (; steps > 0; steps--, run.along[Along]++) ACC_DO(run, Exact())
}

// For a tailored kernel, which divides by constants.
template <class, u32 Rounds, int Depth, class Body>
ACC_FUNCTION void do_tile(Flat<Rounds>, const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  const u64 first = tile * space.threads * Rounds + threadIdx.x;
  if (first + (Rounds - 1) * space.threads < space.rows) {
    ACC_UNROLLED for (u32 round = 0; round < Rounds; round++) {
      const Run<Depth> run = space.run_at(first + round * space.threads);
      ACC_DO(run, Exact())
    }
    return;
  }
  ACC_ROLLED for (u64 order = first; order < space.rows; order += space.threads) {
    const Run<Depth> run = space.run_at(order);
    ACC_DO(run, Exact())
  }
}

template <class, u32 Lanes, int Depth, class Body>
ACC_FUNCTION void do_tile(Dealt<Lanes>, const Space<Depth>& space, u64 tile, Fault& fault, Body body) {
  const u64 order = tile * (space.threads / Lanes) + threadIdx.x / Lanes;
  if (order >= space.rows) return;
  const Run<Depth> run = space.run_at(order);
  ACC_DO(run, Exact())
}

template <class, int Depth, class Body>
ACC_FUNCTION void do_tile(InOrder, const Space<Depth>& space, u64, Fault& fault, Body body) {
  ACC_ROLLED for (u64 order = 0; order < space.rows; order++) {
    const Run<Depth> run = space.run_at(order);
    ACC_DO(run, Exact())
  }
}

// The grid's second dimension only extends its first.
ACC_FUNCTION u64 own_tile() { return u64(blockIdx.y) * gridDim.x + blockIdx.x; }

// A block does one tile.
template <class Guard, class Schedule, int Depth, class Body>
ACC_FUNCTION void for_each(Schedule schedule, const Space<Depth>& space, Fault& fault, const Mailbox& mailbox,
                           Body body) {
#ifdef ACC_TAILORED
  __builtin_assume(blockIdx.x < u32(space.tiles));
  do_tile<Guard>(schedule, space, blockIdx.x, fault, body);
#else
  do_tile<Guard>(schedule, space, own_tile(), fault, body);
#endif
  fault.report(mailbox);
}

// Each block leaves a partial result, so there are few of them, and each does several tiles. It goes on after a fault,
// because a later tile can hold an earlier iteration.
template <class Guard, class Schedule, int Depth, class Body>
ACC_FUNCTION void reduce_each(Schedule schedule, const Space<Depth>& space, Fault& fault, const Mailbox& mailbox,
                              Body body) {
#pragma unroll 1
  for (u64 tile = blockIdx.x; tile < space.tiles; tile += gridDim.x) {
    do_tile<Guard>(schedule, space, tile, fault, body);
    fault.report(mailbox);
    fault = Fault();
  }
}

// The stretches of a loop that sweeps.rs has found.
struct Sweep {
  usize start, end;

  ACC_FUNCTION u32 len() const { return start < end ? min(end - start, usize(256)) : 0; }
  ACC_FUNCTION void advance() { start += len(); }

  // Each lane loads from different sectors.
  template <class T> ACC_FUNCTION void warm(const T* array) const {
    if (len() < WARP) return;
    u32 bits = 0;
#pragma unroll 4
    for (u32 at = threadIdx.x % WARP * SECTOR; at < len() * sizeof(T); at += WARP * SECTOR)
      bits += reinterpret_cast<const u8*>(array + start)[at];
    // The compiler drops a load whose value has no use at all.
    if (bits == 1001) __nanosleep(0);
  }
};

// A Rust range with `rev` and `step_by` applied. It counts in unsigned numbers, so no range is too long for it.
template <class T> struct Steps {
  using Count = Promoted<T>;
  Count next, stride = 1, remaining;
  bool done;

  ACC_FUNCTION Steps(T start, T end, bool inclusive)
      : next(start), remaining(Count(end) - Count(start) - !inclusive), done(inclusive ? start > end : start >= end) {}
  ACC_FUNCTION void rev() { next += stride * remaining, stride = -stride; }
  ACC_FUNCTION void step_by(usize step) { remaining /= step, stride *= Count(step); }
  ACC_FUNCTION bool has(u64 turn) const { return !done && turn <= remaining; }
  // How many turns there are from this one on, at such a distance.
  ACC_FUNCTION u64 share(u64 turn, u32 distance) const { return has(turn) ? u64(remaining - turn) / distance + 1 : 0; }
  ACC_FUNCTION T at(u64 turn) const { return T(next + stride * Count(turn)); }
  ACC_FUNCTION bool stays_below(T limit) const { return at(0) < limit && at(remaining) < limit; }
  ACC_FUNCTION T value() const { return T(next); }
  ACC_FUNCTION void advance() { next += stride, done = remaining-- == 0; }
};

}  // namespace acc
