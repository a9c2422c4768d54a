// The operator of examples/pressure, on the same mesh and tables, with no checks.
#include <array>

#include "common.cuh"

constexpr int WALL = -1;

struct alignas(8) Neighbours {
  int of[6];
};

struct alignas(16) Weights {
  double of[6];
};

struct alignas(16) Seam {
  double jump;
  unsigned partner;
};

struct Mesh {
  const unsigned char* active;
  const Neighbours* neighbours;
  const Weights* weights;
  const Seam* seams;
};

// All six neighbours' pressures are in flight before the first is used.
__host__ __device__ inline double outflow(const Neighbours& neighbours, const Weights& weights, const Seam* seams,
                                          const double* __restrict__ pressure, unsigned cell) {
  double beyond[6], sum = 0;
  for (int face = 0; face < 6; face++) beyond[face] = pressure[neighbours.of[face] < 0 ? cell : neighbours.of[face]];
  const double own = pressure[cell];
  for (int face = 0; face < 6; face++) {
    if (neighbours.of[face] < WALL) {
      const Seam seam = seams[WALL - 1 - neighbours.of[face]];
      beyond[face] = pressure[seam.partner] + seam.jump;
    }
    if (neighbours.of[face] != WALL) sum += weights.of[face] * (own - beyond[face]);
  }
  return sum;
}

// An eager thread loads its tables without waiting to learn whether its cell is active.
template <bool Eager> __global__ void direct(Mesh mesh, const double* __restrict__ from, double* __restrict__ to) {
  const unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
  const bool is_active = mesh.active[cell];
  if (!Eager && !is_active) return;
  const Neighbours neighbours = mesh.neighbours[cell];
  const Weights weights = mesh.weights[cell];
  const double sum = outflow(neighbours, weights, mesh.seams, from, cell);
  if (is_active) to[cell] = sum;
}

// A warp loads its cells' tables together, through shared memory.
__global__ void staged(Mesh mesh, const double* __restrict__ from, double* __restrict__ to) {
  extern __shared__ Weights room[];
  const unsigned cell = blockIdx.x * blockDim.x + threadIdx.x, lane = threadIdx.x % 32;
  const bool is_active = mesh.active[cell];
  if (!__any_sync(~0u, is_active)) return;
  Weights* weights = room + threadIdx.x - lane;
  Neighbours* neighbours = reinterpret_cast<Neighbours*>(room + blockDim.x) + threadIdx.x - lane;
  int2 numbers[3];
  double2 values[3];
  for (int k = 0; k < 3; k++) {
    numbers[k] = __ldcs(reinterpret_cast<const int2*>(mesh.neighbours + cell - lane) + 32 * k + lane);
    values[k] = __ldcs(reinterpret_cast<const double2*>(mesh.weights + cell - lane) + 32 * k + lane);
  }
  for (int k = 0; k < 3; k++) {
    reinterpret_cast<int2*>(neighbours)[32 * k + lane] = numbers[k];
    reinterpret_cast<double2*>(weights)[32 * k + lane] = values[k];
  }
  __syncwarp();
  if (is_active) to[cell] = outflow(Neighbours(neighbours[lane]), Weights(weights[lane]), mesh.seams, from, cell);
}

int main() {
  // The cells fill whole blocks.
  constexpr int SIDE = 160, CELLS = SIDE * SIDE * SIDE;
  using Place = std::array<int, 3>;
  auto number = [](Place place) {
    const int at = (place[2] * SIDE + place[1]) * SIDE + place[0];
    return at ^ (at / 64 * 37 % 64);
  };
  auto is_fluid = [](Place place) {
    int squared = 0;
    for (int x : place) squared += (2 * x + 1 - SIDE) * (2 * x + 1 - SIDE);
    return squared > SIDE * SIDE / 3;
  };
  std::vector<unsigned char> active(CELLS);
  std::vector<Neighbours> neighbours(CELLS, {{WALL, WALL, WALL, WALL, WALL, WALL}});
  std::vector<Weights> weights(CELLS);
  std::vector<Seam> seams;
  for (int at = 0; at < CELLS; at++) {
    const Place place{at % SIDE, at / SIDE % SIDE, at / SIDE / SIDE};
    const int cell = number(place);
    active[cell] = is_fluid(place);
    for (int face = 0; face < 6 && active[cell]; face++) {
      const int axis = face / 2, is_upper = face % 2;
      Place beyond = place;
      beyond[axis] = (place[axis] + (is_upper ? 1 : SIDE - 1)) % SIDE;
      const bool wraps = place[axis] == (is_upper ? SIDE - 1 : 0);
      if (!is_fluid(beyond) || (wraps && axis == 2)) continue;
      const int other = number(beyond);
      weights[cell].of[face] = 0.05 + (cell + other) % 16 / 400.0;
      if (wraps) seams.push_back({axis != 0 ? 0.0 : is_upper ? -1.0 : 1.0, unsigned(other)});
      neighbours[cell].of[face] = wraps ? WALL - int(seams.size()) : other;
    }
  }

  std::vector<double> first(CELLS), blank(CELLS, -7), expected = blank;
  for (size_t at = 0; at < CELLS; at++) first[at] = at * at % 1009 / 1009.0;
  double bytes = CELLS;
  for (int cell = 0; cell < CELLS; cell++) {
    if (!active[cell]) continue;
    expected[cell] = outflow(neighbours[cell], weights[cell], seams.data(), first.data(), cell);
    bytes += sizeof(Neighbours) + sizeof(Weights) + 2 * sizeof(double);
  }

  const Mesh mesh{upload(active), upload(neighbours), upload(weights), upload(seams)};
  double *from = upload(first), *to = upload(blank);
  Tuning best;
  auto time = [&](auto kernel, const char* form, int shared_each) {
    for (int threads : {64, 128, 256, 512}) {
      CHECK(cudaMemcpy(to, blank.data(), CELLS * sizeof(double), cudaMemcpyHostToDevice));
      auto launch = [&] { kernel<<<CELLS / threads, threads, shared_each * threads>>>(mesh, from, to); };
      const double took = seconds_each(20, launch);
      best.add(std::string(form) + ", blocks of " + std::to_string(threads), took, download(to, CELLS) == expected);
    }
  };
  time(direct<false>, "wide loads", 0), time(direct<true>, "eager wide loads", 0);
  time(staged, "staged", sizeof(Neighbours) + sizeof(Weights));
  report("pressure 160^3", best.variant.c_str(), bytes / best.seconds / 1e9, "GB/s", best.right);
}
