// The twin of examples/himeno. The residuals stay on the device until the end, and the whole solve is one graph.
#include "application.cuh"

constexpr float OMEGA = 0.8f;
// The original's, at 64x64x128.
constexpr double THIRD_RESIDUAL = 3.296794e-3;

enum { AHEAD = 0, BEHIND = 3, ACROSS = 6, INVERSE_DIAGONAL = 9, SOURCE, FLUID, COEFFICIENTS };

// On `n` by `n` by `2 * n` points.
struct Problem {
  int n;
  const float *coefficients[COEFFICIENTS];
};

// `c` gives a point's coefficients, and `p` the pressure at an offset from it.
template <class C, class P> __device__ float residual_of(C c, P p) {
  const float sum = c(AHEAD) * p(1, 0, 0) + c(AHEAD + 1) * p(0, 1, 0) + c(AHEAD + 2) * p(0, 0, 1) +
                    c(ACROSS) * (p(1, 1, 0) - p(1, -1, 0) - p(-1, 1, 0) + p(-1, -1, 0)) +
                    c(ACROSS + 1) * (p(0, 1, 1) - p(0, -1, 1) - p(0, 1, -1) + p(0, -1, -1)) +
                    c(ACROSS + 2) * (p(1, 0, 1) - p(-1, 0, 1) - p(1, 0, -1) + p(-1, 0, -1)) +
                    c(BEHIND) * p(-1, 0, 0) + c(BEHIND + 1) * p(0, -1, 0) + c(BEHIND + 2) * p(0, 0, -1) + c(SOURCE);
  return (sum * c(INVERSE_DIAGONAL) - p(0, 0, 0)) * c(FLUID);
}

// A thread for each point, which the tuned kernels must agree with.
__global__ void relax_plainly(Problem problem, const float *p, float *next, double *squares) {
  const int n = problem.n, k = threadIdx.x, at = ((blockIdx.y + 1) * n + blockIdx.x + 1) * 2 * n + k;
  float residual = 0;
  if (k > 0 && k < 2 * n - 1) {
    residual = residual_of([&](int which) { return problem.coefficients[which][at]; },
                           [&](int di, int dj, int dk) { return p[at + (di * n + dj) * 2 * n + dk]; });
    next[at] = p[at] + OMEGA * residual;
  }
  add_block(residual * residual, squares);
}

__device__ float part(float4 four, int which) {
  return which == 0 ? four.x : which == 1 ? four.y : which == 2 ? four.z : four.w;
}

// A thread takes four points of a row. The ends of a row pass through unchanged, so that every access is wide.
template <bool Streams>
__global__ void relax(Problem problem, const float *__restrict__ p, float *__restrict__ next, double *squares) {
  const int n = problem.n, k = 4 * (blockIdx.x * blockDim.x + threadIdx.x);
  const int j = blockIdx.y * blockDim.y + threadIdx.y + 1, at = ((blockIdx.z + 1) * n + j) * 2 * n + k;
  float sum = 0;
  if (j < n - 1) {
    float4 c[COEFFICIENTS];
#pragma unroll
    for (int which = 0; which < COEFFICIENTS; which++) {
      const float4 *from = reinterpret_cast<const float4 *>(problem.coefficients[which] + at);
      c[which] = Streams ? __ldcs(from) : __ldg(from);
    }
    float results[4];
#pragma unroll
    for (int point = 0; point < 4; point++) {
      auto pressure = [&](int di, int dj, int dk) {
        const float *row = p + at + (di * n + dj) * 2 * n;
        const int along = point + dk;
        return along < 0 || along > 3 ? row[along] : part(*reinterpret_cast<const float4 *>(row), along);
      };
      float residual = residual_of([&](int which) { return part(c[which], point); }, pressure);
      if (k + point == 0 || k + point == 2 * n - 1) residual = 0;
      sum += residual * residual;
      results[point] = pressure(0, 0, 0) + OMEGA * residual;
    }
    *reinterpret_cast<float4 *>(next + at) = make_float4(results[0], results[1], results[2], results[3]);
  }
  add_block(sum, squares);
}

// The inner rows of a plane are one run of memory.
__global__ void copy_interior(int n, const float4 *__restrict__ from, float4 *__restrict__ to) {
  const int along = blockIdx.x * blockDim.x + threadIdx.x, at = ((blockIdx.y + 1) * n + 1) * n / 2 + along;
  if (along < (n - 2) * n / 2) to[at] = from[at];
}

__global__ void fill_with(float *values, float value) { values[blockIdx.x * blockDim.x + threadIdx.x] = value; }

__global__ void set_pressure(int n, float *p) {
  const int i = blockIdx.y;
  p[(i * n + blockIdx.x) * 2 * n + threadIdx.x] = float(i * i) / float((n - 1) * (n - 1));
}

void solve(const char *name, int n, int steps) {
  const size_t len = 2 * n * n * n;
  Problem problem{n};
  const float values[COEFFICIENTS] = {1, 1, 1, 1, 1, 1, 0, 0, 0, 1.0f / 6, 0, 1};
  for (int which = 0; which < COEFFICIENTS; which++) {
    float *coefficient = zeros<float>(len);
    fill_with<<<n * n, 2 * n>>>(coefficient, values[which]);
    problem.coefficients[which] = coefficient;
  }
  float *p = zeros<float>(len), *next = zeros<float>(len), *expected = zeros<float>(len);
  double *squares = zeros<double>(steps);
  auto reset = [&](float *pressure) { set_pressure<<<dim3(n, n), 2 * n>>>(n, pressure); };

  reset(expected), reset(next);
  for (int step = 0; step < steps; step++) {
    relax_plainly<<<dim3(n - 2, n - 2), 2 * n>>>(problem, expected, next, squares + step);
    std::swap(expected, next);
  }
  const std::vector<double> expected_residuals = download(squares, steps);

  Tuning best;
  for (bool streams : {false, true}) {
    for (dim3 block : {dim3(32, 2), dim3(32, 4), dim3(32, 8), dim3(128, 1), dim3(128, 2), dim3(128, 4)}) {
      if (4 * block.x > 2 * n) continue;
      const Graph graph([&](cudaStream_t stream) {
        const dim3 grid(n / 2 / block.x, blocks_for(n - 2, block.y), n - 2);
        const dim3 runs(blocks_for((n - 2) * n / 2, 256), n - 2);
        CHECK(cudaMemsetAsync(squares, 0, steps * sizeof(double), stream));
        for (int step = 0; step < steps; step++) {
          (streams ? relax<true> : relax<false>)<<<grid, block, 0, stream>>>(problem, p, next, squares + step);
          copy_interior<<<runs, 256, 0, stream>>>(n, (const float4 *)next, (float4 *)p);
        }
      });
      std::vector<double> residuals;
      auto run = [&] { graph.launch(), residuals = download(squares, steps); };
      const double took = solve_seconds([&] { reset(p); }, run);
      bool right = agree(p, expected, len, 0.0f) && (n != 64 || fabs(residuals[2] / THIRD_RESIDUAL - 1) < 1e-4);
      for (int step = 0; step < steps; step++) right &= fabs(residuals[step] / expected_residuals[step] - 1) < 1e-4;
      best.add((streams ? "streaming, " : "") + blocks_of(block), took, right);
    }
  }
  report_solve(name, best);
}

int main() {
  solve("himeno 64x64x128", 64, 200);
  solve("himeno 256x256x512", 256, 24);
}
