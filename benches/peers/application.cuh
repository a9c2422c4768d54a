// What the twins of the applications share: graphs, reductions that stay on the device, and the timing of a solve.
#pragma once
#include <cmath>

#include "common.cuh"

// The work that `record` sends to the stream that it is given.
class Graph {
  cudaGraphExec_t executable;

 public:
  template <class Record> explicit Graph(Record record) {
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    record(stream);
    CHECK(cudaGetLastError());
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    CHECK(cudaGraphDestroy(graph));
    CHECK(cudaStreamDestroy(stream));
  }
  Graph(const Graph &) = delete;
  ~Graph() { cudaGraphExecDestroy(executable); }

  void launch() const { CHECK(cudaGraphLaunch(executable, 0)); }
};

// Median wall-clock seconds of `solve`, after one warm-up. Each starts from what `reset`, which is not timed, leaves.
template <class Reset, class Solve> double solve_seconds(Reset reset, Solve solve, int repeats = 5) {
  std::vector<double> times;
  for (int run = 0; run <= repeats; run++) {
    reset();
    CHECK(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    solve();
    CHECK(cudaDeviceSynchronize());
    std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
    if (run > 0) times.push_back(took.count());
  }
  CHECK(cudaGetLastError());
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

inline void report_solve(const char *workload, const Tuning &best) {
  report(workload, best.variant.c_str(), best.seconds * 1e3, "ms/solve", best.right);
}

inline std::string blocks_of(dim3 block) {
  return "blocks of " + std::to_string(block.x) + (block.y > 1 ? "x" + std::to_string(block.y) : "");
}

inline unsigned blocks_for(unsigned items, unsigned each) { return (items + each - 1) / each; }

template <class T> T *zeros(size_t n) {
  T *values;
  CHECK(cudaMalloc(&values, n * sizeof(T)));
  CHECK(cudaMemset(values, 0, n * sizeof(T)));
  return values;
}

// Merges a value from each thread of a block of whole warps, and has one thread `send` the result. Merging with zero
// must change nothing.
template <class T, class Merge, class Send> __device__ void reduce_block(T value, Merge merge, Send send) {
  __shared__ T of_warps[32];
  const unsigned thread = threadIdx.y * blockDim.x + threadIdx.x, warps = blockDim.x * blockDim.y / 32;
  for (int distance = 16; distance > 0; distance /= 2) value = merge(value, __shfl_down_sync(~0u, value, distance));
  if (thread % 32 == 0) of_warps[thread / 32] = value;
  __syncthreads();
  if (thread >= 32) return;
  value = thread < warps ? of_warps[thread] : T(0);
  for (int distance = 16; distance > 0; distance /= 2) value = merge(value, __shfl_down_sync(~0u, value, distance));
  if (thread == 0) send(value);
}

template <class T> __device__ void add_block(T value, double *total) {
  reduce_block(value, [](T a, T b) { return a + b; }, [=](T sum) { atomicAdd(total, double(sum)); });
}
