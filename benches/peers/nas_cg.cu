// The twin of examples/nas_cg. Every scalar stays on the device, and an inverse iteration is one graph.
#include "application.cuh"
#include "nas_random.cuh"

constexpr int STEPS = 25;

struct Matrix {
  unsigned n;
  const unsigned *starts, *columns;
  const double *values;
};

Matrix random_matrix(unsigned n, unsigned nonzeros, double shift) {
  constexpr double CONDITION = 0.1;
  using Terms = std::vector<std::pair<unsigned, double>>;
  unsigned range = 1;
  while (range < n) range *= 2;
  Random random;
  random.draw();
  std::vector<Terms> rows(n);
  for (unsigned i = 0; i < n; i++) rows[i].push_back({i, CONDITION - shift});
  for (unsigned i = 0; i < n; i++) {
    Terms vector;
    auto find = [&](unsigned at) {
      return std::find_if(vector.begin(), vector.end(), [&](auto &entry) { return entry.first == at; });
    };
    while (vector.size() < nonzeros) {
      const double value = random.draw();
      const unsigned position = random.draw() * range;
      if (position < n && find(position) == vector.end()) vector.push_back({position, value});
    }
    if (find(i) != vector.end()) vector.erase(find(i));
    vector.push_back({i, 0.5});
    const double weight = pow(CONDITION, double(i) / n);
    for (auto [row, left] : vector)
      for (auto [column, right] : vector) rows[row].push_back({column, weight * left * right});
  }

  std::vector<unsigned> starts{0}, columns;
  std::vector<double> values;
  for (Terms &row : rows) {
    std::stable_sort(row.begin(), row.end(), [](auto &a, auto &b) { return a.first < b.first; });
    for (auto [column, value] : row) {
      if (columns.size() == starts.back() || columns.back() != column) columns.push_back(column), values.push_back(0);
      values.back() += value;
    }
    starts.push_back(values.size());
  }
  return {n, upload(starts), upload(columns), upload(values)};
}

// Each sum of an iteration has a place of its own, so that one memset clears them all.
struct Sums {
  double rho[STEPS + 1], p_q[STEPS], x_z, z_z;
};

// A lane has `Unroll` entries in flight. The matrix passes the first cache by, which leaves that to `p`.
template <int Lanes, int Unroll, bool Streams>
__global__ void multiply(Matrix a, const double *__restrict__ p, double *__restrict__ q) {
  const unsigned row = (blockIdx.x * blockDim.x + threadIdx.x) / Lanes, lane = threadIdx.x % Lanes;
  const unsigned first = a.starts[min(row, a.n)], end = a.starts[min(row + 1, a.n)];
  double sum = 0;
  for (unsigned k = first + lane; k < end; k += Lanes * Unroll) {
    unsigned columns[Unroll];
    double values[Unroll];
#pragma unroll
    for (int u = 0; u < Unroll; u++) {
      const unsigned at = k + u * Lanes;
      columns[u] = at >= end ? 0 : Streams ? __ldcs(a.columns + at) : __ldcg(a.columns + at);
      values[u] = at >= end ? 0 : Streams ? __ldcs(a.values + at) : __ldcg(a.values + at);
    }
#pragma unroll
    for (int u = 0; u < Unroll; u++) sum += values[u] * p[columns[u]];
  }
  for (int distance = Lanes / 2; distance > 0; distance /= 2) sum += __shfl_down_sync(~0u, sum, distance);
  if (lane == 0 && row < a.n) q[row] = sum;
}

__global__ void begin(unsigned n, const double *x, double *z, double *r, double *p, double *rho) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  const double value = i < n ? x[i] : 0;
  if (i < n) z[i] = 0, r[i] = value, p[i] = value;
  add_block(value * value, rho);
}

__global__ void dot(unsigned n, const double *a, const double *b, double *sum) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  add_block(i < n ? a[i] * b[i] : 0, sum);
}

__global__ void descend(unsigned n, const double *p, const double *q, double *z, double *r, Sums *sums, int step) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  double residual = 0;
  if (i < n) {
    const double p_i = p[i], q_i = q[i], z_i = z[i], r_i = r[i], alpha = sums->rho[step] / sums->p_q[step];
    z[i] = z_i + alpha * p_i;
    r[i] = residual = r_i - alpha * q_i;
  }
  add_block(residual * residual, &sums->rho[step + 1]);
}

