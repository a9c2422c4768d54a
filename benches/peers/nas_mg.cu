// The twin of examples/nas_mg. The whole solve is one graph.
#include "application.cuh"
#include "nas_random.cuh"

constexpr int CYCLES = 4, CHARGES = 10;

struct Weights {
  double of[4];
};

constexpr Weights OPERATOR{{-8.0 / 3, 0, 1.0 / 6, 1.0 / 12}}, SMOOTHER{{-3.0 / 8, 1.0 / 32, -1.0 / 64, 0}},
    RESTRICTION{{1.0 / 2, 1.0 / 4, 1.0 / 8, 1.0 / 16}};

// Rows are padded, so that point 1 of each starts a sector of memory.
struct Grid {
  int n;
  double *values;

  explicit Grid(int n) : n(n), values(zeros<double>(len())) {}
  size_t len() const { return at(n + 2, 0, 0); }
  __host__ __device__ int at(int k, int j, int i) const { return (k * (n + 2) + j) * (n + 4) + i + 3; }
  __device__ double &operator()(int k, int j, int i) const { return values[at(k, j, i)]; }
};

struct Level {
  Grid source, solution, residual;

  explicit Level(int n) : source(n), solution(n), residual(n) {}
};

// A thread takes `Planes` points in a column from here, and shares their loads.
template <int Planes> __device__ int3 first_point() {
  return make_int3(blockIdx.x * blockDim.x + threadIdx.x + 1, blockIdx.y * blockDim.y + threadIdx.y + 1,
                   blockIdx.z * Planes + 1);
}

// The weighted sums around `Planes` points that lie `Stride` planes apart.
template <int Planes, int Stride>
__device__ void weighted(Weights weights, Grid a, int k, int j, int i, double (&results)[Planes]) {
  double sums[Planes][4] = {};
#pragma unroll
  for (int plane = 0; plane < (Planes - 1) * Stride + 3; plane++) {
#pragma unroll
    for (int y = 0; y < 3; y++) {
      const double *row = &a(k + plane - 1, j + y - 1, i - 1);
#pragma unroll
      for (int x = 0; x < 3; x++) {
        const double value = __ldg(row + x);
#pragma unroll
        for (int point = 0; point < Planes; point++) {
          const int z = plane - point * Stride;
          if (z >= 0 && z < 3) sums[point][(z != 1) + (y != 1) + (x != 1)] += value;
        }
      }
    }
  }
#pragma unroll
  for (int point = 0; point < Planes; point++) {
    const double *w = weights.of, *sum = sums[point];
    results[point] = w[0] * sum[0] + w[1] * sum[1] + w[2] * sum[2] + w[3] * sum[3];
  }
}

// Both the residual and the smoother: `to` becomes `base` plus or minus the weighted sums of `a`.
template <int Planes, bool Subtracts> __global__ void apply(Weights weights, Grid a, Grid base, Grid to) {
  const auto [i, j, k] = first_point<Planes>();
  double before[Planes], sums[Planes];
  for (int z = 0; z < Planes; z++) before[z] = base(k + z, j, i);
  weighted<Planes, 1>(weights, a, k, j, i, sums);
  for (int z = 0; z < Planes; z++) to(k + z, j, i) = Subtracts ? before[z] - sums[z] : before[z] + sums[z];
}

template <int Planes> __global__ void restrict_to(Weights weights, Grid fine, Level coarse) {
  const auto [i, j, k] = first_point<Planes>();
  double sums[Planes];
  weighted<Planes, 2>(weights, fine, 2 * k, 2 * j, 2 * i, sums);
  for (int z = 0; z < Planes; z++) {
    coarse.source(k + z, j, i) = coarse.residual(k + z, j, i) = sums[z];
    coarse.solution(k + z, j, i) = 0;
  }
}

// `Planes` is even, so a column starts on an odd plane, between two coarse ones.
template <int Planes> __global__ void correct(Grid coarse, Grid fine) {
  const auto [i, j, k] = first_point<Planes>();
  double before[Planes], pairs[Planes / 2 + 1][2];
  for (int z = 0; z < Planes; z++) before[z] = fine(k + z, j, i);
  for (int z = 0; z <= Planes / 2; z++)
    for (int y = 0; y < 2; y++)
      pairs[z][y] = coarse(k / 2 + z, (j + y) / 2, i / 2) + coarse(k / 2 + z, (j + y) / 2, (i + 1) / 2);
#pragma unroll
  for (int z = 0; z < Planes; z++) {
    const double *low = pairs[(z + 1) / 2], *high = pairs[z / 2 + 1];
    fine(k + z, j, i) = before[z] + (low[0] + low[1] + high[0] + high[1]) / 8;
  }
}

template <int Planes> __global__ void sum_squares(Grid a, double *total) {
  const auto [i, j, k] = first_point<Planes>();
  double sum = 0;
  for (int z = 0; z < Planes; z++) sum += a(k + z, j, i) * a(k + z, j, i);
  add_block(sum, total);
}

