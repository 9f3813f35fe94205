// Softmax's tuning, from timings on an H100.
#pragma once

namespace phi::softmax::tuning {

// Vectors per thread in a large batch. A 16-bit row has twice the exponentials for each byte, so it
// gains more from sharing out a thread's fixed work.
inline constexpr int kBusyDepth = 2;
inline constexpr int kBusyDepth16Bit = 4;

// Up to this size one block's registers hold a row. A longer one goes through shared memory, which
// sums in fixed point, so this bears on the bits.
inline constexpr int kMostBytesInRegisters = 16 << 10;
inline constexpr int kStagedThreads = 256;
// An SM has room for four such blocks.
inline constexpr int kStagedBytes = 51 << 10;
// It has room for three of these. Many rows take them if that avoids a cluster of 16, whose blocks
// are placed less evenly. A 16-bit row is limited by the terms that a fixed-point sum can take.
template <typename T>
inline constexpr int kMostStagedBytes = (sizeof(T) == 2 ? 60 : 64) << 10;
// A few rows are spread over more SMs, but only while each thread keeps more than this many
// vectors.
inline constexpr int kFewestStagedVectors = 2;

// In a block whose threads each take a short line.
inline constexpr int kShortThreads = 256;
// A block of short columns takes more of them, up to this size.
inline constexpr int kFewestColumnWarps = 4;

// The rest set the order of a sum, so they bear on the bits.

// Up to this length one thread takes a line, unless it is a row of whole vectors. Along an
// outer axis, a block's threads each hold so many elements of a column, if that is all of it.
inline constexpr int kShortColumn = 16;
// If not, a thread is added for each so many elements of a column.
inline constexpr int kColumnElementsPerThread = 8;
// Past this length, or with few columns, a team's blocks may share a column. The team doubles while
// a thread would have more than so many elements.
inline constexpr int kLongColumn = 2048;
inline constexpr int kLongColumnElementsPerThread = 32;

}  // namespace phi::softmax::tuning
