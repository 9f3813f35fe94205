// What both rotary ops share. A head's elements turn in pairs, and a thread owns eight whole pairs.
// So it needs nothing from its neighbours, and may work in place.
#pragma once

#include <cmath>
#include <cstdint>

#include "phi/common/numeric.h"
#include "phi/primitives/vector_access.h"
#include "phi/primitives/vector_convert.h"

namespace phi::rope {

inline constexpr int kGroupPairs = 8;
using Eight = AlignedVector<float, kGroupPairs>;

// A value for each element of a group.
struct PairValues {
  Eight first;
  Eight second;
};

// Which elements of a head are pairs. Past those that turn, neighbours count as pairs too.
struct Pairing {
  HOSTDEVICE int groups() const { return numeric::DivUp(pairs, kGroupPairs); }
  // Whether each group is two whole runs of eight elements.
  bool HasWholeGroups() const { return (pairs | turning) % kGroupPairs == 0; }

  int pairs;         // half the head's size
  int turning;       // the first so many pairs
  bool interleaved;  // 2i pairs with 2i + 1, and not i with i + turning
};

// With kIsAligned, groups are whole, and every head that is passed starts on a multiple of 16
// bytes.
template <bool kIsAligned>
class PairGroup {
 public:
  HOSTDEVICE PairGroup(const Pairing& pairing, int group)
      : pairing_(pairing), first_pair_(group * kGroupPairs) {}

  HOSTDEVICE int first_pair() const { return first_pair_; }
  HOSTDEVICE bool Turns(int i) const {
    return first_pair_ + (kIsAligned ? 0 : i) < pairing_.turning;
  }

  // Pairs past the head's end read as zeros.
  template <typename T>
  HOSTDEVICE PairValues Load(const T* head) const {
    PairValues values;
    if constexpr (kIsAligned) {
      const auto low = kps::ReadData<kGroupPairs>(head + FirstOf(0));
      const auto high = kps::ReadData<kGroupPairs>(head + SecondRun());
      const Eight runs[] = {kps::ConvertVector<float>(low.Unpack()),
                            kps::ConvertVector<float>(high.Unpack())};
      PHI_UNROLL
      for (int i = 0; i < kGroupPairs; ++i) {
        values.first[i] = AreNeighbours(0) ? runs[i / 4][i % 4 * 2] : runs[0][i];
        values.second[i] = AreNeighbours(0) ? runs[i / 4][i % 4 * 2 + 1] : runs[1][i];
      }
    } else {
      PHI_UNROLL
      for (int i = 0; i < kGroupPairs; ++i) {
        values.first[i] = Exists(i) ? static_cast<float>(head[FirstOf(i)]) : 0;
        values.second[i] = Exists(i) ? static_cast<float>(head[SecondOf(i)]) : 0;
      }
    }
    return values;
  }

  // From a table that has one value for each pair that turns.
  HOSTDEVICE Eight LoadForEachPair(const float* table) const {
    if constexpr (kIsAligned) {
      return kps::ReadData<kGroupPairs>(table + first_pair_).Unpack();
    } else {
      Eight values;
      PHI_UNROLL
      for (int i = 0; i < kGroupPairs; ++i) values[i] = Turns(i) ? table[first_pair_ + i] : 0;
      return values;
    }
  }

  template <typename T>
  HOSTDEVICE void Store(T* head, const PairValues& values) const {
    if constexpr (kIsAligned) {
      PHI_UNROLL
      for (int run = 0; run < 2; ++run) {
        Eight elements;
        PHI_UNROLL
        for (int i = 0; i < kGroupPairs; ++i) {
          elements[i] = AreNeighbours(0)
                            ? (i % 2 == 0 ? values.first : values.second)[run * 4 + i / 2]
                            : (run == 0 ? values.first : values.second)[i];
        }
        kps::WriteData(head + (run == 0 ? FirstOf(0) : SecondRun()),
                       kps::ConvertVector<T>(elements));
      }
    } else {
      PHI_UNROLL
      for (int i = 0; i < kGroupPairs; ++i) {
        if (!Exists(i)) break;
        head[FirstOf(i)] = numeric::Convert<T>(values.first[i]);
        head[SecondOf(i)] = numeric::Convert<T>(values.second[i]);
      }
    }
  }

  // The multiplies are fused by hand, so that both backends give the same bits.
  HOSTDEVICE void Turn(const PairValues& cos, const PairValues& sin, PairValues* values) const {
    PHI_UNROLL
    for (int i = 0; i < kGroupPairs; ++i) {
      if (!Turns(i)) break;
      const float first = values->first[i], second = values->second[i];
      values->first[i] = std::fma(first, cos.first[i], -second * sin.first[i]);
      values->second[i] = std::fma(second, cos.second[i], first * sin.second[i]);
    }
  }

 private:
  HOSTDEVICE bool Exists(int i) const { return first_pair_ + i < pairing_.pairs; }
  HOSTDEVICE bool AreNeighbours(int i) const { return pairing_.interleaved || !Turns(i); }
  HOSTDEVICE int FirstOf(int i) const { return (first_pair_ + i) * (AreNeighbours(i) ? 2 : 1); }
  HOSTDEVICE int SecondOf(int i) const {
    return FirstOf(i) + (AreNeighbours(i) ? 1 : pairing_.turning);
  }
  HOSTDEVICE int SecondRun() const {
    return FirstOf(0) + (AreNeighbours(0) ? kGroupPairs : pairing_.turning);
  }

  Pairing pairing_;
  int first_pair_;
};

}  // namespace phi::rope
