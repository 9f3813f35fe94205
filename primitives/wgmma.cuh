// Matrix products of a warpgroup, which is four warps from a multiple of four on. Warp w has rows
// 16 w onward of the 64. They run in the background, and exist only in code for sm_90a.
//
// Internal names: BeginMultiplyTransposedAdd, BeginSteps, FinishAllButLatest, TileDescriptor,
// GrowRegistersTo, ShrinkRegistersTo, SyncWarpgroup, kHasWgmma.
#pragma once

#include <cstdint>
#include <type_traits>

#include "phi/primitives/mma.cuh"

namespace phi::kps {

inline constexpr int kWarpgroupSize = 4 * kWarpSize;
inline constexpr int kWarpgroupRows = 64;

// Whether the code that is being compiled has them.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
inline constexpr bool kHasWgmma = true;
#else
inline constexpr bool kHasWgmma = false;
#endif

namespace details {

// Tells wgmma where a tile's (row, column) is, and the tile's layout. `row` is a multiple of 8.
template <typename Tile>
__device__ uint64_t Describe(const Tile& tile, int row, int column) {
  constexpr uint32_t kSwizzle = Tile::kPanelWidthBytes == 128 ? 1 : 2;
  constexpr uint32_t kHigh = kSwizzle << 30 | 8 * Tile::kPanelWidthBytes / 16;
  const uint32_t start = (SharedAddress(&tile) & 0x3ffff) / 16 | Tile::kPanelBytes / 16 << 16;
  return uint64_t{kHigh} << 32 | (start + Tile::Offset(row, column) / 16);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of an asm statement.
#define PHI_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define PHI_SUMS_16(i) PHI_SUMS_4(i), PHI_SUMS_4(i + 4), PHI_SUMS_4(i + 8), PHI_SUMS_4(i + 12)
#define PHI_SUMS_N8 PHI_SUMS_4(0)
#define PHI_SUMS_N32 PHI_SUMS_16(0)
#define PHI_SUMS_N64 PHI_SUMS_N32, PHI_SUMS_16(16)
#define PHI_SUMS_N96 PHI_SUMS_N64, PHI_SUMS_16(32)
#define PHI_SUMS_N128 PHI_SUMS_N96, PHI_SUMS_16(48)
#define PHI_SUMS_N160 PHI_SUMS_N128, PHI_SUMS_16(64)
#define PHI_SUMS_N192 PHI_SUMS_N160, PHI_SUMS_16(80)
#define PHI_SUMS_N224 PHI_SUMS_N192, PHI_SUMS_16(96)
#define PHI_SUMS_N256 PHI_SUMS_N224, PHI_SUMS_16(112)
#define PHI_TEXT_N8 "%0,%1,%2,%3"
#define PHI_TEXT_N32 PHI_TEXT_N8 ",%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15"
#define PHI_TEXT_N64 PHI_TEXT_N32 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define PHI_TEXT_N96 PHI_TEXT_N64 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define PHI_TEXT_N128 \
  PHI_TEXT_N96 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define PHI_TEXT_N160 \
  PHI_TEXT_N128 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79"
#define PHI_TEXT_N192 \
  PHI_TEXT_N160 ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define PHI_TEXT_N224 \
  PHI_TEXT_N192 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111"
#define PHI_TEXT_N256 \
  PHI_TEXT_N224 ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define PHI_WGMMA_OF(depth, type, n, operands, ...)                                    \
  asm volatile("wgmma.mma_async.sync.aligned.m64n" #n "k" #depth ".f32." type "." type \
               " {" PHI_TEXT_N##n "}, " operands ";"                                   \
               : PHI_SUMS_N##n                                                         \
               : __VA_ARGS__)
#define PHI_WGMMA(n, ...)                                      \
  if constexpr (kColumns == n && std::is_same_v<T, float16>) { \
    PHI_WGMMA_OF(16, "f16", n, __VA_ARGS__);                   \
  } else if constexpr (kColumns == n) {                        \
    PHI_WGMMA_OF(16, "bf16", n, __VA_ARGS__);                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

// NOLINTBEGIN(bugprone-branch-clone): the asm differs.
template <typename T, int kAdds, int kColumns>
__device__ void Wgmma(Accumulator<kColumns>& sums, uint64_t a, uint64_t transposed_b) {
  RequireSixteenBitFloat<T>();
  static_assert(kColumns == 8 || (kColumns % 32 == 0 && kColumns <= 256));
#define PHI_OPERANDS "l"(a), "l"(transposed_b), "n"(kAdds)
  PHI_WGMMA(8, "%4, %5, %6, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(32, "%16, %17, %18, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(64, "%32, %33, %34, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(96, "%48, %49, %50, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(128, "%64, %65, %66, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(160, "%80, %81, %82, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(192, "%96, %97, %98, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(224, "%112, %113, %114, 1, 1, 0, 0", PHI_OPERANDS)
  PHI_WGMMA(256, "%128, %129, %130, 1, 1, 0, 0", PHI_OPERANDS)
}

template <int kAdds, int kColumns>
__device__ void WgmmaInE4m3(Accumulator<kColumns>& sums, uint64_t a, uint64_t transposed_b) {
  static_assert(kColumns == 8 || kColumns == 32 || kColumns == 64 || kColumns == 128);
  if constexpr (kColumns == 8) PHI_WGMMA_OF(32, "e4m3", 8, "%4, %5, %6, 1, 1", PHI_OPERANDS);
  if constexpr (kColumns == 32) PHI_WGMMA_OF(32, "e4m3", 32, "%16, %17, %18, 1, 1", PHI_OPERANDS);
  if constexpr (kColumns == 64) PHI_WGMMA_OF(32, "e4m3", 64, "%32, %33, %34, 1, 1", PHI_OPERANDS);
  if constexpr (kColumns == 128) PHI_WGMMA_OF(32, "e4m3", 128, "%64, %65, %66, 1, 1", PHI_OPERANDS);
#undef PHI_OPERANDS
}

template <typename T, int kAdds, bool kIsTransposed, int kColumns>
__device__ void Wgmma(Accumulator<kColumns>& sums, const Fragment& a, uint64_t b) {
  RequireSixteenBitFloat<T>();
  static_assert(kColumns == 32 || kColumns == 64 || kColumns == 128 || kColumns == 256);
#define PHI_OPERANDS \
  "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"(kAdds), "n"(kIsTransposed ? 0 : 1)
  PHI_WGMMA(32, "{%16, %17, %18, %19}, %20, %21, 1, 1, %22", PHI_OPERANDS)
  PHI_WGMMA(64, "{%32, %33, %34, %35}, %36, %37, 1, 1, %38", PHI_OPERANDS)
  PHI_WGMMA(128, "{%64, %65, %66, %67}, %68, %69, 1, 1, %70", PHI_OPERANDS)
  PHI_WGMMA(256, "{%128, %129, %130, %131}, %132, %133, 1, 1, %134", PHI_OPERANDS)
}
// NOLINTEND(bugprone-branch-clone)

#undef PHI_OPERANDS
#undef PHI_WGMMA
#undef PHI_WGMMA_OF
#undef PHI_TEXT_N256
#undef PHI_TEXT_N224
#undef PHI_TEXT_N192
#undef PHI_TEXT_N160
#undef PHI_TEXT_N128
#undef PHI_TEXT_N96
#undef PHI_TEXT_N64
#undef PHI_TEXT_N32
#undef PHI_TEXT_N8
#undef PHI_SUMS_N256
#undef PHI_SUMS_N224
#undef PHI_SUMS_N192
#undef PHI_SUMS_N160
#undef PHI_SUMS_N128
#undef PHI_SUMS_N96
#undef PHI_SUMS_N64
#undef PHI_SUMS_N32
#undef PHI_SUMS_N8
#undef PHI_SUMS_16
#undef PHI_SUMS_4

// The compiler does not know that wgmma goes on using its registers. No access moves across this.
template <int kColumns>
__device__ void Pin(Accumulator<kColumns>& sums) {
#pragma unroll
  for (float& value : sums.values) asm volatile("" : "+f"(value)::"memory");
}

__device__ inline void OpenProduct() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ inline void CloseProduct() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

}  // namespace details

// Begins product = a[first_row : first_row + 64, :] . transpose(b).
template <int kColumns, typename A, typename B>
__device__ void BeginMultiplyTransposed(Accumulator<kColumns>& product, const A& a, int first_row,
                                        const B& b) {
  static_assert(A::kColumns == B::kColumns && B::kRows == kColumns);
  using T = typename A::Element;
  static_assert(std::is_same_v<T, typename B::Element>, "Both tiles must have one element type");
  const uint32_t skipped = first_row * (A::kPanelWidthBytes / 16);
  details::OpenProduct();
  details::Wgmma<T, 0>(product, details::Describe(a, 0, 0) + skipped, details::Describe(b, 0, 0));
#pragma unroll
  for (int k = 16; k < A::kColumns; k += 16) {
    details::Wgmma<T, 1>(product, details::Describe(a, 0, k) + skipped, details::Describe(b, 0, k));
  }
  details::CloseProduct();
}

// The same, with `a` in registers, which spares shared memory. Until it is finished, `a` must stay
// as it is.
template <int kColumns, typename B>
__device__ void BeginMultiplyTransposed(Accumulator<kColumns>& product,
                                        const Fragment (&a)[B::kColumns / 16], const B& b) {
  static_assert(B::kRows == kColumns);
  using T = typename B::Element;
  details::OpenProduct();
  details::Wgmma<T, 0, true>(product, a[0], details::Describe(b, 0, 0));
#pragma unroll
  for (int part = 1; part < B::kColumns / 16; ++part)
    details::Wgmma<T, 1, true>(product, a[part], details::Describe(b, 0, 16 * part));
  details::CloseProduct();
}

// A tile, as wgmma is told of it. Moving it takes one addition, which matters where products are so
// narrow that they wait for their operands' addresses.
template <typename Tile>
class TileDescriptor {
 public:
  __device__ explicit TileDescriptor(uint32_t shared_address)
      : bits_(details::Describe(*details::SharedPointer<Tile>(shared_address), 0, 0)) {}

  __device__ void Move(uint32_t bytes) { bits_ = Plus(bytes); }
  __device__ uint64_t AtColumn(int column) const { return Plus(Tile::Offset(0, column)); }

 private:
  // The address is in the low word, and never carries out of it.
  __device__ uint64_t Plus(uint32_t bytes) const {
    return bits_ >> 32 << 32 | (static_cast<uint32_t>(bits_) + bytes / 16);
  }

  uint64_t bits_;
};

// Begins sums += a[0 : 64, :] . transpose(b).
template <int kColumns, typename A, typename B>
__device__ void BeginMultiplyTransposedAdd(Accumulator<kColumns>& sums, TileDescriptor<A> a,
                                           TileDescriptor<B> b) {
  static_assert(A::kColumns == B::kColumns && B::kRows == kColumns);
  details::Pin(sums);
  details::OpenProduct();
#pragma unroll
  for (int k = 0; k < A::kColumns; k += 16)
    details::Wgmma<typename A::Element, 1>(sums, a.AtColumn(k), b.AtColumn(k));
  details::CloseProduct();
}

// Begins product = a[0 : 64, :] . transpose(b), in e4m3. Such sums keep only some 14 bits.
template <int kColumns, typename A, typename B>
__device__ void BeginMultiplyTransposed(Accumulator<kColumns>& product, TileDescriptor<A> a,
                                        TileDescriptor<B> b) {
  static_assert(A::kColumns == B::kColumns && B::kRows == kColumns);
  static_assert(std::is_same_v<typename A::Element, float8_e4m3fn>);
  details::Pin(product);
  details::OpenProduct();
  details::WgmmaInE4m3<0>(product, a.AtColumn(0), b.AtColumn(0));
#pragma unroll
  for (int k = 32; k < A::kColumns; k += 32)
    details::WgmmaInE4m3<1>(product, a.AtColumn(k), b.AtColumn(k));
  details::CloseProduct();
}

// Begins a few steps of a . transpose(b), from b's `column` on, for an `a` that is made as the
// product goes. They replace the sums unless they `add`, which must be known when compiling.
template <int kColumns, int kSteps, typename B>
__device__ __forceinline__ void BeginSteps(Accumulator<kColumns>& sums, Fragment (&a)[kSteps],
                                           TileDescriptor<B> b, int column, bool adds) {
  static_assert(B::kRows == kColumns);
  using T = typename B::Element;
  // Or the compiler may finish making `a` after the fence.
#pragma unroll
  for (Fragment& f : a) asm volatile("" : "+r"(f[0]), "+r"(f[1]), "+r"(f[2]), "+r"(f[3])::"memory");
  details::OpenProduct();
#pragma unroll
  for (int step = 0; step < kSteps; ++step) {
    if (adds || step > 0) {
      details::Wgmma<T, 1, true>(sums, a[step], b.AtColumn(column + 16 * step));
    } else {
      details::Wgmma<T, 0, true>(sums, a[step], b.AtColumn(column));
    }
  }
  details::CloseProduct();
}

// Frees the registers that the earlier products had `a` in.
__device__ inline void FinishAllButLatest() {
  asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory");
}

// Begins sums += a . b. Until it is finished, `a` must stay as it is.
template <int kColumns, typename B>
__device__ void BeginMultiplyAdd(Accumulator<kColumns>& sums, const Fragment (&a)[B::kRows / 16],
                                 const B& b) {
  static_assert(B::kColumns == kColumns);
  details::Pin(sums);
  details::OpenProduct();
#pragma unroll
  for (int part = 0; part < B::kRows / 16; ++part) {
    details::Wgmma<typename B::Element, 1, false>(sums, a[part],
                                                  details::Describe(b, 16 * part, 0));
  }
  details::CloseProduct();
}

// Waits for the product into `result`, after which kLater more were begun.
template <int kLater = 0, int kColumns>
__device__ void FinishProduct(Accumulator<kColumns>& result) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kLater) : "memory");
  details::Pin(result);
}

// A named barrier for one warpgroup. `barrier` is from 1 to 15, and no other group uses it.
__device__ inline void SyncWarpgroup(int barrier) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "n"(kWarpgroupSize) : "memory");
}

// Warpgroups trade registers with these two. The kernel needs __launch_bounds__ with both numbers.
template <int kPerThread>
__device__ void ShrinkRegistersTo() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kPerThread));
}
template <int kPerThread>
__device__ void GrowRegistersTo() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kPerThread));
}

}  // namespace phi::kps
