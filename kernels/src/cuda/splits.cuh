// Groups in several blocks that share the one vector loop of an iteration, as splitting.rs planned it.
#pragma once

namespace acc {

// In a whole launch, unless each iteration has only one.
constexpr u64 MAX_PARTS = 1 << 17;

// One of a part's results.
template <class T, class Combine> struct Share {
  T& value;
  Combine combine;

  ACC_FUNCTION Share(T& value, Combine combine) : value(value), combine(combine) {}
};

struct AmongParts {
  u32 number, parts;
};

template <u32 Lanes> struct Part : Group<Lanes, false, AmongParts> {
  using AmongParts::number, AmongParts::parts;
  // Which iteration it has, of how many.
  u64 order, iterations;
  // Its turns end where it has passed on its results, or its failure.
  bool has_rejoined = false;

  template <int Depth> ACC_FUNCTION Part(const Space<Depth>& space, const Mailbox& mailbox)
      : iterations(space.rows), mailbox(mailbox) {
    number = 0, parts = space.depth, order = (own_tile() * space.threads + threadIdx.x) / Lanes;
    // Neighbouring threads read neighbouring elements: the next part of a row, or the next column.
    if (parts > 1) {
      const u32 unit = order, columns = iterations;
      if constexpr (Lanes > 1) number = unit % parts, order = unit / parts;
      else if ((number = unit / columns) < parts) order = unit % columns;
    }
  }

  // Of its fault, among those of the launch.
  ACC_FUNCTION u64 precedence(const Fault& fault) const { return parts == 1 ? order : order << 46 | fault.turn; }

  // Gives the part that comes last the results of all, combined in a fixed tree. Tells whether this part is to go on.
  template <class... Shares> ACC_FUNCTION bool rejoin(const Fault& fault, Shares... shares) {
    constexpr u32 BRANCHES = 32, FAILED = 1 << 16;
    has_rejoined = true;
    bool failed = false;
    ACC_ROLLED for (u32 apart = 1; apart < parts; apart *= BRANCHES) {
      const u32 first = number - number % (apart * BRANCHES), count = min(BRANCHES, (parts - first + apart - 1) / apart);
      if (count == 1) continue;
      failed |= this->any(fault.site != 0);
      const u32 arrived = this->once([&]() ACC_INLINE {
        each_box([&](auto share, auto* boxes) ACC_INLINE { boxes[place(number - number % apart)] = share.value; }, shares...);
        // No two levels have the same second branch. The counts are left at zero, as letters need.
        u32* const counter = reinterpret_cast<u32*>(slot(mailbox, 0)) + place(first + apart);
        __threadfence();
        const u32 own = failed ? FAILED + 1 : 1, all = atomicAdd(counter, own) + own;
        if (all % FAILED == count) *counter = 0;
        __threadfence();
        return all;
      });
      if (arrived % FAILED < count) return false;
      failed = arrived >= FAILED;
      if (!failed) each_box([&](auto share, const auto* boxes) ACC_INLINE {
        share.value = boxes[place(first)];
#pragma unroll 8
        for (u32 at = 1; at < count; at++) share.value = share.combine(share.value, boxes[place(first + at * apart)]);
      }, shares...);
    }
    return !failed && fault.site == 0;
  }

 private:
  const Mailbox& mailbox;

  ACC_FUNCTION u32 place(u32 part) const { return part * u32(iterations) + u32(order); }

  // The boxes lie where ordered tallies would have theirs.
  template <class Work, class... Shares> ACC_FUNCTION void each_box(Work work, Shares... shares) const {
    u8* next = slot(mailbox, MAX_REDUCTIONS);
    ((work(shares, reinterpret_cast<decltype(&shares.value)>(next)), next += MAX_PARTS * sizeof shares.value), ...);
  }
};

template <class, u32 Lanes, int Depth, class Body>
ACC_FUNCTION void do_tile(Part<Lanes>* part, const Space<Depth>& space, u64, Fault& fault, Body body) {
  if (part->order >= part->iterations || body(space.run_at(part->order))(Exact())) return;
  fault.iteration = part->precedence(fault);
  if (!part->has_rejoined) part->rejoin(fault);
}

}  // namespace acc
