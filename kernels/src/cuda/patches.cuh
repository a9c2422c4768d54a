// The parts of a kernel that does several launches in one pass. `blocking/mod.rs` gives the idea.
#pragma once

namespace acc {

// These three mirror what blocked.rs writes as parameters. Each array is by z, y and x.
struct Blocks {
  i64 count[3], chunk;
};

struct Shape {
  i64 extent[3];
};

struct Region {
  i64 start[3], end[3];

  // A point that is not the launch's stands in for the nearest that is, so that every subscript is a proved one.
  ACC_FUNCTION u64 counter(int axis, int at) const { return max(min(at, int(end[axis]) - 1), int(start[axis])) - int(start[axis]); }
};

// Some of a thread's points: a bit for each in a plane, and a range of planes.
struct Mask {
  u32 bits;
  int first, last;

  ACC_FUNCTION u32 at(int z) const { return z >= first && z < last ? bits : 0; }
  ACC_FUNCTION Mask operator&(Mask other) const { return {bits & other.bits, max(first, other.first), min(last, other.last)}; }
};

template <class T, int Rows, int Columns> struct Values {
  T at[Rows][Columns];
};

#define ACC_EACH(name, first, end) _Pragma("unroll") for (int name = first; name < end; name++)

// The thread's place on the grid. `Halo` has the reach below and above along z, then y, then x.
template <int Columns, int Rows, int Warps, int Vector, int... Halo> struct Tile {
  static constexpr int COLUMNS = Columns, ROWS = Rows, WARPS = Warps, VECTOR = Vector;
  template <class T> using Patch = Values<T, Rows, Columns>;

  int y, x, first_turn, last_turn;
  Mask stored;

  ACC_FUNCTION Tile(const Blocks& blocks) {
    constexpr int halo[] = {Halo...}, size[] = {0, Rows * Warps, Columns * int(WARP)};
    Region middle;
    int corner[3];
    u32 block = blockIdx.x;
#pragma unroll
    for (int axis = 2; axis > 0; axis--) {
      const u32 count = blocks.count[axis], number = block % count;
      block /= count;
      corner[axis] = number * (size[axis] - halo[2 * axis] - halo[2 * axis + 1]);
      middle.start[axis] = corner[axis] + (number == 0 ? 0 : halo[2 * axis]);
      middle.end[axis] = corner[axis] + size[axis] - (number == count - 1 ? 0 : halo[2 * axis + 1]);
    }
    middle.start[0] = block * blocks.chunk, middle.end[0] = middle.start[0] + blocks.chunk;
    y = corner[1] + warp() * Rows, x = corner[2] + lane() * Columns;
    stored = within(middle);
    first_turn = max(stored.first - halo[0], 0), last_turn = stored.last + halo[1];
  }

  static ACC_FUNCTION int lane() { return threadIdx.x % WARP; }
  static ACC_FUNCTION int warp() { return Warps == 1 ? 0 : threadIdx.x / WARP; }
  static ACC_FUNCTION bool has(u32 bits, int row, int column) { return bits >> (row * Columns + column) & 1; }

  template <class Work> static ACC_FUNCTION void each(Work work) {
    ACC_EACH(row, 0, Rows) ACC_EACH(column, 0, Columns) work(row, column);
  }

  ACC_FUNCTION Mask within(const Region& region) const {
    u32 bits = 0;
    each([&](int row, int column) ACC_INLINE {
      const bool inside = y + row >= int(region.start[1]) && y + row < int(region.end[1]) &&
                          x + column >= int(region.start[2]) && x + column < int(region.end[2]);
      bits |= u32(inside) << (row * Columns + column);
    });
    // Otherwise the compiler keeps the comparisons, each in a register of its own.
    return {opaque(bits), int(region.start[0]), int(region.end[0])};
  }

  template <class T> static ACC_FUNCTION Patch<T> merge(u32 bits, const Patch<T>& inside, const Patch<T>& outside) {
    Patch<T> merged;
    each([&](int row, int column) ACC_INLINE {
      merged.at[row][column] = has(bits, row, column) ? inside.at[row][column] : outside.at[row][column];
    });
    return merged;
  }
};

// Moves a thread's patches to and from the fields of one shape.
template <class Tile> struct Layout {
  static constexpr int VECTOR = Tile::VECTOR, PACKS = Tile::COLUMNS / VECTOR;
  template <class T> using Patch = typename Tile::template Patch<T>;

  // A point outside the field reads the nearest inside. Its value is never used.
  u32 rows[Tile::ROWS], packs[PACKS], plane;
  Mask inside, stored;

  ACC_FUNCTION Layout(const Tile& tile, const Shape& shape) {
    const int height = shape.extent[1], width = shape.extent[2];
    ACC_EACH(row, 0, Tile::ROWS) rows[row] = min(tile.y + row, height - 1) * width;
    ACC_EACH(pack, 0, PACKS) packs[pack] = min(tile.x + pack * VECTOR, width - VECTOR);
    plane = height * width;
    inside = tile.within({{0, 0, 0}, {shape.extent[0], height, width}}), stored = inside & tile.stored;
  }

  template <class T> ACC_FUNCTION T* address(T* field, int z, int row, int column) const {
    return field + u64(u32(z)) * plane + (rows[row] + packs[column / VECTOR]) + column % VECTOR;
  }

  template <class T> ACC_FUNCTION Patch<T> load(const T* field, int z) const {
    Patch<T> patch;
    z = max(min(z, inside.last - 1), 0);
    ACC_EACH(row, 0, Tile::ROWS) ACC_EACH(pack, 0, PACKS) {
      auto values = *reinterpret_cast<const Pack<T, VECTOR>*>(address(field, z, row, pack * VECTOR));
      ACC_EACH(lane, 0, VECTOR) patch.at[row][pack * VECTOR + lane] = values[lane];
    }
    return patch;
  }

  // Starts a plane on its way to the second-level cache.
  template <class T> ACC_FUNCTION void prefetch(const T* field, int z) const {
#if __CUDA_ARCH__ >= 800
    z = max(min(z, inside.last - 1), 0);
    ACC_EACH(row, 0, Tile::ROWS) asm volatile("prefetch.global.L2 [%0];" ::"l"(address(field, z, row, 0)));
#endif
  }

  // Other blocks may be writing the rest.
  template <class T> ACC_FUNCTION Patch<T> load_outside(Mask written, const T* field, int z) const {
    Patch<T> patch{};
    const u32 bits = inside.at(z) & ~written.at(z);
    Tile::each([&](int row, int column) ACC_INLINE {
      if (Tile::has(bits, row, column)) patch.at[row][column] = *address(field, z, row, column);
    });
    return patch;
  }

  template <class T> ACC_FUNCTION void store(T* field, int z, const Patch<T>& patch) const {
    store_packs(stored.at(z), field, z, patch);
  }

  template <class T> ACC_FUNCTION void store_inside(Mask written, T* field, int z, const Patch<T>& patch) const {
    constexpr u32 FIRSTS = ~0u / ((1u << VECTOR) - 1);
    const u32 bits = (stored & written).at(z);
    u32 whole = bits & FIRSTS;
    ACC_EACH(lane, 1, VECTOR) whole &= bits >> lane;
    store_packs(whole, field, z, patch);
    const u32 rest = bits & ~(whole * ((1u << VECTOR) - 1));
    if (rest != 0)
      Tile::each([&](int row, int column) ACC_INLINE {
        if (Tile::has(rest, row, column)) *address(field, z, row, column) = patch.at[row][column];
      });
  }

 private:
  template <class T> ACC_FUNCTION void store_packs(u32 bits, T* field, int z, const Patch<T>& patch) const {
    ACC_EACH(row, 0, Tile::ROWS) ACC_EACH(pack, 0, PACKS) {
      Pack<T, VECTOR> values;
      ACC_EACH(lane, 0, VECTOR) values[lane] = patch.at[row][pack * VECTOR + lane];
      if (Tile::has(bits, row, pack * VECTOR)) values.store(address(field, z, row, pack * VECTOR));
    }
  }
};

// A thread's patches of the last few planes, by their age.
template <class Tile, class T, int Ages> struct Signal {
  typename Tile::template Patch<T> planes[Ages] = {};

  ACC_FUNCTION const auto& operator[](int age) const { return planes[age]; }

  ACC_FUNCTION void push(const typename Tile::template Patch<T>& patch) {
    ACC_EACH(age, 1, Ages) planes[Ages - age] = planes[Ages - age - 1];
    planes[0] = patch;
  }
};

constexpr int floor_div(int number, int divisor) { return (number - (number < 0 ? divisor - 1 : 0)) / divisor; }

// The rows that the warps of a block show one another, for the last few planes. Each of a patch's points has a line in
// shared memory, with an element for each thread. A thread at the tile's edge reads in the gap between two lines,
// which only spoils the rim.
template <class Tile, class T, int Below, int Above, int Planes, int Gap> struct Exchange {
  static constexpr int ROWS = Tile::ROWS, COLUMNS = Tile::COLUMNS, SHOWN = Below + Above < ROWS ? Below + Above : ROWS;
  u32 offset;

  ACC_FUNCTION T* own(u32 turn, int row, int column) const {
    const int line = (turn % Planes * SHOWN + (row < Above ? row : row - (ROWS - SHOWN))) * COLUMNS + column;
    return reinterpret_cast<T*>(shared_memory() + offset) + threadIdx.x + (Gap + line * (Tile::WARPS * WARP + Gap));
  }

  ACC_FUNCTION void show(u32 turn, const typename Tile::template Patch<T>& patch) const {
    Tile::each([&](int row, int column) ACC_INLINE {
      if (row < Above || row >= ROWS - Below) *own(turn, row, column) = patch.at[row][column];
    });
  }

  ACC_FUNCTION T fetch(u32 turn, int turns_ago, int row, int column) const {
    const int warps = floor_div(row, ROWS), lanes = floor_div(column, COLUMNS);
    return own(turn + Planes - turns_ago, row - warps * ROWS, column - lanes * COLUMNS)[warps * int(WARP) + lanes];
  }
};

// A patch with the points around it. The compiler drops those that are fetched and not used.
template <class Tile, class T, int Below, int Above, int Left, int Right> struct Surroundings {
  static constexpr int ROWS = Tile::ROWS, COLUMNS = Tile::COLUMNS;
  T values[Below + ROWS + Above][Left + COLUMNS + Right];

  ACC_FUNCTION T& operator()(int row, int column) { return values[Below + row][Left + column]; }

  ACC_FUNCTION Surroundings(const typename Tile::template Patch<T>& patch) {
    ACC_EACH(row, 0, ROWS) ACC_EACH(column, -Left, COLUMNS + Right) {
      const int lanes = floor_div(column, COLUMNS);
      const T own = patch.at[row][column - lanes * COLUMNS];
      (*this)(row, column) = lanes == 0 ? own : lanes < 0 ? __shfl_up_sync(~0u, own, -lanes) : __shfl_down_sync(~0u, own, lanes);
    }
  }

  template <class Rows>
  ACC_FUNCTION Surroundings(const typename Tile::template Patch<T>& patch, const Rows& others, u32 turn, int turns_ago)
      : Surroundings(patch) {
    ACC_EACH(row, -Below, ROWS + Above) ACC_EACH(column, -Left, COLUMNS + Right) {
      if (row < 0 || row >= ROWS) (*this)(row, column) = others.fetch(turn, turns_ago, row, column);
    }
  }
};

}  // namespace acc
