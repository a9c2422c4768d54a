// Device memory. Each allocation lies between pages that fault, and the rest of its own pages is watched.
#pragma once

#include <cstddef>

namespace shim {

// Null if more than `capacity` bytes would be in use.
char* allocate(size_t bytes, size_t capacity);
// False if no allocation starts there.
// It takes none of the device's capacity.
char* allocate_pinned(size_t bytes);
bool release(char* start);
size_t bytes_allocated();
bool is_allocated(const char* start, size_t bytes);
// False if something has written just outside an allocation.
bool margins_are_intact();

}  // namespace shim
