// Indirect access: a CSR matrix times a vector, and a scatter through a table.
#include "common.cuh"

template <int Lanes, int Unroll>
__global__ void multiply(const unsigned *__restrict__ starts, const unsigned *__restrict__ columns,
                         const double *__restrict__ values, const double *__restrict__ x, double *__restrict__ y) {
  unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / Lanes, lane = threadIdx.x % Lanes, end = starts[row + 1];
  double sum = 0;
#pragma unroll Unroll
  for (unsigned k = starts[row] + lane; k < end; k += Lanes) sum += values[k] * x[columns[k]];
  for (int distance = Lanes / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (lane == 0) y[row] = sum;
}

// Rows hold from half to one and a half times `mean` entries, near the diagonal. Whole numbers keep the sums exact.
void csr(const char *name, unsigned rows, unsigned mean) {
  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values, x, expected(rows);
  for (unsigned row = 0; row < rows; row++) x.push_back(row % 7);
  for (unsigned row = 0; row < rows; row++) {
    for (unsigned entry = 0, length = mean / 2 + scramble(row) % (mean + 1); entry < length; entry++) {
      columns.push_back((row + 3 * entry + scramble(values.size()) % 3) % rows);
      values.push_back(values.size() % 5);
      expected[row] += values.back() * x[columns.back()];
    }
    starts.push_back(values.size());
  }
  unsigned *device_starts = upload(starts), *device_columns = upload(columns);
  double *device_values = upload(values), *device_x = upload(x), *y = upload(x);
  Tuning best;
  auto time = [&](auto kernel, int lanes, int unroll) {
    for (int threads : {128, 256}) {
      fill(y, rows, 1);
      double took = seconds_each(10, [&] {
        kernel<<<rows * lanes / threads, threads>>>(device_starts, device_columns, device_values, device_x, y);
      });
      best.add(std::to_string(lanes) + " lanes, unrolled " + std::to_string(unroll), took,
               download(y, rows) == expected);
    }
  };
  time(multiply<4, 1>, 4, 1), time(multiply<8, 1>, 8, 1), time(multiply<16, 1>, 16, 1), time(multiply<32, 1>, 32, 1);
  time(multiply<4, 4>, 4, 4), time(multiply<8, 4>, 8, 4), time(multiply<16, 4>, 16, 4), time(multiply<32, 4>, 32, 4);
  report(name, best.variant.c_str(), (12.0 * values.size() + 20.0 * rows) / best.seconds / 1e9, "GB/s", best.right);
}

__global__ void scatter_four(const uint4 *__restrict__ table, const double2 *__restrict__ x, double *__restrict__ y) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  uint4 to = table[i];
  double2 low = x[2 * i], high = x[2 * i + 1];
  y[to.x] = low.x, y[to.y] = low.y, y[to.z] = high.x, y[to.w] = high.y;
}

template <int Rounds>
__global__ void scatter_rounds(const unsigned *__restrict__ table, const double *__restrict__ x,
                               double *__restrict__ y) {
#pragma unroll
  for (int round = 0; round < Rounds; round++) {
    unsigned i = (blockIdx.x * Rounds + round) * blockDim.x + threadIdx.x;
    y[table[i]] = x[i];
  }
}

// The table shuffles each stretch of 256, as a renumbering of a mesh might.
void scatter() {
  const unsigned n = 1 << 24;
  std::vector<unsigned> table(n);
  std::vector<double> x(n), expected(n);
  for (unsigned i = 0; i < n; i++) table[i] = i ^ scramble(i / 256) % 256, expected[table[i]] = x[i] = i % 7;
  unsigned *device_table = upload(table);
  double *device_x = upload(x), *y = upload(x);
  Tuning best;
  auto time = [&](const char *setting, auto launch) {
    fill(y, n, 1);
    double took = seconds_each(50, launch);
    best.add(setting, took, download(y, n) == expected);
  };
  time("wide loads", [&] { scatter_four<<<n / 4 / 256, 256>>>((uint4 *)device_table, (double2 *)device_x, y); });
  time("two a thread", [&] { scatter_rounds<2><<<n / 2 / 256, 256>>>(device_table, device_x, y); });
  time("four a thread", [&] { scatter_rounds<4><<<n / 4 / 256, 256>>>(device_table, device_x, y); });
  report("scatter 2^24", best.variant.c_str(), 20.0 * n / best.seconds / 1e9, "GB/s", best.right);
}

int main() {
  csr("csr 2^23x8", 1 << 23, 8);
  csr("csr 2^21x32", 1 << 21, 32);
  csr("csr 2^18x256", 1 << 18, 256);
  scatter();
}
