// Arrays that a kernel only accumulates into, such as histograms. Where there is room, it does so in copies.
#pragma once

namespace acc {

// The longest array of which each thread keeps a copy.
constexpr u32 SHORT = 64;

// The block's shared memory, as much as tiling.rs thought worth having.
struct Room {
  u32 bytes;
  // Of each array: a power of two, interleaved so that lanes which use different copies use different banks.
  u32 copies;
  u32 used = 0;
};

// Accumulates in the block's copies if there is room for them, and else in the array itself.
template <class Operator, class T> struct Tally {
  T *array, *shared;
  usize len;
  u32 copies;
  T identity;
  bool has_room;

  ACC_FUNCTION Tally(T* array, usize len, T identity, Room& room)
      : array(array), shared(reinterpret_cast<T*>(shared_memory() + room.used)), len(len), copies(room.copies),
        identity(identity), has_room(len * sizeof(T) * copies <= room.bytes - room.used) {
    if (!has_room) return;
    room.used += (len * sizeof(T) * copies + 7) / 8 * 8;
    for (u32 at = threadIdx.x; at < len * copies; at += blockDim.x) shared[at] = identity;
    __syncthreads();
  }

  // The result means nothing.
  template <class Guard> ACC_FUNCTION bool add(Guard, usize at, T value) const {
    if (!Guard::IS_ROOMY && !has_room) {
      atomic<Operator>(array[at], value);
    } else if constexpr (is_same<Operator, Sum> && sizeof(T) == 8 && !is_float<T>) {
      // Shared memory adds only 32 bits natively.
      u32* halves = reinterpret_cast<u32*>(&own_copy(at));
      const u32 high = u32(u64(value) >> 32) + add_overflows(atomicAdd(halves, u32(value)), u32(value));
      if (high != 0) atomicAdd(halves + 1, high);
    } else {
      atomic<Operator>(own_copy(at), value);
    }
    return true;
  }

  ACC_FUNCTION void leave(const Mailbox&) const {
    if (!has_room) return;
    __syncthreads();
    for (u32 at = threadIdx.x; at < len; at += blockDim.x) {
      T total = identity;
      for (u32 copy = at; copy < at + copies; copy++)
        total = Operator()(total, shared[at * copies + (copy & (copies - 1))]);
      merge(at, total);
    }
  }

  ACC_FUNCTION T& own_copy(u32 at) const {
    // Spelt so that the address takes one instruction.
    const u32 first = __cvta_generic_to_shared(shared + (threadIdx.x & (copies - 1))), stride = copies * sizeof(T);
    return *static_cast<T*>(__cvta_shared_to_generic(opaque(first) + at * opaque(stride)));
  }

  // An element that no iteration touched may have no memory on the device.
  ACC_FUNCTION void merge(u32 at, T value) const {
    if (bit_cast<Unsigned<T>>(value) != bit_cast<Unsigned<T>>(identity)) atomic<Operator>(array[at], value);
  }
};

// For float reductions. If the array is short, each element is reduced in the fixed tree of a scalar.
template <class Operator, class T> struct OrderedTally : Tally<Operator, T> {
  using Unordered = Tally<Operator, T>;
  T* own;
  u32 first_slot;

  ACC_FUNCTION OrderedTally(T* array, usize len, T identity, Room& room, T* own, u32 first_slot)
      : Unordered(array, len, identity, room), own(own), first_slot(first_slot) {
    ACC_ROLLED for (u32 at = 0; at < own_len(); at++) own[at] = identity;
  }

  template <class Guard> ACC_FUNCTION bool add(Guard, usize at, T value) const {
    if (own_len() == 0) return Unordered::add(Guard(), at, value);
    own[at] = Operator()(own[at], value);
    return true;
  }

  ACC_FUNCTION void leave(const Mailbox& mailbox) const {
    Unordered::leave(mailbox);
    ACC_ROLLED for (u32 at = 0; at < own_len(); at++) leave_partial(partials(mailbox, at), own[at], Operator());
  }

  ACC_FUNCTION void finish(const Mailbox& mailbox) const {
    ACC_ROLLED for (u32 at = 0; at < own_len(); at++) {
      T total = this->identity;
      combine_partials(partials(mailbox, at), total, Operator());
      if (threadIdx.x == 0) this->merge(at, total);
    }
  }

 private:
  ACC_FUNCTION u32 own_len() const { return this->len <= SHORT ? this->len : 0; }
  ACC_FUNCTION T* partials(const Mailbox& mailbox, u32 at) const {
    return reinterpret_cast<T*>(slot(mailbox, first_slot)) + at * gridDim.x;
  }
};

}  // namespace acc
