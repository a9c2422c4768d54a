// Runs a kernel's threads, one at a time.
#pragma once

#include <string>

#include "abi.h"

namespace shim {

constexpr unsigned MAX_BLOCK_THREADS = 1024;

struct Kernel {
  std::string name;
  const Entry* entry;
  bool threads_meet;
};

// Aborts if the kernel misbehaves. An error code would become a panic, which a test might be expecting.
void run_grid(const Kernel& kernel, Dim3 grid_size, Dim3 block_size, void** parameters);

}  // namespace shim
