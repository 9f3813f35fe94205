#include "step.h"

#include <algorithm>
#include <cstring>

namespace llm {

int64_t StepShape::PaddedBatch(int64_t sequences) {
  int64_t multiple = 1;
  while (multiple < std::min<int64_t>(sequences, 8)) multiple *= 2;
  return (sequences + multiple - 1) / multiple * multiple;
}

StepShape::StepShape(const std::vector<Chunk>& chunks)
    : sequences(static_cast<int64_t>(chunks.size())) {
  for (const Chunk& chunk : chunks) {
    tokens += chunk.tokens;
    while (table_width < PagesFor(chunk.sequence->cached + chunk.tokens)) table_width *= 2;
    has_penalties |= chunk.sequence->sampling.repetition_penalty != 1;
  }
  if (IsDecode()) tokens = sequences = PaddedBatch(sequences);
}

StepInputs::StepInputs(const phi::DeviceContext& ctx, const Limits& limits, const Share& words)
    : ctx_(ctx), context_(limits.context), words_(words) {
  // Generous, since it is small: 4 words for a token, and for a sequence 64, its row of the tables
  // and its history.
  const int64_t of_sequence = 64 + 2 * PagesFor(context_) + context_;
  const int64_t in_all =
      4 * limits.step_tokens + StepShape::PaddedBatch(limits.sequences) * of_sequence;
  ctx.Alloc<uint8_t>(&buffer_.Resize({4 * in_all}));
}

template <typename T>
phi::DenseTensor StepInputs::Pack(std::vector<T> values, const phi::DDim& dims, T padding) {
  constexpr size_t kAlignment = 16;
  values.resize(phi::product(dims), padding);
  const size_t start = host_.size(), bytes = values.size() * sizeof(T);
  host_.resize((start + bytes + kAlignment - 1) / kAlignment * kAlignment);
  std::memcpy(&host_[start], values.data(), bytes);
  return phi::DenseTensor::Borrow(buffer_.data<uint8_t>() + start, ctx_.GetPlace(),
                                  {phi::kDataTypeOf<T>, dims});
}

void StepInputs::Upload(const std::vector<Chunk>& chunks, const StepShape& shape) {
  const auto for_each_token = [&](auto value_of, int32_t padding) {
    std::vector<int32_t> values;
    for (const auto& [sequence, count] : chunks) {
      for (int64_t position = sequence->cached; position < sequence->cached + count; ++position)
        values.push_back(static_cast<int32_t>(value_of(*sequence, position)));
    }
    return Pack(std::move(values), {shape.tokens}, padding);
  };
  const auto for_each_sequence = [&](auto value_of) {
    std::vector<decltype(value_of(chunks[0]))> values(chunks.size());
    std::transform(chunks.begin(), chunks.end(), values.begin(), value_of);
    return Pack(std::move(values), {shape.sequences});
  };
  const auto setting = [&](auto member) {
    return for_each_sequence([&](const Chunk& chunk) { return chunk.sequence->sampling.*member; });
  };
  const auto length_after = [](const Chunk& chunk) {
    return chunk.sequence->cached + chunk.tokens;
  };

  host_.clear();
  tokens = for_each_token(
      [&](const Sequence& s, int64_t i) {
        const int64_t row = s.tokens[i] - words_.begin;  // of this rank's embeddings
        return row >= 0 && row < words_.size ? row : words_.size;
      },
      0);
  positions = for_each_token([](const Sequence& /*s*/, int64_t i) { return i; }, 0);
  slots =
      for_each_token([](const Sequence& s,
                        int64_t i) { return s.pages[i / kPageSize] * kPageSize + i % kPageSize; },
                     /*padding=*/-1);

  std::vector<int32_t> ends = {0}, lasts, table;
  for (const Chunk& chunk : chunks) {
    ends.push_back(static_cast<int32_t>(ends.back() + chunk.tokens));
    lasts.push_back(ends.back() - 1);
    const auto pages = chunk.sequence->pages.begin();
    table.insert(table.end(), pages, pages + PagesFor(length_after(chunk)));
    table.resize(lasts.size() * shape.table_width);
  }
  offsets = Pack(ends, {shape.sequences + 1}, ends.back());
  last_tokens = Pack(lasts, {shape.sequences});
  tables = Pack(std::move(table), {shape.sequences, shape.table_width});
  lengths = for_each_sequence(
      [&](const Chunk& chunk) { return static_cast<int32_t>(length_after(chunk)); });

  temperatures = setting(&Sampling::temperature);
  top_ks = setting(&Sampling::top_k);
  top_ps = setting(&Sampling::top_p);
  min_ps = setting(&Sampling::min_p);
  seeds = setting(&Sampling::seed);
  // A token's position picks its draw, so the batch and the chunks have no say in it.
  draws = for_each_sequence(length_after);

  if (shape.has_penalties) {
    const int64_t width = std::min(shape.table_width * kPageSize, context_);
    std::vector<int32_t> history;
    std::vector<float> penalties;
    for (const Chunk& chunk : chunks) {
      const auto first = chunk.sequence->tokens.begin();
      history.insert(history.end(), first, first + length_after(chunk));
      penalties.push_back(chunk.sequence->sampling.repetition_penalty);
      history.resize(penalties.size() * width);
    }
    histories = Pack(std::move(history), {shape.sequences, width});
    repetitions = Pack(std::move(penalties), {shape.sequences}, 1.F);
  }

  const auto bytes = static_cast<int64_t>(host_.size());
  phi::DenseTensor used = buffer_.Slice(0, bytes);
  phi::Copy(ctx_, phi::DenseTensor::Borrow(host_.data(), phi::CPUPlace(), used.meta()),
            ctx_.GetPlace(),
            /*blocking=*/false, &used);
}

}  // namespace llm