__global__ void turn(unsigned n, const double *r, double *p, const double *rho) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) p[i] = r[i] + rho[1] / rho[0] * p[i];
}

__global__ void normalise(unsigned n, const double *z, double *x, const double *z_z) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) x[i] = z[i] / sqrt(*z_z);
}

struct Product {
  void (*kernel)(Matrix, const double *, double *);
  unsigned lanes, unroll, threads = 0;

  void launch(Matrix a, const double *p, double *q, cudaStream_t stream) const {
    kernel<<<blocks_for(a.n * lanes, threads), threads, 0, stream>>>(a, p, q);
  }
};

template <int Lanes, int Unroll> void add_products(std::vector<Product> &products) {
  for (unsigned threads : {128, 256, 512}) {
    products.push_back({multiply<Lanes, Unroll, false>, Lanes, Unroll, threads});
    products.push_back({multiply<Lanes, Unroll, true>, Lanes, Unroll, threads});
  }
}

// The product is tuned alone, since a whole solve for each setting would take minutes.
Product fastest_product(Matrix a, const double *p, double *q) {
  std::vector<Product> products;
  add_products<8, 4>(products), add_products<16, 2>(products), add_products<16, 4>(products);
  add_products<32, 1>(products), add_products<32, 2>(products), add_products<32, 4>(products);
  add_products<32, 8>(products);
  std::vector<double> times;
  for (const Product &product : products) {
    const Graph graph([&](cudaStream_t stream) {
      for (int step = 0; step < STEPS; step++) product.launch(a, p, q, stream);
    });
    times.push_back(median_seconds([&] { graph.launch(); }, 3));
  }
  return products[std::min_element(times.begin(), times.end()) - times.begin()];
}

void solve(const char *name, unsigned n, unsigned nonzeros, int iterations, double shift, double published) {
  const Matrix a = random_matrix(n, nonzeros, shift);
  const std::vector<double> ones(n, 1);
  double *x = upload(ones), *z = upload(ones), *p = upload(ones), *q = upload(ones), *r = upload(ones);
  Sums *sums = zeros<Sums>(1);
  const Product product = fastest_product(a, p, q);
  Tuning best;
  for (unsigned threads : {256, 512}) {
    const unsigned blocks = blocks_for(n, threads);
    const Graph iteration([&](cudaStream_t stream) {
      CHECK(cudaMemsetAsync(sums, 0, sizeof(Sums), stream));
      begin<<<blocks, threads, 0, stream>>>(n, x, z, r, p, sums->rho);
      for (int step = 0; step < STEPS; step++) {
        product.launch(a, p, q, stream);
        dot<<<blocks, threads, 0, stream>>>(n, p, q, sums->p_q + step);
        descend<<<blocks, threads, 0, stream>>>(n, p, q, z, r, sums, step);
        turn<<<blocks, threads, 0, stream>>>(n, r, p, sums->rho + step);
      }
      dot<<<blocks, threads, 0, stream>>>(n, x, z, &sums->x_z);
      dot<<<blocks, threads, 0, stream>>>(n, z, z, &sums->z_z);
      normalise<<<blocks, threads, 0, stream>>>(n, z, x, &sums->z_z);
    });
    double zeta = 0;
    auto reset = [&] { CHECK(cudaMemcpy(x, ones.data(), n * sizeof(double), cudaMemcpyHostToDevice)); };
    const double took = solve_seconds(reset, [&] {
      for (int count = 0; count < iterations; count++) iteration.launch();
      zeta = shift + 1 / download(sums, 1)[0].x_z;
    });
    best.add(std::to_string(product.lanes) + " lanes, unrolled " + std::to_string(product.unroll), took,
             fabs(zeta / published - 1) < 1e-10);
  }
  report_solve(name, best);
}

int main() {
  solve("nas-cg A", 14000, 11, 15, 20, 17.130235054029);
  solve("nas-cg B", 75000, 13, 75, 60, 22.712745482631);
}
