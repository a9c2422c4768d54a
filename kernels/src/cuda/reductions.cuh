// Combines the threads' partial results in a fixed tree: within each block, then across blocks in the last to finish.
#pragma once

namespace acc {

constexpr u32 REDUCING_THREADS = 256, REDUCING_WARPS = REDUCING_THREADS / WARP;

template <class T> ACC_FUNCTION T shuffle_down(T value, u32 distance) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32& word : words) word = __shfl_down_sync(~0u, word, distance);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Combines the values of the first `count` threads. Only thread zero gets the result.
template <class T, class Combine> ACC_FUNCTION T reduce_block(T value, u32 count, Combine combine) {
  __shared__ T warps[REDUCING_WARPS];
  const u32 lane = threadIdx.x % WARP;
#pragma unroll
  for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
    const T other = shuffle_down(value, distance);
    if (lane < distance && threadIdx.x + distance < count) value = combine(value, other);
  }
  if (lane == 0) warps[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (u32 warp = 1; warp * WARP < count; warp++) value = combine(value, warps[warp]);
  __syncthreads();
  return value;
}

template <class T> ACC_FUNCTION T* partials(const Mailbox& mailbox, u32 slot) {
  return reinterpret_cast<T*>(mailbox.partials + slot * gridDim.x);
}

template <class T, class Combine>
ACC_FUNCTION void leave_partial(const Mailbox& mailbox, u32 slot, T value, Combine combine) {
  value = reduce_block(value, REDUCING_THREADS, combine);
  if (threadIdx.x == 0) partials<T>(mailbox, slot)[blockIdx.x] = value;
}

// The count wraps to zero with the last block, ready for the next launch.
ACC_FUNCTION bool is_last_block(const Mailbox& mailbox) {
  __shared__ bool last;
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicInc(&mailbox.scratch->finished_blocks, gridDim.x - 1) == gridDim.x - 1;
    __threadfence();
  }
  __syncthreads();
  return last;
}

template <class T, class Combine> ACC_FUNCTION void finish_reduction(const Mailbox& mailbox, u32 slot, Combine combine) {
  const T* blocks = partials<T>(mailbox, slot);
  T value = threadIdx.x < gridDim.x ? blocks[threadIdx.x] : T();
#pragma unroll 8
  for (u32 block = threadIdx.x + REDUCING_THREADS; block < gridDim.x; block += REDUCING_THREADS)
    value = combine(value, blocks[block]);
  const u128 bits = widen_bits(reduce_block(value, min(gridDim.x, REDUCING_THREADS), combine));
  if (threadIdx.x == 0) mailbox.report->results[slot][0] = u64(bits), mailbox.report->results[slot][1] = u64(bits >> 64);
}

}  // namespace acc
