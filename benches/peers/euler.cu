// The twin of examples/euler. The time step stays on the device, and the whole solve is one graph.
#include "application.cuh"

constexpr int GHOSTS = 2;
constexpr double GAMMA = 1.4, COURANT = 0.8;
// Density and pressure on each side of Sod's diaphragm.
constexpr double DENSE = 1, DENSE_PRESSURE = 1, THIN = 0.125, THIN_PRESSURE = 0.1;

struct Gas {
  double density, momentum[2], energy;

  template <class By> __device__ Gas combine(Gas other, By by) const {
    return {by(density, other.density), {by(momentum[0], other.momentum[0]), by(momentum[1], other.momentum[1])},
            by(energy, other.energy)};
  }
  __device__ Gas operator+(Gas other) const { return combine(other, [](double a, double b) { return a + b; }); }
  __device__ Gas operator-(Gas other) const { return combine(other, [](double a, double b) { return a - b; }); }
  __device__ Gas operator*(double by) const { return combine(*this, [=](double a, double) { return a * by; }); }
  __device__ double velocity(int axis) const { return momentum[axis] / density; }
  __device__ double pressure() const {
    return (GAMMA - 1) * (energy - 0.5 * (momentum[0] * momentum[0] + momentum[1] * momentum[1]) / density);
  }
  __device__ double sound_speed() const { return sqrt(GAMMA * pressure() / density); }
};

// A state at a face, with its divisions made once.
template <int Axis> struct Side {
  Gas flux;
  double velocity, sound;

  __device__ explicit Side(Gas gas) : velocity(gas.velocity(Axis)) {
    const double pressure = gas.pressure();
    sound = sqrt(GAMMA * pressure / gas.density);
    flux = gas * velocity;
    flux.momentum[Axis] += pressure, flux.energy += pressure * velocity;
  }
};

template <int Axis> __device__ Gas face_flux(Gas a, Gas b, Gas c, Gas d) {
  auto minmod = [](double a, double b) { return a * b <= 0 ? 0 : copysign(fmin(fabs(a), fabs(b)), a); };
  const Gas left = b + (b - a).combine(c - b, minmod) * 0.5, right = c - (c - b).combine(d - c, minmod) * 0.5;
  const Side<Axis> l(left), r(right);
  const double slowest = fmin(fmin(l.velocity - l.sound, r.velocity - r.sound), 0.0);
  const double fastest = fmax(fmax(l.velocity + l.sound, r.velocity + r.sound), 0.0);
  return (l.flux * fastest - r.flux * slowest + (right - left) * (slowest * fastest)) * (1 / (fastest - slowest));
}

// An array for each quantity, in rows that are padded to whole lines of the cache. Ghosts have negative indices.
struct Field {
  static constexpr int MARGIN = 16;
  int pitch, plane;
  double *origin;

  explicit Field(int n)
      : pitch(n + MARGIN), plane(pitch * (n + 2 * GHOSTS)),
        origin(zeros<double>(4 * plane + MARGIN) + GHOSTS * pitch + MARGIN) {}
  __device__ Gas operator()(int j, int i) const {
    const double *at = origin + j * pitch + i;
    return {at[0], {at[plane], at[2 * plane]}, at[3 * plane]};
  }
  __device__ void set(int j, int i, Gas gas) const {
    double *at = origin + j * pitch + i;
    at[0] = gas.density, at[plane] = gas.momentum[0], at[2 * plane] = gas.momentum[1], at[3 * plane] = gas.energy;
  }
};

struct Solver {
  int n;
  Field cells, start, along_x, along_y;
};

__device__ int2 own_cell() {
  return make_int2(blockIdx.x * blockDim.x + threadIdx.x, blockIdx.y * blockDim.y + threadIdx.y);
}

// Positive doubles are in the order of their bits.
__global__ void begin_step(Solver s, double *fastest) {
  const auto [i, j] = own_cell();
  const Gas gas = s.cells(j, i);
  s.start.set(j, i, gas);
  reduce_block(fabs(gas.velocity(0)) + fabs(gas.velocity(1)) + 2 * gas.sound_speed(),
               [](double a, double b) { return fmax(a, b); },
               [=](double most) { atomicMax(reinterpret_cast<long long *>(fastest), __double_as_longlong(most)); });
}

// A row of blocks for each side of the square.
__global__ void fill_ghosts(Solver s) {
  const auto [along, side] = own_cell();
  const int edge = side % 2 ? s.n - 1 : 0, outwards = side % 2 ? 1 : -1;
  const Gas gas = side < 2 ? s.cells(along, edge) : s.cells(edge, along);
  for (int layer = 1; layer <= GHOSTS; layer++) {
    const int ghost = edge + layer * outwards;
    side < 2 ? s.cells.set(along, ghost, gas) : s.cells.set(ghost, along, gas);
  }
}

template <int Blocks> __global__ void __launch_bounds__(256, Blocks) find_fluxes(Solver s) {
  const auto [i, j] = own_cell();
  if (i > s.n || j > s.n) return;
  const Gas own = s.cells(j, i);
  // The faces past the last row and column border ghosts alone.
  if (j < s.n) s.along_x.set(j, i, face_flux<0>(s.cells(j, i - 2), s.cells(j, i - 1), own, s.cells(j, i + 1)));
  if (i < s.n) s.along_y.set(j, i, face_flux<1>(s.cells(j - 2, i), s.cells(j - 1, i), own, s.cells(j + 1, i)));
}

