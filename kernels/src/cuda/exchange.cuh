// Exchanges the borders of two arrays, so that they can trade memory and have only their interiors change places.
#pragma once

namespace acc {

// Mirrors `Brick`.
struct Brick {
  u64 first, row_len, rows, row_stride, planes, plane_stride;
};

struct Border {
  Brick bricks[4];
};

template <class T> ACC_FUNCTION void exchange(T* first, T* second, const Border& border) {
  u64 rest = u64(blockIdx.x) * blockDim.x + threadIdx.x;
#pragma unroll
  for (const Brick& brick : border.bricks) {
    const u64 elements = brick.row_len * brick.rows * brick.planes;
    if (rest < elements) {
      const u64 row = rest / brick.row_len, plane = row / brick.rows;
      const u64 at = brick.first + plane * brick.plane_stride + row % brick.rows * brick.row_stride + rest % brick.row_len;
      const T own = first[at], other = second[at];
      // Borders are often equal, and storing part of a sector costs as much again as loading it.
      if (own != other) first[at] = other, second[at] = own;
      return;
    }
    rest -= elements;
  }
}

}  // namespace acc
