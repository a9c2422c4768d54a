// Elements that are not primitives. Only rustc knows their layout, so their fields are reached by byte offsets.
#pragma once

namespace acc {

template <usize Bytes> struct Record {
  u8 bytes[Bytes];
};

// Lets the compiler move a record's neighbouring fields together.
template <usize Alignment, class T> ACC_FUNCTION T* aligned(T* records) {
  return static_cast<T*>(__builtin_assume_aligned(records, Alignment));
}

// The variants of an enum keep different types at one offset.
template <class T> struct __attribute__((may_alias)) Aliasing {
  T value;
};

template <class T, class Element> ACC_FUNCTION T& field(const Element& element, usize offset) {
  u8* start = reinterpret_cast<u8*>(const_cast<Element*>(&element));
  return reinterpret_cast<Aliasing<T>*>(start + offset)->value;
}

// The array whose address an element of a table holds.
template <class T, class Entry> ACC_FUNCTION T* row(const Entry& entry, usize offset) {
  return reinterpret_cast<T*>(field<u64>(entry, offset));
}

}  // namespace acc
