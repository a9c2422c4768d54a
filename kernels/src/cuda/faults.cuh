// Carries a panic from a kernel to the host. Of several, the one that the plain loop would have met first wins.
#pragma once

namespace acc {

constexpr int MAX_VALUES = 4, MAX_REDUCTIONS = 32;

// In device memory.
struct Scratch {
  u32 lock, finished_blocks;
  u64 fault_launch, fault_iteration;
};

// In host memory that the device can write.
struct Report {
  u64 fault_kernel, fault_site;
  u64 fault_values[MAX_VALUES][2];
  // Each is a `Letter`.
  u64 results[MAX_REDUCTIONS][4];
};

struct Mailbox {
  Scratch* scratch;
  u8* partials;
  Report* report;
  u64 kernel, launch, reported;
};

template <class T> ACC_FUNCTION u128 widen_bits(T value) {
  if constexpr (is_float<T>) return to_bits(value);
  else return u128(value);
}

// A thread leaves its tile at the first fault, and then reports it.
struct Fault {
  u32 site = 0;
  u64 iteration = ~0ull;
  // Of the vector loop, if it was met in one.
  u64 turn = 0;
  u64 values[MAX_VALUES][2] = {};

  // Returns false, as an iteration does to stop its thread.
  template <class... T> ACC_FUNCTION bool raise(u32 where, T... shown) {
    // Without this, the compiler sets up the report ahead of the check, which doubles the cost of one that passes.
    asm volatile("");
    int at = 0;
    if (site == 0) site = where, (keep(at++, shown), ...);
    return false;
  }

  ACC_FUNCTION void report(const Mailbox& mailbox) const {
    if (site == 0) return;
    volatile Scratch* scratch = mailbox.scratch;
    volatile Report* report = mailbox.report;
    while (!is_superseded(mailbox)) {
      if (atomicCAS(&mailbox.scratch->lock, 0u, 1u) != 0) continue;
      __threadfence();
      if (!is_superseded(mailbox)) {
        scratch->fault_iteration = iteration;
        __threadfence();
        scratch->fault_launch = mailbox.launch;
        report->fault_kernel = mailbox.kernel, report->fault_site = site;
#pragma unroll
        for (int word = 0; word < 2 * MAX_VALUES; word++)
          report->fault_values[word / 2][word % 2] = values[word / 2][word % 2];
      }
      __threadfence_system();
      atomicExch(&mailbox.scratch->lock, 0u);
    }
  }

 private:
  template <class T> ACC_FUNCTION void keep(int at, T value) {
    const u128 bits = widen_bits(value);
    values[at][0] = u64(bits), values[at][1] = u64(bits >> 64);
  }

  ACC_FUNCTION bool is_superseded(const Mailbox& mailbox) const {
    volatile Scratch* scratch = mailbox.scratch;
    const u64 launch = scratch->fault_launch;
    __threadfence();
    return launch > mailbox.reported && (launch < mailbox.launch || scratch->fault_iteration <= iteration);
  }
};

}  // namespace acc
