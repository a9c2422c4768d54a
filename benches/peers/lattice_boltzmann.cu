// The twin of examples/lattice_boltzmann, in a channel with a row of posts. The whole solve is one graph.
#include "application.cuh"

constexpr double VISCOSITY = 0.1, FORCE = 1e-6, SPEED = 0.05;
// Cells from one post to the next.
constexpr int PERIOD = 16;

struct Direction {
  int dx, dy, opposite;
  double weight;
};

__host__ __device__ constexpr Direction direction(int q) {
  constexpr Direction ALL[9] = {{0, 0, 0, 4.0 / 9},   {1, 0, 3, 1.0 / 9},    {0, 1, 4, 1.0 / 9},
                                {-1, 0, 1, 1.0 / 9},  {0, -1, 2, 1.0 / 9},   {1, 1, 7, 1.0 / 36},
                                {-1, 1, 8, 1.0 / 36}, {-1, -1, 5, 1.0 / 36}, {1, -1, 6, 1.0 / 36}};
  return ALL[q];
}

__host__ __device__ inline double equilibrium(Direction d, double density, double u, double v) {
  const double along = d.dx * u + d.dy * v;
  return d.weight * density * (1 + 3 * along + 4.5 * along * along - 1.5 * (u * u + v * v));
}

struct Channel {
  int ny, nx;
  const unsigned char *solid;
  double rate, force;
};

// All nine loads are in flight before it is known which of them bounce, as few do.
__host__ __device__ inline void update(Channel channel, const double *__restrict__ from, double *__restrict__ to,
                                       int y, int x) {
  const int nx = channel.nx, plane = channel.ny * nx, at = y * nx + x;
  const int left = x == 0 ? nx - 1 : -1, right = x == nx - 1 ? 1 - nx : 1;
  double arriving[9];
  unsigned solid = 0;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    const Direction d = direction(q);
    const int source = at - d.dy * nx + (d.dx > 0 ? left : d.dx < 0 ? right : 0);
    arriving[q] = from[q * plane + source];
    solid |= channel.solid[source] << q;
  }
  if (solid) {
#pragma unroll
    for (int q = 1; q < 9; q++)
      if (solid >> q & 1) arriving[q] = from[direction(q).opposite * plane + at];
  }
  double density = -0.0, u = -0.0, v = -0.0;
#pragma unroll
  for (int q = 0; q < 9; q++)
    density += arriving[q], u += direction(q).dx * arriving[q], v += direction(q).dy * arriving[q];
  u /= density, v /= density;
  if (solid & 1) return;
#pragma unroll
  for (int q = 0; q < 9; q++) {
    const Direction d = direction(q);
    const double push = 3 * d.weight * d.dx * channel.force;
    to[q * plane + at] = arriving[q] + channel.rate * (equilibrium(d, density, u, v) - arriving[q]) + push;
  }
}

template <int Blocks>
__global__ void __launch_bounds__(256, Blocks)
    step(Channel channel, const double *__restrict__ from, double *__restrict__ to) {
  const int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
  if (y < channel.ny - 1) update(channel, from, to, y, blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void start(double *populations) {
  const int q = blockIdx.y;
  populations[(q * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x] = equilibrium(direction(q), 1, SPEED, 0);
}

// Blocks are laid out by column, row and direction.
__global__ void count_differences(Channel channel, const double *wide, const double *narrow, unsigned *count) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y, row = blockIdx.z * channel.ny + y;
  if (!channel.solid[y * channel.nx + x] && wide[row * channel.nx + x] != narrow[row * PERIOD + x % PERIOD])
    atomicAdd(count, 1);
}

std::vector<unsigned char> walls_and_posts(int ny, int nx) {
  std::vector<unsigned char> solid;
  for (int y = 0; y < ny; y++)
    for (int x = 0; x < nx; x++) solid.push_back(y == 0 || y == ny - 1 || (abs(y - ny / 2) < 4 && x % PERIOD < 4));
  return solid;
}

// The flow repeats from post to post, so the host need only solve a channel with one.
std::vector<double> solve_on_host(Channel wide, int steps) {
  const auto solid = walls_and_posts(wide.ny, PERIOD);
  const Channel narrow{wide.ny, PERIOD, solid.data(), wide.rate, wide.force};
  std::vector<double> populations;
  for (int q = 0; q < 9; q++)
    populations.insert(populations.end(), solid.size(), equilibrium(direction(q), 1, SPEED, 0));
  std::vector<double> next = populations;
  for (int count = 0; count < steps; count++, populations.swap(next))
    for (int y = 1; y < narrow.ny - 1; y++)
      for (int x = 0; x < PERIOD; x++) update(narrow, populations.data(), next.data(), y, x);
  return populations;
}

// Halfway between a wall and the posts, the fluid has so far felt little but the force.
bool accelerates_freely(const std::vector<double> &narrow, int ny, int steps) {
  double momentum = 0;
  for (int q = 0; q < 9; q++) momentum += direction(q).dx * narrow[(q * ny + ny / 4) * PERIOD];
  return fabs((momentum - SPEED) / (steps * FORCE) - 1) < 0.01;
}

// An even number of steps leaves the result where the start was.
void solve(const char *name, int n, int steps) {
  const Channel channel{n, n, upload(walls_and_posts(n, n)), 1 / (3 * VISCOSITY + 0.5), FORCE};
  const std::vector<double> narrow = solve_on_host(channel, steps);
  double *expected = upload(narrow), *buffers[2] = {zeros<double>(9 * n * n), zeros<double>(9 * n * n)};
  unsigned *differences = zeros<unsigned>(1);
  Tuning best;
  best.right = accelerates_freely(narrow, n, steps);
  for (auto kernel : {step<4>, step<6>}) {
    for (dim3 block : {dim3(64), dim3(128), dim3(256), dim3(64, 4)}) {
      const Graph graph([&](cudaStream_t stream) {
        const dim3 grid(n / block.x, blocks_for(n - 2, block.y));
        for (int count = 0; count < steps; count++)
          kernel<<<grid, block, 0, stream>>>(channel, buffers[count % 2], buffers[1 - count % 2]);
      });
      auto reset = [&] {
        for (double *buffer : buffers) start<<<dim3(n * n / 256, 9), 256>>>(buffer);
      };
      const double took = solve_seconds(reset, [&] { graph.launch(); });
      count_differences<<<dim3(n / 256, n, 9), 256>>>(channel, buffers[0], expected, differences);
      best.add(blocks_of(block), took, download(differences, 1)[0] == 0);
    }
  }
  report_solve(name, best);
}

int main() {
  solve("boltzmann 512^2", 512, 400);
  solve("boltzmann 4096^2", 4096, 48);
}
