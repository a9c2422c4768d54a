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
};

template <class T, int Rows, int Columns> struct Values {
  T at[Rows][Columns];
};

#define ACC_EACH(name, first, end) _Pragma("unroll") for (int name = first; name < end; name++)

// Clusters came with sm_90.
ACC_FUNCTION void synchronise_cluster() {
#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208
  // The usual barrier would also wait for every store to global memory.
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  __cluster_barrier_arrive_relaxed(), __cluster_barrier_wait();
#elif __CUDA_ARCH__ >= 900
  __cluster_barrier_arrive(), __cluster_barrier_wait();
#endif
}

// The same place in the shared memory of another block of the cluster.
template <class T> ACC_FUNCTION T* in_block(int rank, T* place) {
#if __CUDA_ARCH__ >= 900
  place = static_cast<T*>(__cluster_map_shared_rank(place, rank));
#endif
  return place;
}

// The thread's place on the grid. `Halo` has the reach below and above along z, then y, then x. The first tile starts
// `Shift` points before its row does.
template <int Columns, int Rows, int Warps, int Cluster, int Vector, int Shift, int... Halo> struct Tile {
  static constexpr int COLUMNS = Columns, ROWS = Rows, WARPS = Warps, CLUSTER = Cluster, VECTOR = Vector, PACKS = Columns / Vector;
  template <class T> using Patch = Values<T, Rows, Columns>;

  int warp, y, x, first_turn, last_turn;
  // What the block stores.
  Region middle;

  ACC_FUNCTION Tile(const Blocks& blocks) {
    constexpr int halo[] = {Halo...}, size[] = {0, Rows * Warps * Cluster, Columns * int(WARP)};
    int corner[3] = {0, 0, -Shift};
    u32 block = blockIdx.x / Cluster;
#pragma unroll
    for (int axis = 2; axis > 0; axis--) {
      const u32 count = blocks.count[axis], number = block % count;
      block /= count;
      corner[axis] += number * (size[axis] - halo[2 * axis] - halo[2 * axis + 1]);
      middle.start[axis] = number == 0 ? 0 : corner[axis] + halo[2 * axis];
      middle.end[axis] = corner[axis] + size[axis] - (number == count - 1 ? 0 : halo[2 * axis + 1]);
    }
    middle.start[0] = blockIdx.y * blocks.chunk, middle.end[0] = middle.start[0] + blocks.chunk;
    // The shuffle tells the compiler that a branch on it does not split a warp.
    warp = Warps == 1 ? 0 : __shfl_sync(~0u, threadIdx.x / WARP, 0);
    y = corner[1] + (rank() * Warps + warp) * Rows, x = corner[2] + lane() * Columns;
    first_turn = max(int(middle.start[0]) - halo[0], 0), last_turn = int(middle.end[0]) + halo[1];
  }

  static ACC_FUNCTION int lane() { return threadIdx.x % WARP; }
  static ACC_FUNCTION int rank() { return blockIdx.x % Cluster; }

  // Waits for the whole tile.
  static ACC_FUNCTION void synchronise() {
    if constexpr (Cluster > 1) synchronise_cluster();
    else __syncthreads();
  }

  static ACC_FUNCTION bool has(u32 bits, int row, int column) { return bits >> (row * Columns + column) & 1; }

  static ACC_FUNCTION bool has_any(u32 bits, int row, int pack) { return bits & ((1u << Vector) - 1) << (row * Columns + pack * Vector); }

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

// Where a thread's patches lie in the fields of one shape.
template <class Tile> struct Layout {
  static constexpr int VECTOR = Tile::VECTOR;
  template <class T> using Patch = typename Tile::template Patch<T>;

  const Tile& tile;
  const Shape& shape;
  Mask stored;

  ACC_FUNCTION Layout(const Tile& tile, const Shape& shape) : tile(tile), shape(shape), stored(around({})) {}

  // The field's points that lie within these margins of what the block stores.
  ACC_FUNCTION Mask around(const Values<int, 3, 2>& margins) const {
    Region region;
    ACC_EACH(axis, 0, 3) {
      region.start[axis] = max(int(tile.middle.start[axis]) - margins.at[axis][0], 0);
      region.end[axis] = min(int(tile.middle.end[axis]) + margins.at[axis][1], int(shape.extent[axis]));
    }
    return tile.within(region);
  }

  // It may wrap for a point outside the field, which no mask has.
  template <class T> ACC_FUNCTION T* address(T* field, int z, int row, int column) const {
    const u32 width = shape.extent[2], plane = u32(shape.extent[1]) * width;
    // Otherwise the compiler keeps a pointer for each row of each field.
    T* const start = reinterpret_cast<T*>(opaque(reinterpret_cast<u64>(field + u64(u32(z)) * plane)));
#ifdef __CUDACC__
    __builtin_assume(__isGlobal(start));
#endif
    return start + int((tile.y + row) * width + tile.x) + column;
  }

  template <class T> ACC_FUNCTION void store(T* field, int z, const Patch<T>& patch) const {
    store_packs(stored.at(z), field, z, patch);
  }

  template <class T> ACC_FUNCTION void store_inside(Mask written, T* field, int z, const Patch<T>& patch) const {
    constexpr u32 FIRSTS = ~0u / ((1u << VECTOR) - 1);
    const u32 bits = stored.at(z) & written.at(z);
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
    ACC_EACH(row, 0, Tile::ROWS) ACC_EACH(pack, 0, Tile::PACKS) {
      Piece<VECTOR * sizeof(T)> piece;
      memcpy(&piece, &patch.at[row][pack * VECTOR], sizeof piece);
      auto* home = reinterpret_cast<decltype(piece)*>(address(field, z, row, pack * VECTOR));
      store_back(Tile::has(bits, row, pack * VECTOR), &piece, home);
    }
  }
};

// A thread's patches on their way from a field. They come `Slots` turns early and wait in shared memory, or with no
// slots, one turn early in registers. Each of the kernel's `Inboxes` is asked for one patch in each turn.
template <class Tile, class T, int Slots, int Inboxes, bool IsBorder> struct Inbox {
  using Patch = typename Tile::template Patch<T>;
  using Pack = Piece<Tile::VECTOR * sizeof(T)>;

  u32 offset;
  Pack held[Tile::ROWS][Tile::PACKS];

  ACC_FUNCTION Inbox(u32 offset) : offset(offset), held() {}

  ACC_FUNCTION Pack* place(u32 turn, int row, int pack) {
    if constexpr (Slots == 0) return &held[row][pack];
    else return reinterpret_cast<Pack*>(shared_memory() + offset) + threadIdx.x + ((turn % Slots * Tile::ROWS + row) * Tile::PACKS + pack) * (Tile::WARPS * WARP);
  }

  // Most warps have no part in a border.
  static ACC_FUNCTION bool matters(u32 wanted) { return !IsBorder || __any_sync(~0u, wanted != 0); }

  // A point that is not wanted gets any value, and other blocks may be writing it.
  ACC_FUNCTION void ask(u32 turn, u32 wanted, const Layout<Tile>& layout, const T* field, int z) {
    // The slot has just been read.
    if constexpr (Slots > 0) asm volatile("" ::: "memory");
    if (matters(wanted)) ACC_EACH(row, 0, Tile::ROWS) ACC_EACH(pack, 0, Tile::PACKS) {
      auto* home = reinterpret_cast<const Pack*>(layout.address(field, z, row, pack * Tile::VECTOR));
      if constexpr (Slots > 0) start_load(Tile::has_any(wanted, row, pack), place(turn, row, pack), home);
      else if (Tile::has_any(wanted, row, pack)) held[row][pack].bits = home->bits;
    }
    if constexpr (Slots > 0) close_batch();
  }

  ACC_FUNCTION void take(u32 turn, u32 wanted, Patch& patch) {
    if (Slots > 0 && !matters(wanted)) return void(patch = {});
    if constexpr (Slots > 0) await_batches<Slots * Inboxes - 1>();
    ACC_EACH(row, 0, Tile::ROWS) ACC_EACH(pack, 0, Tile::PACKS) {
      const auto bits = place(turn, row, pack)->bits;
      memcpy(&patch.at[row][pack * Tile::VECTOR], &bits, sizeof bits);
    }
  }
};

// A thread's patches of the last few planes, by their age.
template <class Tile, class T, int Ages> struct Signal {
  typename Tile::template Patch<T> planes[Ages] = {};

  ACC_FUNCTION auto& operator[](int age) { return planes[age]; }

  // The newest plane is then to be made.
  ACC_FUNCTION void age() {
    ACC_EACH(age, 1, Ages) planes[Ages - age] = planes[Ages - age - 1];
    typename Tile::template Patch<T> unmade;
    planes[0] = unmade;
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

  // The rows that the outermost warps need of the next blocks go to the gaps. They are all read before any is put there.
  struct Borrowed {
    T values[Below > Above ? Below : Above][COLUMNS];
  };

  template <int Side, class Work> ACC_FUNCTION void each_beyond(u32 turn, int turns_ago, Work work) const {
    ACC_EACH(row, 0, (Side < 0 ? Below : Above)) ACC_EACH(column, 0, COLUMNS) {
      work(own(turn + Planes - turns_ago, Side < 0 ? ROWS - 1 - row : row, column) + Side * int(WARP), row, column);
    }
  }

  template <int Side> ACC_FUNCTION Borrowed borrow(u32 turn, int turns_ago, const u8* theirs) const {
    Borrowed borrowed;
    each_beyond<Side>(turn, turns_ago, [&](T* gap, int row, int column) ACC_INLINE {
      const T* same = reinterpret_cast<const T*>(theirs + int(reinterpret_cast<u8*>(gap) - shared_memory()));
      borrowed.values[row][column] = same[-Side * Tile::WARPS * int(WARP)];
    });
    return borrowed;
  }

  template <int Side> ACC_FUNCTION void keep(u32 turn, int turns_ago, const Borrowed& borrowed) const {
    each_beyond<Side>(turn, turns_ago, [&](T* gap, int row, int column) ACC_INLINE { *gap = borrowed.values[row][column]; });
  }

  ACC_FUNCTION T fetch(u32 turn, int turns_ago, int row, int column) const {
    const int warps = floor_div(row, ROWS), lanes = floor_div(column, COLUMNS);
    // In a cluster, the next warp may be filling the gap.
    const int aside = Tile::CLUSTER > 1 && lanes != 0 ? int(u32(Tile::lane() + lanes) % WARP) - Tile::lane() : lanes;
    return own(turn + Planes - turns_ago, row - warps * ROWS, column - lanes * COLUMNS)[warps * int(WARP) + aside];
  }
};

template <int Side, class Tile, class... Exchanges> ACC_FUNCTION void join_side(const Tile& tile, u32 turn, int turns_ago, const Exchanges&... exchanges) {
  if (tile.warp == (Side < 0 ? 0 : Tile::WARPS - 1) && u32(Tile::rank() + Side) < Tile::CLUSTER) {
    // Otherwise every address is worked out before the loop, and kept in registers.
    int next = Tile::rank() + Side;
    asm volatile("" : "+r"(next));
    const u8* theirs = in_block(next, shared_memory());
    [&](const auto&... borrowed) ACC_INLINE { (exchanges.template keep<Side>(turn, turns_ago, borrowed), ...); }(exchanges.template borrow<Side>(turn, turns_ago, theirs)...);
    __syncwarp();
  }
}

// After a barrier, brings in what the next blocks of the cluster showed so many turns ago.
template <class Tile, class... Exchanges> ACC_FUNCTION void join(const Tile& tile, u32 turn, int turns_ago, const Exchanges&... exchanges) {
  join_side<-1>(tile, turn, turns_ago, exchanges...), join_side<1>(tile, turn, turns_ago, exchanges...);
}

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
