// The device-side library that every kernel includes. NVRTC has no standard headers, so it needs none.
#pragma once

#define ACC_FUNCTION __device__ __forceinline__
#define ACC_INLINE __attribute__((always_inline))
#define ACC_ROLLED _Pragma("unroll 1")
#define ACC_UNROLLED _Pragma("unroll")
#define ACC_SWEEPING _Pragma("unroll 16")

#include "numbers.cuh"
#include "records.cuh"
#include "faults.cuh"
#include "guards.cuh"
#include "loops.cuh"
#include "stages.cuh"
#include "reductions.cuh"
#include "groups.cuh"
#include "splits.cuh"
#include "lookahead.cuh"
#include "relays.cuh"
#include "atomics.cuh"
#include "tallies.cuh"

namespace acc {

// On sm_90 and later a kernel is scheduled while the one before it drains, and waits here for that one's writes.
ACC_FUNCTION void begin() {
#if defined(__CUDACC__) && __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

}  // namespace acc
