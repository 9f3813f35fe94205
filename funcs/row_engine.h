// The row engine runs an op that makes several passes over each row of a matrix, such as a norm or
// a softmax. The op is written once for both backends:
//
//   struct SubtractMax {
//     template <typename Row>
//     HOSTDEVICE void operator()(Row& row) const {
//       const float* from = x + row.index() * width;
//       const auto loaded = row.Keep([from](auto cursor) { return cursor.Load(from); });
//       ...
//     }
//   };
//   ForEachRow<T>(ctx, {rows, width}, SubtractMax{...});
//
// A row is cut into vectors of T, and a pass calls a function with a cursor for each. The engine
// picks the kind of `row` that suits the device and the width. On the GPU that usually holds the
// row in registers, so it is read once. All the threads that share a row must make the same passes.
//
// Every op needs these:
//
//   row.index()                   Which row it is.
//   row.Keep(f)                   Returns a function that gives f(cursor). A row that kHolds its
//                                 values calls f once, now. Any other calls it again in each pass,
//                                 so f must capture by value.
//   row.Reduce(reducer, f)        Reduces f(cursor), in an order that depends on the width alone.
//   row.ForEach(f)                Calls f(cursor).
//   row.is_leader()               Whether this is the one thread that writes the row's statistics.
//
//   cursor.Load(data, is_there)   Starts to load this vector of a row. Widen(loaded) gives the
//                                 values, which are zeros past the row's end, or unless is_there.
//   cursor.Store(data, values)
//   cursor.exists()               Whether the vector lies in the row.
//   cursor.kWidth                 How many elements it has.
//
// These are for tuning, as are the op's optional hooks in rows/hooks.h:
//
//   row.Prefetch(f)               Keep, for what all rows share, such as weights. It holds them
//                                 only where there are registers beside the row's own loads.
//   row.KeepIfRoom(f)             Keep, but only if all of f's loads can be in flight at once.
//   row.LetLoadsLead()            Puts the loads begun so far ahead of any that a Prefetch begins.
//   row.ForEachLoaded(load, f)    Only on a streamed row: f(cursor, load(cursor)), loads first.
//   row.AbandonIf(holds)          Makes a row that kHolds store no more, and says if it did.
//   row.Revisit(width, op, a)     Calls op(row, a) for an abandoned row, slowly, holding nothing.
//   cursor.LoadShared(...)        Load, for memory that other rows load too.
//   cursor.StorePassing(...)      Store, for values that may be the first to leave L2.
#pragma once

// IWYU pragma: begin_exports
#include "phi/funcs/rows/host_row.h"

#ifdef __CUDACC__
#include "phi/funcs/row_engine.cuh"
#endif
// IWYU pragma: end_exports
