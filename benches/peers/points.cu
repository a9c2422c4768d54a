// Records of 384 bytes, a thread to each: the model of examples/material_points, and two light kernels.
#include <cassert>
#include <cmath>
#include <cstring>

#include "common.cuh"

#define BOTH __host__ __device__ __forceinline__

struct Tensor {
  double c[6];
};

template <class Component> BOTH Tensor tensor(Component at) { return {{at(0), at(1), at(2), at(3), at(4), at(5)}}; }
BOTH Tensor operator+(Tensor a, Tensor b) { return tensor([&](int k) { return a.c[k] + b.c[k]; }); }
BOTH Tensor operator-(Tensor a, Tensor b) { return tensor([&](int k) { return a.c[k] - b.c[k]; }); }
BOTH Tensor operator*(double factor, Tensor a) { return tensor([&](int k) { return factor * a.c[k]; }); }
BOTH Tensor spherical(double value) { return {{value, value, value, 0, 0, 0}}; }
BOTH double trace(Tensor a) { return a.c[0] + a.c[1] + a.c[2]; }
BOTH Tensor deviator(Tensor a) { return a - spherical(trace(a) / 3); }
BOTH double dot(Tensor a, Tensor b) {
  const Tensor products = tensor([&](int k) { return a.c[k] * b.c[k]; });
  return trace(products) + 2 * (products.c[3] + products.c[4] + products.c[5]);
}
BOTH double equivalent(Tensor a) { return sqrt(1.5 * dot(a, a)); }

// The alignment allows loads and stores of 16 bytes.
struct alignas(16) Point {
  Tensor strain_rate, strain, plastic_strain, stress, back_stresses[3];
  double slip, flow_stress, peak_stress, work, heating, damage;
};

// With the saturating law of hardening alone.
struct Material {
  double bulk = 160000, shear = 80000, initial_yield = 250, gain = 180, half_at = 0.02;
  double moduli[3] = {60000, 12000, 2000}, recalls[3] = {800, 120, 10};
  double softening = 5e-4, heating_per_work = 0.25, toughness = 2;

  BOTH double flow_stress(const Point& point, double slip, double& slope) const {
    const double total = point.slip + slip, inverse = 1 / (half_at + total);
    const double weakening = fmax(1 - softening * point.heating, 0.1);
    slope = weakening * (gain * half_at * inverse * inverse);
    return weakening * (initial_yield + gain * total * inverse);
  }

  BOTH void predict(Point& point, double dt) const {
    point.strain = point.strain + dt * point.strain_rate;
    const Tensor elastic = point.strain - point.plastic_strain;
    point.stress = spherical(bulk * trace(elastic)) + 2 * shear * deviator(elastic);
  }

  BOTH void flow(Point& point) const {
    const Tensor trial = deviator(point.stress);
    Tensor direction;
    double slip = 0, strength, retentions[3];
    for (int iteration = 0;; iteration++) {
      assert(iteration < 25);
      Tensor relative = trial, drift = spherical(0);
      double secant = 3 * shear, tangent = 3 * shear, hardening;
      for (int k = 0; k < 3; k++) {
        const double retention = retentions[k] = 1 / (1 + recalls[k] * slip);
        relative = relative - retention * point.back_stresses[k];
        drift = drift + recalls[k] * retention * retention * point.back_stresses[k];
        secant += moduli[k] * retention, tangent += moduli[k] * retention * retention;
      }
      const double size = equivalent(relative);
      direction = 1.5 / size * relative, strength = flow_stress(point, slip, hardening);
      const double excess = size - secant * slip - strength;
      if (fabs(excess) <= 1e-10 * initial_yield) break;
      slip -= excess / (dot(direction, drift) - tangent - hardening);
    }
    point.plastic_strain = point.plastic_strain + slip * direction;
    point.stress = point.stress - 2 * shear * slip * direction;
    for (int k = 0; k < 3; k++)
      point.back_stresses[k] = retentions[k] * (point.back_stresses[k] + 2.0 / 3 * moduli[k] * slip * direction);
    const double mean = trace(point.stress) / 3;
    const Tensor rest = deviator(point.stress);
    const double energy = mean * mean / (2 * bulk) + dot(rest, rest) / (4 * shear);
    point.flow_stress = strength, point.slip += slip;
    point.heating += heating_per_work * strength * slip;
    point.damage = fmin(point.damage + energy / toughness * slip, 1.0);
  }
};

