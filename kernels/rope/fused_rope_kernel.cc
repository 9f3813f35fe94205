// Paddle's fused_rotary_position_embedding. A thread turns one group of pairs of one head.
#include "kernels/rope/pairs.h"
#include "phi/core/kernel_registry.h"
#include "phi/core/op_scope.h"
#include "phi/core/report_fault.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/tensor_data.h"
#include "phi/kernels/rope_kernel.h"
#include "phi/primitives/fast_divmod.h"

namespace phi {
namespace rope {
namespace {

// [sequence, token, head, size], whichever of the first two axes the tensor has first.
template <typename T>
struct BatchHeads {
  static BatchHeads Of(T* data, const DenseTensor& tensor, bool time_major) {
    const auto stride = [&](int axis) {
      return tensor.dims()[axis] == 1 ? 0 : tensor.strides()[axis];
    };
    return {data, {stride(time_major ? 1 : 0), stride(time_major ? 0 : 1), stride(2)}};
  }

  HOSTDEVICE T* At(uint64_t sequence, uint64_t token, uint64_t head) const {
    return data + sequence * strides[0] + token * strides[1] + head * strides[2];
  }
  bool IsAligned() const {
    return kps::IsAligned(data) &&
           (strides[0] | strides[1] | strides[2]) % kps::kVectorWidth<T> == 0;
  }

  T* data;
  int64_t strides[3];
};

// q, k or v.
template <typename T>
struct Operand {
  BatchHeads<const T> in;
  BatchHeads<T> out;
  uint64_t first_head;  // in a token's heads, which are numbered through all three
};

template <typename T>
struct Rotation {
  Operand<T> q, k, v;
  Pairing pairing;
  kps::Divider<uint64_t> groups, all_heads, length;
  const T* sin;
  const T* cos;
  bool has_tables;
  int64_t table_rows;
  funcs::Indices position_ids;  // with no data, if there are none
  double log2_ratio;            // of one pair's frequency to that of the pair before
  uint32_t* faults;
};

template <typename T, bool kIsAligned>
struct TurnGroup {
  HOSTDEVICE void operator()(size_t i) const {
    const auto head_and_group = p.groups.Divmod(i);
    const auto token_and_head = p.all_heads.Divmod(head_and_group[0]);
    const auto sequence_and_token = p.length.Divmod(token_and_head[0]);
    const uint64_t sequence = sequence_and_token[0], token = sequence_and_token[1];
    Operand<T> x = p.q;
    if (token_and_head[1] >= p.k.first_head) x = p.k;
    if (token_and_head[1] >= p.v.first_head) x = p.v;
    const uint64_t head = token_and_head[1] - x.first_head;
    const PairGroup<kIsAligned> group(p.pairing, static_cast<int>(head_and_group[1]));

    PairValues values = group.Load(x.in.At(sequence, token, head));
    const int64_t position =
        p.position_ids.data ? p.position_ids[token_and_head[0]] : static_cast<int64_t>(token);
    if (!p.has_tables) {
      TurnByAngle(group, position, &values);
    } else if (position >= 0 && position < p.table_rows) {
      const int64_t row = position * 2 * p.pairing.pairs;
      group.Turn(group.Load(p.cos + row), group.Load(p.sin + row), &values);
    } else {
      values = {};
      if (token_and_head[1] == 0 && group.first_pair() == 0)
        ReportDataFault(p.faults, kPositionFault);
    }
    group.Store(x.out.At(sequence, token, head), values);
  }

  // Whole turns are taken off in float64. In float32, an angle of 100,000 is off by 0.01.
  HOSTDEVICE void TurnByAngle(const PairGroup<kIsAligned>& group, int64_t position,
                              PairValues* values) const {
    constexpr double kTurn = 6.283185307179586;
    Eight cos, sin;
    PHI_UNROLL
    for (int i = 0; i < kGroupPairs; ++i) {
      const double turns = static_cast<double>(position) * (1 / kTurn) *
                           std::exp2((group.first_pair() + i) * p.log2_ratio);
      const double part = turns - std::rint(turns);
#ifdef __CUDA_ARCH__
      sincospif(static_cast<float>(2 * part), &sin[i], &cos[i]);
#else
      cos[i] = static_cast<float>(std::cos(kTurn * part));
      sin[i] = static_cast<float>(std::sin(kTurn * part));
#endif
    }
    group.Turn({cos, cos}, {sin, sin}, values);
  }

  Rotation<T> p;
};

}  // namespace
}  // namespace rope

template <typename T, typename Context>
void fusion::FusedRopeKernel(const Context& ctx, const DenseTensor& q,
                             const optional<DenseTensor>& k, const optional<DenseTensor>& v,
                             const optional<DenseTensor>& sin, const optional<DenseTensor>& cos,
                             const optional<DenseTensor>& position_ids, bool use_neox_rotary_style,
                             bool time_major, float rotary_emb_base, DenseTensor* out_q,
                             DenseTensor* out_k, DenseTensor* out_v) {
  if (!k) out_k = nullptr;
  if (!v) out_v = nullptr;
  PHI_OPEN_KERNEL(fused_rotary_position_embedding, T, FusedRopeInferMeta, ctx, q, k, v, sin, cos,
                  position_ids, use_neox_rotary_style, time_major, rotary_emb_base, out_q, out_k,
                  out_v);

  const int pairs = static_cast<int>(q.dims()[3] / 2);
  rope::Rotation<T> p{};
  p.pairing = {pairs, pairs, use_neox_rotary_style};
  bool is_aligned = p.pairing.HasWholeGroups();
  uint64_t all_heads = 0;
  const auto add = [&](const DenseTensor* in, DenseTensor* out) {
    rope::Operand<T> operand{{}, {}, all_heads};
    if (out == nullptr) return operand;
    operand.in = rope::BatchHeads<const T>::Of(in->data<T>(), *in, time_major);
    operand.out = rope::BatchHeads<T>::Of(out->data<T>(), *out, time_major);
    is_aligned = is_aligned && operand.in.IsAligned() && operand.out.IsAligned();
    all_heads += in->dims()[2];
    return operand;
  };
  p.q = add(&q, out_q);
  p.k = add(k.get_ptr(), out_k);
  p.v = add(v.get_ptr(), out_v);
  const size_t count = q.dims()[0] * q.dims()[1] * all_heads * p.pairing.groups();
  if (count == 0) return;

  p.groups = kps::Divider<uint64_t>(p.pairing.groups());
  p.all_heads = kps::Divider<uint64_t>(all_heads);
  p.length = kps::Divider<uint64_t>(q.dims()[time_major ? 0 : 1]);
  if (sin && cos) {
    p.sin = sin->data<T>();
    p.cos = cos->data<T>();
    p.has_tables = true;
    p.table_rows = sin->numel() / q.dims()[3];
  }
  p.position_ids = position_ids ? funcs::Indices::Of(*position_ids) : funcs::Indices{};
  p.log2_ratio = -std::log2(static_cast<double>(rotary_emb_base)) / pairs;
  p.faults = ctx.data_fault_word();
  if (is_aligned && kps::IsAligned(p.sin) && kps::IsAligned(p.cos)) {
    funcs::ForRange(ctx, count)(rope::TurnGroup<T, true>{p});
  } else {
    funcs::ForRange(ctx, count)(rope::TurnGroup<T, false>{p});
  }
}

}  // namespace phi

PHI_REGISTER_ON_EACH_BACKEND(fused_rotary_position_embedding, phi::fusion::FusedRopeKernel, float,
                             phi::float16, phi::bfloat16) {}
