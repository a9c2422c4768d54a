// Transposes a square matrix through padded tiles of shared memory.
#include "common.cuh"

template <class T, int Side, int Rows>
__global__ void transpose(const T *__restrict__ in, T *__restrict__ out, size_t n) {
  __shared__ T tile[Side][Side + 1];
  const size_t x = blockIdx.x * Side, y = blockIdx.y * Side;
#pragma unroll
  for (int step = 0; step < Side; step += Rows)
    tile[threadIdx.y + step][threadIdx.x] = in[(x + threadIdx.y + step) * n + y + threadIdx.x];
  __syncthreads();
#pragma unroll
  for (int step = 0; step < Side; step += Rows)
    out[(y + threadIdx.y + step) * n + x + threadIdx.x] = tile[threadIdx.x][threadIdx.y + step];
}

template <class T> __global__ void transpose_plainly(const T *in, T *out, size_t n) {
  const size_t x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y;
  out[y * n + x] = in[x * n + y];
}

template <class T> void run(const char *name) {
  const size_t n = 8192;
  T *in = device_array<T>(n * n, 1), *out = device_array<T>(n * n, 2), *expected = device_array<T>(n * n, 3);
  auto bandwidth = [&](double seconds) { return 2.0 * sizeof(T) * n * n / seconds / 1e9; };
  double plain = seconds_each(10, [&] { transpose_plainly<<<dim3(n / 256, n), 256>>>(in, expected, n); });
  Tuning best;
  auto time = [&](auto kernel, int side, int rows) {
    fill(out, n * n, 2);
    double took = seconds_each(10, [&] { kernel<<<dim3(n / side, n / side), dim3(side, rows)>>>(in, out, n); });
    best.add("tiles of " + std::to_string(side), took, agree(out, expected, n * n, T(0)));
  };
  time(transpose<T, 32, 4>, 32, 4), time(transpose<T, 32, 8>, 32, 8);
  time(transpose<T, 64, 4>, 64, 4), time(transpose<T, 64, 8>, 64, 8);
  report(name, "plain", bandwidth(plain), "GB/s", best.right);
  report(name, best.variant.c_str(), bandwidth(best.seconds), "GB/s", best.right);
}

int main() {
  run<float>("transpose f32");
  run<double>("transpose f64");
}
