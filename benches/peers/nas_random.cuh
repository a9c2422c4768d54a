// The random numbers that define the inputs of the NAS Parallel Benchmarks.
#pragma once

struct Random {
  unsigned long long state = 314159265;

  double draw() {
    constexpr unsigned long long MODULUS = 1ull << 46;
    state = state * 1220703125 % MODULUS;
    return double(state) / MODULUS;
  }
};
