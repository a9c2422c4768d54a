// Runs a kernel's threads, one at a time.
#pragma once

#include <string>

#include "abi.h"

namespace shim {

constexpr unsigned MAX_BLOCK_THREADS = 1024, MAX_CLUSTER = 8;

struct Kernel {
  std::string name;
  const Entry* entry;
  bool threads_meet;
  unsigned max_dynamic_shared_bytes = 48 << 10;
};

// Aborts if the kernel misbehaves. An error code would become a panic, which a test might be expecting.
void run_grid(const Kernel& kernel, Dim3 grid_size, Dim3 block_size, unsigned dynamic_shared_bytes, void** parameters);

}  // namespace shim