struct Update : Material {
  BOTH void operator()(Point& point, double dt) const {
    const Tensor increment = dt * point.strain_rate, before = point.stress;
    predict(point, dt);
    Tensor relative = deviator(point.stress);
    for (const Tensor& back_stress : point.back_stresses) relative = relative - back_stress;
    double slope;
    if (equivalent(relative) > flow_stress(point, 0, slope)) flow(point);
    point.work += 0.5 * dot(before + point.stress, increment);
    point.peak_stress = fmax(point.peak_stress, equivalent(deviator(point.stress)));
  }
};

struct Predict : Material {
  BOTH void operator()(Point& point, double dt) const { predict(point, dt); }
};

struct Turn {
  static BOTH void turn(Tensor& a) { a = {{a.c[1], a.c[2], a.c[0], a.c[4], a.c[5], a.c[3]}}; }

  BOTH void operator()(Point& point, double) const {
    turn(point.strain_rate), turn(point.strain), turn(point.plastic_strain), turn(point.stress);
    for (Tensor& back_stress : point.back_stresses) turn(back_stress);
  }
};

// `Most` threads in a block limit the registers of each: to 255, 168 or 128.
template <class Step, bool Copies, int Most>
__global__ void __launch_bounds__(Most) advance(Step step, Point* __restrict__ points, unsigned len, double dt) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= len) return;
  if constexpr (Copies) {
    Point point = points[i];
    step(point, dt);
    points[i] = point;
  } else {
    step(points[i], dt);
  }
}

double time_step(int step) { return (step + 10) % 40 < 20 ? 5e-4 : -5e-4; }

template <class Step> void measure(const char* name, unsigned len) {
  constexpr int CYCLE = 40, SAMPLED = 997;
  std::vector<Point> initial(len), expected, found((len + SAMPLED - 1) / SAMPLED);
  for (size_t at = 0; at < 6 * size_t(len); at++)
    initial[at / 6].strain_rate.c[at % 6] = (at * at % 2003 + at % 997) / 1500.0 - 1;
  Point *start = upload(initial), *points = upload(initial);
  Tuning best;
  auto time = [&](auto kernel, const char* form) {
    for (int threads : {32, 64, 128, 256}) {
      CHECK(cudaMemcpy(points, start, len * sizeof(Point), cudaMemcpyDeviceToDevice));
      int steps = 0;
      const unsigned blocks = (len + threads - 1) / threads;
      auto launch = [&] { kernel<<<blocks, threads>>>(Step(), points, len, time_step(steps++)); };
      launch();
      const double took = seconds_each(CYCLE, launch);
      for (size_t at = expected.size() * SAMPLED; at < len; at += SAMPLED) {
        expected.push_back(initial[at]);
        for (int step = 0; step < steps; step++) Step()(expected.back(), time_step(step));
      }
      CHECK(cudaMemcpy2D(found.data(), sizeof(Point), points, SAMPLED * sizeof(Point), sizeof(Point), found.size(),
                         cudaMemcpyDeviceToHost));
      best.add(std::string(form) + ", blocks of " + std::to_string(threads), took,
               memcmp(found.data(), expected.data(), found.size() * sizeof(Point)) == 0);
    }
  };
  time(advance<Step, false, 256>, "in place"), time(advance<Step, true, 256>, "copied");
  if constexpr (std::is_same_v<Step, Update>) {
    time(advance<Step, false, 384>, "168 registers"), time(advance<Step, false, 512>, "128 registers");
  }
  report(name, best.variant.c_str(), best.seconds * 1e6, "us/step", best.right);
  CHECK(cudaFree(start));
  CHECK(cudaFree(points));
}

int main() {
  measure<Update>("points 100000", 100000);
  measure<Update>("points 500000", 500000);
  measure<Predict>("points-predict 500000", 500000);
  measure<Turn>("points-turn 500000", 500000);
}