// Axis 0 runs along memory. Each axis also copies the ghosts of those before it.
template <int Axis> __global__ void fill_ghosts(Grid a) {
  const int n = a.n, inner = blockIdx.x * blockDim.x + threadIdx.x + (Axis < 1), outer = blockIdx.y + (Axis < 2);
  if (inner > n + (Axis > 0)) return;
  auto point = [&](int at) -> double & {
    return Axis == 0 ? a(outer, inner, at) : Axis == 1 ? a(outer, at, inner) : a(at, outer, inner);
  };
  const double first = point(1), last = point(n);
  point(0) = last, point(n + 1) = first;
}

// Sends a solve to a stream. Only large levels have the threads to spare for columns of `Planes` points.
template <int Planes> struct Solver {
  cudaStream_t stream;
  dim3 widest;

  template <class Kernel, class... Arguments> void launch(int n, int planes, Kernel kernel, Arguments... arguments) {
    const dim3 block(std::min<int>(n, widest.x), std::min<int>(n, widest.y));
    kernel<<<dim3(n / block.x, n / block.y, n / planes), block, 0, stream>>>(arguments...);
  }

  template <class Kernel, class... Arguments> void sweep(int n, Kernel large, Kernel small, Arguments... arguments) {
    n >= 128 ? launch(n, Planes, large, arguments...) : launch(n, 2, small, arguments...);
  }

  void ghosts(Grid a) {
    const unsigned n = a.n, threads = 96, blocks = blocks_for(n + 2, threads);
    fill_ghosts<0><<<dim3(blocks, n), threads, 0, stream>>>(a);
    fill_ghosts<1><<<dim3(blocks, n), threads, 0, stream>>>(a);
    fill_ghosts<2><<<dim3(blocks, n + 2), threads, 0, stream>>>(a);
  }

  void update_residual(Level level) {
    sweep(level.source.n, apply<Planes, true>, apply<2, true>, OPERATOR, level.solution, level.source, level.residual);
    ghosts(level.residual);
  }

  void v_cycle(const Level *level) {
    const auto [source, solution, residual] = *level;
    const int n = source.n;
    if (n > 2) {
      const Level coarse = level[1];
      // Coarse points share few loads, so a long column would only cost registers.
      launch(n / 2, 2, restrict_to<2>, RESTRICTION, residual, coarse);
      ghosts(coarse.residual);
      v_cycle(level + 1);
      sweep(n, correct<Planes>, correct<2>, coarse.solution, solution);
      ghosts(solution);
      update_residual(*level);
    }
    sweep(n, apply<Planes, false>, apply<2, false>, SMOOTHER, residual, solution, solution);
    ghosts(solution);
  }

  void solve(const Level *finest, double *squares) {
    CHECK(cudaMemsetAsync(squares, 0, sizeof(double), stream));
    update_residual(*finest);
    for (int cycle = 0; cycle < CYCLES; cycle++) v_cycle(finest), update_residual(*finest);
    const int n = finest->source.n;
    sum_squares<16><<<dim3(n / 64, n / 4, n / 16), dim3(64, 4), 0, stream>>>(finest->residual, squares);
  }
};

void place_charges(Grid source) {
  const int n = source.n;
  Random random;
  std::vector<std::pair<double, int>> draws(n * n * n);
  for (int at = 0; at < n * n * n; at++)
    draws[at] = {random.draw(), source.at(at / n / n + 1, at / n % n + 1, at % n + 1)};
  for (const double charge : {-1.0, 1.0}) {
    auto is_before = [&](auto &a, auto &b) { return charge * a.first > charge * b.first; };
    std::partial_sort(draws.begin(), draws.begin() + CHARGES, draws.end(), is_before);
    for (int rank = 0; rank < CHARGES; rank++)
      CHECK(cudaMemcpy(source.values + draws[rank].second, &charge, sizeof charge, cudaMemcpyHostToDevice));
  }
}

template <int Planes> void tune(const std::vector<Level> &levels, double published, Tuning &best) {
  const Grid solution = levels[0].solution;
  double *squares = zeros<double>(1), residual = 0;
  for (dim3 block : {dim3(32, 4), dim3(32, 8), dim3(64, 4), dim3(128, 1), dim3(128, 2)}) {
    const Graph graph([&](cudaStream_t stream) { Solver<Planes>{stream, block}.solve(levels.data(), squares); });
    auto reset = [&] { CHECK(cudaMemset(solution.values, 0, solution.len() * sizeof(double))); };
    const double took = solve_seconds(reset, [&] {
      graph.launch();
      residual = sqrt(download(squares, 1)[0] / pow(solution.n, 3));
    });
    best.add(std::to_string(Planes) + " planes, " + blocks_of(block), took, fabs(residual / published - 1) < 1e-8);
  }
}

void solve(const char *name, int n, double published) {
  std::vector<Level> levels;
  for (int side = n; side >= 2; side /= 2) levels.emplace_back(side);
  place_charges(levels[0].source);
  Tuning best;
  tune<2>(levels, published, best), tune<4>(levels, published, best), tune<8>(levels, published, best);
  report_solve(name, best);
}

int main() {
  solve("nas-mg W", 128, 6.467329375339e-6);
  solve("nas-mg A", 256, 2.433365309069e-6);
}
