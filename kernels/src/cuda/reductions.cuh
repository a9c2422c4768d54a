// Combines the threads' partial results in a fixed tree: within each block, then across blocks in the last to finish.
#pragma once

namespace acc {

// A block has fewer only where staged records take the room, and then no result depends on the tree.
constexpr u32 REDUCING_THREADS = 256, REDUCING_WARPS = REDUCING_THREADS / WARP;

constexpr u64 SLOT_BYTES = 32 * 4096;

// Passes a value of any size between lanes, a word at a time.
template <class T, class Shuffle> ACC_FUNCTION T shuffle(T value, Shuffle shuffle_word) {
  u32 words[(sizeof(T) + 3) / 4] = {};
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (u32& word : words) word = shuffle_word(word);
  memcpy(&value, words, sizeof(T));
  return value;
}

// Combines the values of the first `count` threads. Only thread zero gets the result.
template <class T, class Combine> ACC_FUNCTION T reduce_block(T value, u32 count, Combine combine) {
  __shared__ T warps[REDUCING_WARPS];
  const u32 lane = threadIdx.x % WARP;
#pragma unroll
  for (u32 distance = WARP / 2; distance > 0; distance /= 2) {
    const T other = shuffle(value, [&](u32 word) { return __shfl_down_sync(~0u, word, distance); });
    if (lane < distance && threadIdx.x + distance < count) value = combine(value, other);
  }
  if (lane == 0) warps[threadIdx.x / WARP] = value;
  __syncthreads();
  if (threadIdx.x == 0)
    for (u32 warp = 1; warp * WARP < count; warp++) value = combine(value, warps[warp]);
  __syncthreads();
  return value;
}

// Where the blocks leave their partial results for one variable.
ACC_FUNCTION u8* slot(const Mailbox& mailbox, u32 number) { return mailbox.partials + number * SLOT_BYTES; }

template <u32 Threads = REDUCING_THREADS, class T, class Combine>
ACC_FUNCTION void leave_partial(void* partials, T value, Combine combine) {
  value = reduce_block(value, Threads, combine);
  if (threadIdx.x == 0) static_cast<T*>(partials)[blockIdx.x] = value;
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

// Leaves the result of all blocks in thread zero's `value`.
template <u32 Threads = REDUCING_THREADS, class T, class Combine>
ACC_FUNCTION void combine_partials(const void* partials, T& value, Combine combine) {
  const T* blocks = static_cast<const T*>(partials);
  if (threadIdx.x < gridDim.x) value = blocks[threadIdx.x];
#pragma unroll 8
  for (u32 block = threadIdx.x + Threads; block < gridDim.x; block += Threads)
    value = combine(value, blocks[block]);
  value = reduce_block(value, min(gridDim.x, Threads), combine);
}

template <class T> ACC_FUNCTION void deliver(const Mailbox& mailbox, u32 number, T result) {
  const u128 bits = widen_bits(result);
  mailbox.report->results[number][0] = u64(bits), mailbox.report->results[number][1] = u64(bits >> 64);
}

// The host may be watching for this.
ACC_FUNCTION void announce(const Mailbox& mailbox) {
  __threadfence_system();
  static_cast<volatile Report*>(mailbox.report)->is_delivered = 1;
}

}  // namespace acc
