#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <map>

#include "abi.h"

namespace shim {
namespace {

// What CUDA promises. It keeps an allocation from ending exactly at its guard.
constexpr size_t ALIGNMENT = 256;
// A multiple of every page size.
constexpr size_t PAGE = 64 << 10;
constexpr size_t GUARD = 16 * PAGE;
// How much of the margin before an allocation is watched.
constexpr size_t WATCHED = 4096;
// Huge as any number, so that a stray read spoils even a `max`, which would drop a NaN.
constexpr char MARGIN = 0x7b;

size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }

// In order: a guard, a margin, the allocation, a margin of less than `ALIGNMENT`, a guard.
struct Allocation {
  char* mapping;
  size_t bytes;
  bool is_pinned = false;

  size_t open_bytes() const { return round_up(WATCHED + round_up(bytes, ALIGNMENT), PAGE); }
  size_t mapped_bytes() const { return open_bytes() + 2 * GUARD; }
  char* last_guard() const { return mapping + GUARD + open_bytes(); }
  char* start() const { return last_guard() - round_up(bytes, ALIGNMENT); }
};

// Never destroyed, since threads free memory while the process exits.
auto& allocations = *new std::map<const char*, Allocation>;
size_t bytes_in_use = 0;

bool is_margin(const char* from, const char* to) {
  return from == to || (*from == MARGIN && std::memcmp(from, from + 1, to - from - 1) == 0);
}

}  // namespace

char* allocate(size_t bytes, size_t capacity) {
  if (bytes > capacity - bytes_in_use) return nullptr;
  Allocation allocation{nullptr, bytes};
  void* mapping = mmap(nullptr, allocation.mapped_bytes(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  allocation.mapping = static_cast<char*>(mapping);
  if (mprotect(allocation.mapping + GUARD, allocation.open_bytes(), PROT_READ | PROT_WRITE) != 0)
    return munmap(mapping, allocation.mapped_bytes()), nullptr;

  char* start = allocation.start();
  std::fill(start - WATCHED, start, MARGIN);
  std::memset(start, POISON, bytes);
  std::fill(start + bytes, allocation.last_guard(), MARGIN);
  allocations[start] = allocation;
  bytes_in_use += bytes;
  return start;
}

char* allocate_pinned(size_t bytes) {
  char* start = allocate(bytes, SIZE_MAX);
  if (start) allocations[start].is_pinned = true, bytes_in_use -= bytes;
  return start;
}

bool release(char* start) {
  const auto entry = allocations.extract(start);
  if (!entry) return false;
  if (!entry.mapped().is_pinned) bytes_in_use -= entry.mapped().bytes;
  return munmap(entry.mapped().mapping, entry.mapped().mapped_bytes()) == 0;
}

size_t bytes_allocated() { return bytes_in_use; }

bool is_allocated(const char* start, size_t bytes) {
  const auto after = allocations.upper_bound(start);
  if (after == allocations.begin()) return false;
  const auto& [base, allocation] = *std::prev(after);
  return bytes <= allocation.bytes && size_t(start - base) <= allocation.bytes - bytes;
}

bool margins_are_intact() {
  return std::all_of(allocations.begin(), allocations.end(), [](const auto& entry) {
    const auto& [start, allocation] = entry;
    return is_margin(start - WATCHED, start) && is_margin(start + allocation.bytes, allocation.last_guard());
  });
}

}  // namespace shim
