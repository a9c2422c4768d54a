// All-pairs gravity in single precision, with IEEE square roots and divisions, summed in the order of the plain loop.
#include "common.cuh"

__host__ __device__ inline void attract(float4 own, float4 other, float3 &sum) {
  float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
  float squared = dx * dx + dy * dy + dz * dz + 0.01f, pull = other.w / (squared * sqrtf(squared));
  sum.x += dx * pull, sum.y += dy * pull, sum.z += dz * pull;
}

template <int Threads, int Each> __global__ void accelerate(const float4 *__restrict__ bodies, float3 *out, int n) {
  __shared__ float4 tile[Threads];
  const int first = blockIdx.x * Threads * Each + threadIdx.x;
  float4 own[Each];
  float3 sums[Each] = {};
  for (int k = 0; k < Each; k++) own[k] = bodies[first + k * Threads];
  for (int start = 0; start < n; start += Threads) {
    tile[threadIdx.x] = bodies[start + threadIdx.x];
    __syncthreads();
#pragma unroll 8
    for (int j = 0; j < Threads; j++)
      for (int k = 0; k < Each; k++) attract(own[k], tile[j], sums[k]);
    __syncthreads();
  }
  for (int k = 0; k < Each; k++) out[first + k * Threads] = sums[k];
}

int main() {
  const int n = 1 << 17;
  auto uniform = [](int at) { return float(scramble(at) >> 8) / (1 << 24); };
  std::vector<float4> bodies(n);
  for (int i = 0; i < n; i++) bodies[i] = {uniform(4 * i), uniform(4 * i + 1), uniform(4 * i + 2), uniform(4 * i + 3)};
  float3 expected = {}, *out = upload(std::vector<float3>(n));
  for (float4 other : bodies) attract(bodies.back(), other, expected);
  float4 *device_bodies = upload(bodies);
  Tuning best;
  auto time = [&](auto kernel, int threads, int each) {
    CHECK(cudaMemset(out, 0, n * sizeof *out));
    double took = seconds_each(1, [&] { kernel<<<n / threads / each, threads>>>(device_bodies, out, n); });
    float3 last = download(out, n).back();
    best.add("tiles of " + std::to_string(threads) + ", " + std::to_string(each) + " a thread", took,
             last.x == expected.x && last.y == expected.y && last.z == expected.z);
  };
  time(accelerate<128, 1>, 128, 1), time(accelerate<256, 1>, 256, 1), time(accelerate<512, 1>, 512, 1);
  time(accelerate<128, 2>, 128, 2), time(accelerate<256, 2>, 256, 2), time(accelerate<128, 4>, 128, 4);
  report("n-body 2^17", best.variant.c_str(), best.seconds * 1e3, "ms/step", best.right);
}
