// Runs a thread's share of a parallel loop, as tiling.rs planned it, and steps through sequential ranges.
#pragma once

namespace acc {

constexpr u32 WARP = 32;

// Positions along each collapsed loop. The innermost loop's first iteration is at `lead`, the others' at zero.
template <int Depth> struct Point {
  u64 along[Depth];
};

template <int Depth> struct Space {
  u64 lead, tiles, rows, tiles_x, tiles_y, depth;
  u32 x_bits, y_bits;
  u64 end[Depth];

  ACC_FUNCTION u64 order(Point<Depth> at) const {
    u64 order = 0;
#pragma unroll
    for (int axis = 0; axis < Depth; axis++) order = order * end[axis] + at.along[axis];
    return order;
  }
};

// `origin` is a multiple of `Width` already; masking it tells the compiler so.
template <int Width, class T> ACC_FUNCTION T ascend(T origin, u64 position) {
  return add(T(origin & ~T(Width - 1)), T(position));
}

#define ACC_ITERATE(at)                         \
  if (!body(at)) {                              \
    fault.iteration = space.order(at);          \
    return;                                     \
  }

// A warp takes `Rounds` runs of `WARP * Width` positions, and each of its threads `Width` neighbours from each run.
template <int Width, int Rounds, class Body>
ACC_FUNCTION void for_each(const Space<1>& space, Fault& fault, Body body) {
  constexpr u32 RUN = WARP * Width, SPAN = RUN * Rounds;
#pragma unroll 1
  for (u64 tile = blockIdx.x; tile < space.tiles; tile += gridDim.x) {
    const u64 start = (tile * (blockDim.x / WARP) + threadIdx.x / WARP) * SPAN;
    const u64 own = start + threadIdx.x % WARP * Width;
    if (Width * Rounds > 1 && start >= space.lead && start + SPAN <= space.end[0]) {
#pragma unroll
      for (u32 step = 0; step < Width * Rounds; step++) {
        const Point<1> at{own + step / Width * RUN + step % Width};
        ACC_ITERATE(at)
      }
    } else {
#pragma unroll 1
      for (u32 step = 0; step < Width * Rounds; step++) {
        const Point<1> at{own + step / Width * RUN + step % Width};
        if (at.along[0] >= space.lead && at.along[0] < space.end[0]) ACC_ITERATE(at)
      }
    }
  }
}

// A block covers a box of the nest, and each thread a line of `depth` iterations of the outermost loop.
template <int, int Rounds, int Depth, class Body>
ACC_FUNCTION void for_each(const Space<Depth>& space, Fault& fault, Body body) {
  const u32 plane_bits = space.x_bits + space.y_bits;
#pragma unroll 1
  for (u64 tile = blockIdx.x; tile < space.tiles; tile += gridDim.x) {
    const u64 tile_row = tile / space.tiles_x, tile_z = Depth == 2 ? tile_row : tile_row / space.tiles_y;
    const u64 x = (tile - tile_row * space.tiles_x << space.x_bits) + (threadIdx.x & (1u << space.x_bits) - 1);
    u64 y = (tile_row - tile_z * space.tiles_y << space.y_bits) + ((threadIdx.x & (1u << plane_bits) - 1) >> space.x_bits);
    const u64 z = (tile_z * (blockDim.x >> plane_bits) + (threadIdx.x >> plane_bits)) * space.depth;
    if (x < space.lead || x >= space.end[Depth - 1] || y >= space.rows || z >= space.end[0]) continue;

    Point<Depth> at;
    at.along[Depth - 1] = x;
#pragma unroll
    for (int axis = Depth - 2; axis > 1; axis--) at.along[axis] = y % space.end[axis], y /= space.end[axis];
    if (Depth > 2) at.along[1] = y;
    const u32 steps = min(space.depth, space.end[0] - z);
#pragma unroll Rounds
    for (u32 step = 0; step < steps; step++) {
      at.along[0] = z + step;
      ACC_ITERATE(at)
    }
  }
}

// A Rust range with `rev` and `step_by` applied. It counts in unsigned numbers, so no range is too long for it.
template <class T> struct Steps {
  using Count = Promoted<T>;
  Count next, stride = 1, remaining;
  bool done;

  ACC_FUNCTION Steps(T start, T end, bool inclusive)
      : next(start), remaining(Count(end) - Count(start) - !inclusive), done(inclusive ? start > end : start >= end) {}
  ACC_FUNCTION void rev() { next += stride * remaining, stride = -stride; }
  ACC_FUNCTION void step_by(usize step) { remaining /= step, stride *= Count(step); }
  ACC_FUNCTION T value() const { return T(next); }
  ACC_FUNCTION void advance() { next += stride, done = remaining-- == 0; }
};

}  // namespace acc