__global__ void advance(Solver s, const double *fastest, double back) {
  const auto [i, j] = own_cell();
  const Gas inflow = s.along_x(j, i) - s.along_x(j, i + 1) + s.along_y(j, i) - s.along_y(j + 1, i);
  const Gas own = s.cells(j, i), start = s.start(j, i);
  const double dt = COURANT / (*fastest * s.n);
  s.cells.set(j, i, (own + inflow * (dt * s.n)) * (1 - back) + start * back);
}

__global__ void set_tube(Solver s, int axis) {
  const auto [i, j] = own_cell();
  const bool is_dense = (axis == 0 ? i : j) < s.n / 2;
  s.cells.set(j, i, {is_dense ? DENSE : THIN, {0, 0}, (is_dense ? DENSE_PRESSURE : THIN_PRESSURE) / (GAMMA - 1)});
}

__global__ void sum_errors(Solver s, int axis, const double *exact, double *total) {
  const auto [i, j] = own_cell();
  add_block(fabs(s.cells(j, i).density - exact[axis == 0 ? i : j]), total);
}

// At a distance from the diaphragm of `speed` times the time.
double exact_density(double speed) {
  const double sound = sqrt(GAMMA * DENSE_PRESSURE / DENSE), ratio = (GAMMA - 1) / (GAMMA + 1);
  auto after_fan = [&](double p) {
    return 2 * sound / (GAMMA - 1) * (1 - pow(p / DENSE_PRESSURE, (GAMMA - 1) / (2 * GAMMA)));
  };
  auto after_shock = [&](double p) {
    return (p - THIN_PRESSURE) * sqrt((1 - ratio) / (THIN * (p + ratio * THIN_PRESSURE)));
  };
  double pressure = THIN_PRESSURE, above = DENSE_PRESSURE;
  for (int bit = 0; bit < 53; bit++) {
    const double middle = 0.5 * (pressure + above);
    (after_shock(middle) < after_fan(middle) ? pressure : above) = middle;
  }
  const double velocity = after_fan(pressure), in_fan = std::clamp((1 - ratio) * (sound + speed), 0.0, velocity);
  const double shocked = THIN * (pressure + ratio * THIN_PRESSURE) / (THIN_PRESSURE + ratio * pressure);
  if (speed < velocity) return DENSE * pow(1 - 0.5 * (GAMMA - 1) * in_fan / sound, 2 / (GAMMA - 1));
  return speed < velocity * shocked / (shocked - THIN) ? shocked : THIN;
}

// With the example's tolerance.
bool matches_sod(Solver s, int axis, const std::vector<double> &fastest) {
  const int n = s.n;
  double time = 0;
  for (double speed : fastest) time += COURANT / (speed * n);
  std::vector<double> exact;
  for (int cell = 0; cell < n; cell++) exact.push_back(exact_density(((cell + 0.5) / n - 0.5) / time));
  double *total = zeros<double>(1);
  sum_errors<<<dim3(n / 256, n), 256>>>(s, axis, upload(exact), total);
  return std::isfinite(time) && download(total, 1)[0] / n < 0.427 * cbrt(time * n);
}

void solve(const char *name, int n, int steps) {
  const Solver s{n, Field(n), Field(n), Field(n), Field(n)};
  double *fastest = zeros<double>(steps);
  Tuning best;
  for (auto fluxes : {find_fluxes<3>, find_fluxes<4>, find_fluxes<5>}) {
    for (dim3 block : {dim3(32, 4), dim3(64, 4)}) {
      const Graph graph([&](cudaStream_t stream) {
        const dim3 grid(n / block.x, n / block.y);
        CHECK(cudaMemsetAsync(fastest, 0, steps * sizeof(double), stream));
        for (int step = 0; step < steps; step++) {
          begin_step<<<dim3(n / 256, n), 256, 0, stream>>>(s, fastest + step);
          for (double back : {0.0, 0.5}) {
            fill_ghosts<<<dim3(n / 64, 4), 64, 0, stream>>>(s);
            fluxes<<<dim3(grid.x + 1, grid.y + 1), block, 0, stream>>>(s);
            advance<<<grid, block, 0, stream>>>(s, fastest + step, back);
          }
        }
      });
      std::vector<double> speeds;
      auto reset = [&](int axis) { set_tube<<<dim3(n / 256, n), 256>>>(s, axis); };
      auto run = [&] { graph.launch(), speeds = download(fastest, steps); };
      const double took = solve_seconds([&] { reset(0); }, run);
      const bool is_right_along_x = matches_sod(s, 0, speeds);
      reset(1), run();
      best.add(blocks_of(block), took, is_right_along_x && matches_sod(s, 1, speeds));
    }
  }
  report_solve(name, best);
}

int main() {
  solve("euler 512^2", 512, 100);
  solve("euler 4096^2", 4096, 24);
}
