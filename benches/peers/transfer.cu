// Ordinary host memory, moved as most programs move it, and pinned memory, which shows the speed of the link.
#include "common.cuh"

__global__ void negate(double *values, size_t n) {
  size_t i = blockIdx.x * size_t(blockDim.x) + threadIdx.x;
  if (i < n) values[i] = -values[i];
}

void transfers(int megabytes) {
  const size_t bytes = megabytes * size_t(1000000), n = bytes / sizeof(double);
  const std::string size = " " + std::to_string(megabytes) + "MB";
  std::vector<double> input(n, 1.5), output(n);
  double *device = upload(output), *pinned;
  CHECK(cudaMallocHost(&pinned, bytes));
  auto copy = [&](double *target, const double *source) { CHECK(cudaMemcpy(target, source, bytes, cudaMemcpyDefault)); };

  auto both_ways = [&](const char *variant, double *source, double *target, double value) {
    std::fill_n(source, n, value);
    const double up = median_seconds([&] { copy(device, source); });
    std::fill_n(target, n, 0.0);
    const double down = median_seconds([&] { copy(target, device); });
    const bool right = size_t(std::count(target, target + n, value)) == n;
    report(("upload" + size).c_str(), variant, bytes / up / 1e9, "GB/s", right);
    report(("download" + size).c_str(), variant, bytes / down / 1e9, "GB/s", right);
  };
  both_ways("pinned", pinned, pinned, 2.5);
  both_ways("cudaMemcpy", input.data(), output.data(), 1.5);

  const double took = median_seconds([&] {
    copy(device, input.data());
    negate<<<(n + 255) / 256, 256>>>(device, n);
    copy(output.data(), device);
  });
  report(("in-out" + size).c_str(), "cudaMemcpy, kernel, cudaMemcpy", took * 1e3, "ms", output == std::vector<double>(n, -1.5));
}

void small_transfers(size_t bytes) {
  const std::vector<char> input(bytes, 7);
  std::vector<char> output(bytes);
  char *device = upload(output);
  const double up = seconds_each(200, [&] { CHECK(cudaMemcpy(device, input.data(), bytes, cudaMemcpyHostToDevice)); });
  const double down = seconds_each(200, [&] { CHECK(cudaMemcpy(output.data(), device, bytes, cudaMemcpyDeviceToHost)); });
  report(("small-up " + std::to_string(bytes)).c_str(), "cudaMemcpy", up * 1e6, "us/call", output == input);
  report(("small-down " + std::to_string(bytes)).c_str(), "cudaMemcpy", down * 1e6, "us/call", output == input);
}

int main() {
  transfers(38), transfers(192);
  for (size_t bytes : {8, 4096, 65536, 1000000}) small_transfers(bytes);
}
