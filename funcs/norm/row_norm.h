// Every norm is this one op of the row engine. Start reading at operator().
//
//   loader                        statistics            epilogue
//   x + bias + residual     -->   mean and variance --> weights, quantising and the stores
//   or a token's embeddings       (moments.h)           (epilogues.h)
//
//   loader.Read(row, has)               Starts its loads, and returns a LoadedRow.
//   epilogue.Prefetch(row, has)         Returns a function from a cursor to its weights.
//   epilogue.WriteSums(row, has, sums)  May store the loader's values, and says whether to go on.
//   epilogue.ReadSums(row, has, sums)   Those values again, since storing them may have overwritten
//                                       what the loader reads.
//   epilogue.Write(row, has, weights, sums, moments)
//
// `has` is the call's Options. The loader and the epilogue also answer the engine's hooks.
//
// Internal header: its names are not part of the API.
#pragma once

#include "phi/funcs/norm/moments.h"

namespace phi::funcs::norm {

// With kKnown, which must equal the call's options, the branches on them are compiled away.
template <typename T, typename Loader, typename Epilogue, Options kKnown = kRuntimeOptions>
struct RowNorm {
  using Real = numeric::Wide<T>;

  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row) const {
    const Options has = Has();
    // All the loads start before anything waits for one.
    const auto loaded = loader.Read(row, has);
    if constexpr (!kSharesLittle) row.LetLoadsLead();
    const auto weights = epilogue.Prefetch(row, has);

    const auto sums = row.Keep(loaded.values);
    if (!epilogue.WriteSums(row, has, sums)) return;

    const auto measured = statistics.Measure(row, has, sums);
    const bool is_out_of_range = statistics.IsOutOfRange(measured, has);
    const auto write = [&](Moments<Real> moments) {
      moments.is_void = loaded.is_void;
      epilogue.Write(row, has, weights, sums, moments);
    };
    if constexpr (Row::kHolds) {
      // The rare row starts again from memory, which costs the others no registers or barriers.
      const auto revisit = [&] {
        row.Revisit(statistics.width(), *this, statistics.ScaleFor(measured));
      };
      if constexpr (Row::kStoresAlone && (kKnown & kFitsScale) == 0) {
        if (PHI_UNLIKELY(is_out_of_range) && row.AbandonIf(true)) return revisit();
        write(measured.moments);
      } else {
        // The other rows need its threads for their shuffles or barriers.
        const bool is_abandoned = row.AbandonIf(is_out_of_range);
        write(measured.moments);
        if (PHI_UNLIKELY(is_abandoned)) revisit();
      }
    } else {
      write(is_out_of_range && statistics.width() > 0
                ? statistics.MeasureScaled(row, has, sums, statistics.ScaleFor(measured))
                : measured.moments);
    }
  }

  // The second visit to a row that was abandoned.
  template <typename Row>
  HOSTDEVICE PHI_ALWAYS_INLINE void operator()(Row& row, Real scale) const {
    const Options has = Has();
    const auto loaded = loader.Read(row, has);
    const auto sums = epilogue.ReadSums(row, has, loaded.values);
    Moments<Real> moments = statistics.MeasureScaled(row, has, sums, scale);
    moments.is_void = loaded.is_void;
    epilogue.Write(row, has, epilogue.Prefetch(row, has), sums, moments);
  }

  HOSTDEVICE Options Has() const { return kKnown == kRuntimeOptions ? options : kKnown; }

  // The row engine's hooks.
  static constexpr int kBusyDepth = Loader::BusyDepth(kKnown);
  static constexpr bool kSharesLittle = kKnown != kRuntimeOptions && Epilogue::SharesLittle(kKnown);
  static constexpr bool kLetsNextStart = true;

  bool IsAlignedTo(int width) const {
    return loader.IsAlignedTo(width) && epilogue.IsAlignedTo(width);
  }
  RowNorm<T, Loader, Epilogue> General() const { return {loader, epilogue, statistics, options}; }

  template <typename Fetch>
  HOSTDEVICE void Anticipate(int64_t index, Fetch fetch) const {
    loader.Anticipate(index, Has(), fetch);
  }
  template <typename Fetch>
  HOSTDEVICE void AnticipateShared(Fetch fetch) const {
    loader.AnticipateShared(Has(), fetch);
    epilogue.AnticipateShared(Has(), fetch);
  }

  Loader loader;
  Epilogue epilogue;
  Statistics<T> statistics;
  Options options;
};

}  // namespace phi::funcs::norm
