// CUDA C++'s built-in names, for the host compiler. It has no standard headers, as NVRTC has none, and for speed.
#pragma once
#include "abi.h"

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __grid_constant__
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Blocks run one at a time. A module's .bss holds only these variables, and is poisoned before each block.
#define __shared__ static

#define threadIdx (shim::machine->thread)
#define blockIdx (shim::machine->block)
#define blockDim (shim::machine->block_size)
#define gridDim (shim::machine->grid_size)
constexpr int warpSize = shim::WARP;

// A promise to the optimiser is checked here.
#define __builtin_assume(condition) ((condition) ? void() : __builtin_trap())
#define __builtin_assume_aligned(...) shim::checked_alignment(__VA_ARGS__)

#define SHIM_EXPORT __attribute__((visibility("default")))
#define SHIM_ENTRY(name, cluster, ...)                                                                \
  extern "C" SHIM_EXPORT const shim::Entry shim_entry_##name = {                                      \
      [](const shim::Machine* machine, void** parameters) {                                           \
        shim::machine = machine;                                                                      \
        shim::call(name, parameters);                                                                 \
      },                                                                                              \
      shim::max_threads(__VA_ARGS__), cluster, shim::parameter_bytes(name), __bss_start, _end};

using size_t = decltype(sizeof 0);

extern "C" {
void* memcpy(void*, const void*, size_t);
void* memset(void*, int, size_t);
extern __attribute__((visibility("hidden"))) char __bss_start[], _end[];
// Emitted only if a kernel can wait for other threads. The driver runs the other modules without fibers.
SHIM_EXPORT inline volatile bool shim_threads_meet = true;
}

namespace shim {

__attribute__((section(".data"))) static const Machine* machine;

template <class T> struct Same { using Type = T; };
template <class T> using Exactly = typename Same<T>::Type;

template <class To, class From> To reinterpret(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

template <class T> T read_parameter(const void* place) {
  T value;
  __builtin_memcpy(&value, place, sizeof(T));
  return value;
}

// Braces evaluate their elements in order, which the arguments of a call need not.
template <class... Parameters> void call(void (*kernel)(Parameters...), void** places) {
  static_assert((0 + ... + sizeof(Parameters)) <= 4096, "CUDA allows 4 KiB of parameters");
  struct InOrder {
    InOrder(void (*kernel)(Parameters...), Parameters... values) { kernel(values...); }
  };
  InOrder{kernel, read_parameter<Parameters>(*places++)...};
}

template <class... Parameters> constexpr unsigned BYTES[] = {sizeof(Parameters)..., 0};
template <class... Parameters> constexpr const unsigned* parameter_bytes(void (*)(Parameters...)) {
  return BYTES<Parameters...>;
}

constexpr unsigned max_threads(unsigned threads = 1024, unsigned /* blocks */ = 0) { return threads; }

inline void* checked_alignment(const void* pointer, size_t alignment, size_t offset = 0) {
  __builtin_assume((size_t(pointer) - offset) % alignment == 0);
  return const_cast<void*>(pointer);
}

inline unsigned meet_block(bool vote) { return void(+shim_threads_meet), machine->meet_block(vote); }

inline WarpValues meet_warp(unsigned mask, unsigned long long value) {
  WarpValues values;
  void(+shim_threads_meet), machine->meet_warp(mask, value, &values);
  return values;
}

// `source` counts within the caller's group of `width` lanes. Outside it, the caller keeps its own value.
template <class T> T shuffle(unsigned mask, T value, unsigned source, unsigned width) {
  static_assert(sizeof(T) == 4 || sizeof(T) == 8, "CUDA shuffles only these sizes");
  const WarpValues values = meet_warp(mask, reinterpret<unsigned long long>(value));
  return source < width ? reinterpret<T>(values.of_lane[machine->lane / width * width + source]) : value;
}

}  // namespace shim

// ---- Threads that meet

inline void __syncthreads() { shim::meet_block(false); }
inline int __syncthreads_count(int vote) { return shim::meet_block(vote); }
inline int __syncthreads_or(int vote) { return shim::meet_block(vote) != 0; }
inline int __syncthreads_and(int vote) { return shim::meet_block(!vote) == 0; }
inline void __cluster_barrier_arrive() {}
inline void __cluster_barrier_wait() { shim::meet_block(false); }
inline void* __cluster_map_shared_rank(void* place, unsigned rank) {
  return static_cast<char*>(place) + (long(rank) - shim::machine->rank) * shim::MAX_SHARED_BYTES;
}
inline void __syncwarp(unsigned mask = ~0u) { shim::meet_warp(mask, 0); }

inline unsigned __ballot_sync(unsigned mask, int vote) {
  const shim::WarpValues values = shim::meet_warp(mask, vote != 0);
  unsigned votes = 0;
  for (unsigned lane = 0; lane < shim::WARP; lane++) votes |= unsigned(values.of_lane[lane] & 1) << lane;
  return votes & values.lanes;
}
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }

#define SHIM_SHUFFLE(name, source)                                                           \
  template <class T> T name(unsigned mask, T value, unsigned by, unsigned width = warpSize) { \
    const unsigned own = shim::machine->lane % width;                                        \
    return shim::shuffle(mask, value, source, width);                                        \
  }
SHIM_SHUFFLE(__shfl_sync, by % width)
SHIM_SHUFFLE(__shfl_up_sync, own - by)
SHIM_SHUFFLE(__shfl_down_sync, own + by)
SHIM_SHUFFLE(__shfl_xor_sync, own ^ by)

// ---- Atomics and fences. A thread is interrupted only where it meets others, so plain code will do.

