// Counts values into bins, with interleaved copies of the bins in each block's shared memory.
#include "common.cuh"

template <class T, int Bins, int Copies, int Unroll>
__global__ void count(const uint4 *__restrict__ packs, size_t n, unsigned *bins) {
  __shared__ unsigned copy[Bins * Copies];
  for (int bin = threadIdx.x; bin < Bins * Copies; bin += blockDim.x) copy[bin] = 0;
  __syncthreads();
#pragma unroll Unroll
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x) {
    uint4 pack = packs[i];
    T values[16 / sizeof(T)];
    memcpy(values, &pack, 16);
    for (T value : values) atomicAdd(&copy[value * Copies + threadIdx.x % Copies], 1);
  }
  __syncthreads();
  for (int bin = threadIdx.x; bin < Bins; bin += blockDim.x) {
    unsigned total = 0;
    for (int at = 0; at < Copies; at++) total += copy[bin * Copies + (bin + at) % Copies];
    atomicAdd(&bins[bin], total);
  }
}

template <class T, int Bins> void histogram(const char *name, size_t n) {
  const int calls = 10, all_calls = 6 * calls;
  std::vector<T> values(n);
  std::vector<unsigned> expected(Bins);
  for (size_t i = 0; i < n; i++) expected[values[i] = scramble(i) % Bins] += all_calls;
  const uint4 *packs = (const uint4 *)upload(values);
  unsigned *bins = upload(expected);
  int multiprocessors;
  CHECK(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
  Tuning best;
  for (auto kernel : {count<T, Bins, 1, 1>, count<T, Bins, 1, 4>, count<T, Bins, 8192 / Bins, 4>})
    for (int threads : {256, 512, 1024}) {
      CHECK(cudaMemset(bins, 0, Bins * sizeof *bins));
      double took = seconds_each(calls, [&] {
        kernel<<<multiprocessors * 2048 / threads, threads>>>(packs, n * sizeof(T) / 16, bins);
      });
      best.add("blocks of " + std::to_string(threads), took, download(bins, Bins) == expected);
    }
  report(name, best.variant.c_str(), n * sizeof(T) / best.seconds / 1e9, "GB/s", best.right);
}

int main() {
  histogram<unsigned char, 256>("histogram u8/256", 1 << 28);
  histogram<unsigned, 4096>("histogram u32/4096", 1 << 27);
}
