// Checks the parameters of a hand-written kernel. It follows the user's code, and so needs nothing else of accrt's.
#pragma once

namespace accrt_signature {

enum Kind { RECORD, BOOL, SIGNED, UNSIGNED, FLOAT };

template <class T> constexpr Kind kind = RECORD;
#define ACCRT_KIND(type, its) template <> constexpr Kind kind<type> = its;
#define ACCRT_INTEGERS(type) ACCRT_KIND(signed type, SIGNED) ACCRT_KIND(unsigned type, UNSIGNED)
ACCRT_KIND(bool, BOOL) ACCRT_KIND(float, FLOAT) ACCRT_KIND(double, FLOAT)
ACCRT_INTEGERS(char) ACCRT_INTEGERS(short) ACCRT_INTEGERS(int) ACCRT_INTEGERS(long) ACCRT_INTEGERS(long long)
ACCRT_INTEGERS(__int128)

template <class T, Kind Its, int Bytes> constexpr bool is_value = kind<T> == Its && sizeof(T) == Bytes;

template <class T, bool Written, Kind Its, int Bytes> constexpr bool is_array = false;
template <class T, bool Written, Kind Its, int Bytes>
constexpr bool is_array<T*, Written, Its, Bytes> = Written && is_value<T, Its, Bytes>;
template <class T, bool Written, Kind Its, int Bytes>
constexpr bool is_array<const T*, Written, Its, Bytes> = !Written && is_value<T, Its, Bytes>;

struct Missing {};

template <int At, class Function> struct Parameter { using Type = Missing; };
template <class First, class... Rest> struct Parameter<0, void(First, Rest...)> { using Type = First; };
template <int At, class First, class... Rest>
struct Parameter<At, void(First, Rest...)> : Parameter<At - 1, void(Rest...)> {};

template <class Function> constexpr int count = -1;
template <class... Parameters> constexpr int count<void(Parameters...)> = sizeof...(Parameters);

}  // namespace accrt_signature