inline void __nanosleep(unsigned) {}
inline void __threadfence_block() {}
inline void __threadfence() {}
inline void __threadfence_system() {}

#define SHIM_ATOMIC(name, update)                                 \
  template <class T> T name(T* place, shim::Exactly<T> value) {   \
    const T old = *place;                                         \
    *place = update;                                              \
    return old;                                                   \
  }
namespace shim {
template <class T> T wrapping_sum(T a, T b) { return a + b; }
inline int wrapping_sum(int a, int b) { return unsigned(a) + unsigned(b); }
}  // namespace shim
SHIM_ATOMIC(atomicAdd, shim::wrapping_sum(old, value))
SHIM_ATOMIC(atomicSub, unsigned(old) - unsigned(value))
SHIM_ATOMIC(atomicExch, value)
SHIM_ATOMIC(atomicMin, value < old ? value : old)
SHIM_ATOMIC(atomicMax, value > old ? value : old)
SHIM_ATOMIC(atomicAnd, old & value)
SHIM_ATOMIC(atomicOr, old | value)
SHIM_ATOMIC(atomicXor, old ^ value)
SHIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
SHIM_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)
template <class T> T atomicCAS(T* place, shim::Exactly<T> expected, shim::Exactly<T> value) {
  return *place == expected ? atomicExch(place, value) : *place;
}

// ---- Asynchronous copies

inline void __pipeline_memcpy_async(void* target, const void* source, size_t bytes) {
  shim::machine->start_copy(shim::checked_alignment(target, bytes), shim::checked_alignment(source, bytes), bytes);
}
inline void __pipeline_commit() { shim::machine->close_batch(); }
inline void __pipeline_wait_prior(size_t latest) { shim::machine->await_batches(latest); }

// ---- Addresses within dynamic shared memory

inline size_t __cvta_generic_to_shared(const void* place) {
  return static_cast<const char*>(place) - shim::machine->dynamic_shared;
}
inline void* __cvta_shared_to_generic(size_t address) { return shim::machine->dynamic_shared + address; }

// ---- Bits

inline unsigned __float_as_uint(float value) { return shim::reinterpret<unsigned>(value); }
inline int __float_as_int(float value) { return shim::reinterpret<int>(value); }
inline float __uint_as_float(unsigned bits) { return shim::reinterpret<float>(bits); }
inline float __int_as_float(int bits) { return shim::reinterpret<float>(bits); }
inline long long __double_as_longlong(double value) { return shim::reinterpret<long long>(value); }
inline double __longlong_as_double(long long bits) { return shim::reinterpret<double>(bits); }

inline int __popc(unsigned bits) { return __builtin_popcount(bits); }
inline int __popcll(unsigned long long bits) { return __builtin_popcountll(bits); }
inline int __clz(int bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int __clzll(long long bits) { return bits == 0 ? 64 : __builtin_clzll(bits); }
inline int __ffs(int bits) { return __builtin_ffs(bits); }
inline int __ffsll(long long bits) { return __builtin_ffsll(bits); }
inline unsigned long long __brevll(unsigned long long bits) {
  unsigned long long reversed = 0;
  for (int bit = 0; bit < 64; bit++) reversed = reversed << 1 | (bits >> bit & 1);
  return reversed;
}
inline unsigned __brev(unsigned bits) { return __brevll(bits) >> 32; }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned choices) {
  const unsigned long long bytes = static_cast<unsigned long long>(high) << 32 | low;
  unsigned chosen = 0;
  for (int byte = 0; byte < 4; byte++) chosen |= unsigned(bytes >> 8 * (choices >> 4 * byte & 7) & 0xff) << 8 * byte;
  return chosen;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return static_cast<unsigned long long>(a) * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return __int128(a) * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<unsigned __int128>(a) * b >> 64;
}
template <class T> T __ldg(const T* place) { return *place; }

// ---- Mathematics. Without the `float` overloads, `f32` arithmetic would be done in `double` and rounded twice.

#define SHIM_OVERLOADS(name, doubles, floats, arguments) \
  extern "C" double name doubles noexcept;               \
  inline float name floats { return __builtin_##name##f arguments; }
#define SHIM_UNARY(name) SHIM_OVERLOADS(name, (double), (float a), (a))
#define SHIM_BINARY(name) SHIM_OVERLOADS(name, (double, double), (float a, float b), (a, b))
SHIM_UNARY(fabs) SHIM_UNARY(floor) SHIM_UNARY(ceil) SHIM_UNARY(round) SHIM_UNARY(rint) SHIM_UNARY(trunc)
SHIM_UNARY(sqrt) SHIM_UNARY(cbrt) SHIM_UNARY(exp) SHIM_UNARY(exp2) SHIM_UNARY(expm1)
SHIM_UNARY(log) SHIM_UNARY(log1p) SHIM_UNARY(log2) SHIM_UNARY(log10)
SHIM_UNARY(sin) SHIM_UNARY(cos) SHIM_UNARY(tan) SHIM_UNARY(asin) SHIM_UNARY(acos) SHIM_UNARY(atan)
SHIM_UNARY(sinh) SHIM_UNARY(cosh) SHIM_UNARY(tanh) SHIM_UNARY(asinh) SHIM_UNARY(acosh) SHIM_UNARY(atanh)
SHIM_BINARY(fmod) SHIM_BINARY(fmin) SHIM_BINARY(fmax) SHIM_BINARY(copysign)
SHIM_BINARY(pow) SHIM_BINARY(hypot) SHIM_BINARY(atan2)
SHIM_OVERLOADS(fma, (double, double, double), (float a, float b, float c), (a, b, c))
