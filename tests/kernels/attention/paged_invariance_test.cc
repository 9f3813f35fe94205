// A query's bits depend on its own keys alone. The sizes follow the GPU's paths: tiles of 64 keys
// and 128 rows, and splits of 256 keys up to 1024, 512 up to 8192, 1024 up to 32768, and then 2048.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "tests/kernels/attention/paged_fixture.h"
#include "tests/support/views.h"

namespace phi::test {
namespace {

// The last `queries` of the first `keys` tokens of a text.
struct Request {
  int32_t text;
  int32_t queries;
  int32_t keys;
};
using Requests = std::vector<Request>;

struct Model {
  PagedShape shape;
  int window = 0;
  float soft_cap = 0;
  bool has_sinks = false;
  float sharpness = 1;  // times the usual scale; with more, the running maximum often rises
};

// Endless texts, whose queries and runs of keys are picked from small pools, so that long ones take
// no memory. It remembers what each position of each text gave.
class Texts {
 public:
  Texts(DeviceContext& ctx, DataType dtype, const Model& model) : ctx_(ctx) {
    const PagedShape& shape = model.shape;
    const DataType cache_dtype = shape.is_e4m3 ? DataType::FLOAT8_E4M3FN : dtype;
    const DDim dims{is_cpu_place(ctx.GetPlace()) ? 2 : 7, kRun, shape.key_heads, shape.size};
    pools_.q = RandomTensor(dtype, {31, shape.heads, shape.size}, 1, -2, 2);
    pools_.k_cache = RandomTensor(cache_dtype, dims, 2, -3, 3);
    pools_.v_cache = RandomTensor(cache_dtype, dims, 3);
    if (model.has_sinks) pools_.sinks = RandomTensor(DataType::FLOAT32, {shape.heads}, 4, 0, 9);
    if (shape.is_e4m3) {
      pools_.k_scale = RandomTensor(DataType::FLOAT32, {shape.key_heads}, 5, 0.5, 1.5);
      pools_.v_scale = RandomTensor(DataType::FLOAT32, {shape.key_heads}, 6, 0.5, 1.5);
    }
    pools_.scale = model.sharpness / std::sqrt(static_cast<float>(shape.size));
    pools_.window = model.window;
    pools_.soft_cap = model.soft_cap;
    k_on_device_ = ToDevice(ctx, pools_.k_cache);
    v_on_device_ = ToDevice(ctx, pools_.v_cache);
  }

  int32_t heads() const { return static_cast<int32_t>(pools_.q.dims()[1]); }

  // On the host. It has room for at least `tokens` queries, and `keys` keys in each sequence.
  PagedInputs Batch(const Requests& requests, int64_t page_size = 16, int64_t tokens = 0,
                    int32_t keys = 1) const {
    std::vector<int32_t> offsets = {0}, lengths;
    for (const Request& request : requests) {
      offsets.push_back(offsets.back() + request.queries);
      lengths.push_back(request.keys);
      keys = std::max(keys, request.keys);
    }
    const auto sequences = static_cast<int64_t>(requests.size());
    const int64_t width = (keys + page_size - 1) / page_size;
    const DDim& pool = pools_.k_cache.dims();
    PagedInputs in = pools_;
    in.k_cache = Reshaped(pools_.k_cache, {-1, page_size, pool[2], pool[3]});
    in.v_cache = Reshaped(pools_.v_cache, in.k_cache.dims());
    in.offsets = OffsetsTensor(offsets);
    in.lengths = OffsetsTensor(lengths);
    const CPUContext host;
    in.tables = NanTensor(host, DataType::INT32, {sequences, width});
    in.q = NanTensor(host, in.q.dtype(),
                     {std::max<int64_t>(tokens, offsets.back()), heads(), pool[3]});
    const size_t token_bytes = pools_.q.Slice(0, 1).span_bytes();
    for (int64_t i = 0; i < sequences; ++i) {
      const auto& [text, queries, length] = requests[i];
      int32_t* table = in.tables.data<int32_t>() + i * width;
      for (int64_t key = 0; key < length; key += page_size)
        *table++ =
            static_cast<int32_t>((Pick(text, key / kRun, pool[0]) * kRun + key % kRun) / page_size);
      for (int32_t query = 0; query < queries; ++query) {
        const int64_t pick = Pick(text, length - queries + query, pools_.q.dims()[0]);
        std::memcpy(static_cast<char*>(in.q.data()) + (offsets[i] + query) * token_bytes,
                    static_cast<const char*>(pools_.q.data()) + pick * token_bytes, token_bytes);
      }
    }
    return in;
  }

  PagedInputs OnDevice(PagedInputs in) const {
    in.k_cache = Reshaped(k_on_device_, in.k_cache.dims());
    in.v_cache = Reshaped(v_on_device_, in.v_cache.dims());
    return in.On(ctx_);
  }

  PagedResult Attend(const PagedInputs& in, char scratch_byte = '\xff') const {
    return AttendPaged(ctx_, OnDevice(in), scratch_byte);
  }

  void Remember(const Requests& requests) { Compare(requests, Attend(Batch(requests))); }

  void ExpectAsBefore(const Requests& requests, int64_t page_size = 16) {
    SCOPED_TRACE(Sprintf("pages of %d", page_size));
    ExpectAsBefore(requests, Attend(Batch(requests, page_size)));
  }

  void ExpectAsBefore(const Requests& requests, const PagedResult& result) {
    EXPECT_GT(Compare(requests, result), 0) << "no query had been seen before";
  }

 private:
  static constexpr int64_t kRun = 256;  // of keys; the largest page

  static int64_t Pick(uint64_t text, uint64_t place, uint64_t choices) {
    uint64_t mixed = (text << 32 | place) * 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 29) * 0x9e3779b97f4a7c15;
    return static_cast<int64_t>((mixed >> 32) % choices);
  }

  // Returns how many of the queries it knew.
  int Compare(const Requests& requests, const PagedResult& result) {
    EXPECT_EQ(result.faults, 0);
    int known = 0, changed = 0;
    int64_t token = 0;
    for (const auto& [text, queries, keys] : requests) {
      for (int32_t position = keys - queries; position < keys; ++position, ++token) {
        const size_t hash = std::hash<std::string>()(result.Bits(token, token + 1));
        const auto [first, is_new] = hashes_.emplace(std::pair{text, position}, hash);
        known += is_new ? 0 : 1;
        if (first->second == hash || ++changed > 1) continue;
        ADD_FAILURE() << Sprintf(
            "position %d changed, among %d queries on %d keys, in a batch of %d", position, queries,
            keys, requests.size());
      }
    }
    // Rows that nothing wrote would agree too.
    EXPECT_THAT(AsDoubles(result.lse.Slice(0, token)), testing::Each(testing::Gt(-INFINITY)));
    return known;
  }

  DeviceContext& ctx_;
  PagedInputs pools_;
  DenseTensor k_on_device_, v_on_device_;
  std::map<std::pair<int32_t, int32_t>, size_t> hashes_;
};

class PagedInvariance : public PagedFixture {
 protected:
  void ForEachModel(const std::function<void(Texts&)>& test) const {
    const std::vector<Model> small = {{{2, 1, 16}}, {{3, 1, 24, 16, true}, 40, 5, true}};
    const std::vector<Model> large = {{{14, 2, 64}},
                                      {{8, 4, 128}},
                                      {{12, 1, 128}, 0, 0, false, 4},
                                      {{4, 1, 256}, 0, 0, true},
                                      {{8, 2, 128, 16, true}},
                                      {{6, 2, 96}, 1300, 5, true}};
    for (const Model& model : is_gpu() ? large : small) {
      SCOPED_TRACE(Sprintf("%d heads of %d, e4m3 %s, window %d", model.shape.heads,
                           model.shape.size, model.shape.is_e4m3, model.window));
      Texts texts(ctx(), dtype(), model);
      test(texts);
    }
  }

  // Lengths beside the edges of tiles, of splits, and of each size of split.
  std::vector<int32_t> Edges() const {
    if (!is_gpu()) return {1, 64, 65, 257};
    return {1, 63, 64, 65, 256, 257, 513, 1024, 1025, 1537, 8192, 8193, 9217, 32768, 32769, 36865};
  }

  // Decodes, a prefill of several tiles, and short chunks on long contexts.
  Requests Mixed() const {
    if (!is_gpu()) return {{0, 1, 300}, {1, 20, 20}, {2, 3, 70}};
    return {{0, 1, 35001}, {1, 300, 300}, {2, 3, 9000}, {3, 1, 1}, {4, 50, 1100}, {5, 1, 700}};
  }

  // Decodes of other texts, with `shortest` keys or up to `spread` more.
  static Requests Crowd(int32_t count, int32_t shortest, int32_t spread) {
    std::mt19937 random(count);
    Requests crowd(count);
    for (int32_t i = 0; i < count; ++i)
      crowd[i] = {100 + i, 1, shortest + static_cast<int32_t>(random() % spread)};
    return crowd;
  }
};
PHI_RUN_ON_EACH_BACKEND_WITH(PagedInvariance, testing::ValuesIn(kAttentionDataTypes));

// The other tests compare the kernel with itself, so this one ties them to the truth.
TEST_P(PagedInvariance, LongContextsMatchTheReference) {
  ForEachModel([&](Texts& texts) {
    const PagedInputs in = texts.Batch(Mixed());
    std::vector<int64_t> last_rows;
    for (int64_t i = 1; i < in.offsets.numel(); ++i)
      last_rows.push_back(in.offsets.data<int32_t>()[i] * texts.heads() - 1 - i % texts.heads());
    EXPECT_TRUE(IsPagedAttention(texts.Attend(in), in, last_rows));
  });
}

TEST_P(PagedInvariance, ADecodeEqualsTheSameQueryInAChunk) {
  ForEachModel([&](Texts& texts) {
    for (const int32_t keys : Edges()) {
      texts.Remember({{0, 1, keys}});
      texts.ExpectAsBefore({{0, 5, std::max(keys + 2, 5)}});
      texts.ExpectAsBefore({{0, std::min(keys, 70), keys}});
    }
  });
}

TEST_P(PagedInvariance, ADecodeIsTheSameInABatchOfAnySize) {
  ForEachModel([&](Texts& texts) {
    Requests probes;
    for (const int32_t keys : Edges()) {
      probes.push_back({keys, 1, keys});
      texts.Remember({probes.back()});
    }
    const auto count = static_cast<int32_t>(probes.size());
    // Alone, a probe is cut at its splits. In the last crowd the short ones are not worth cutting,
    // and the scratch runs out before the long ones at its end.
    std::vector<Requests> crowds = {
        {}, Crowd(33 - count, 1, 300), Crowd(300, 1, is_gpu() ? 3000 : 30)};
    if (is_gpu()) crowds.push_back(Crowd(400, 33000, 4000));
    for (const Requests& crowd : crowds) {
      for (const bool go_first : {true, false}) {
        Requests batch = crowd;
        batch.insert(go_first ? batch.begin() : batch.end(), probes.begin(), probes.end());
        texts.ExpectAsBefore(batch);
      }
    }
  });
}

TEST_P(PagedInvariance, APromptIsTheSameHoweverItIsCut) {
  ForEachModel([&](Texts& texts) {
    // More rows than a tile for each SM, so that blocks come back for further jobs.
    const int32_t tokens = is_gpu() ? 200 * 128 / texts.heads() : 150;
    texts.Remember({{0, tokens, tokens}});
    texts.ExpectAsBefore({{0, 128 / texts.heads(), 128 / texts.heads()}});
    Requests chunks;
    for (int32_t end = 0, size = 1; end < tokens; size = 3 * size + 1) {
      const int32_t queries = std::min(size, tokens - end);
      end += queries;
      chunks.push_back({0, queries, end});
      texts.ExpectAsBefore({chunks.back()});
    }
    for (int32_t keys = 1; keys <= tokens; keys += 37) chunks.push_back({0, 1, keys});
    texts.ExpectAsBefore(chunks);
  });
}

// A chunk of this many rows is not cut, so one block takes a row through every size of split.
TEST_P(PagedInvariance, ALongChunkOnALongContextEqualsItsDecodes) {
  ForEachModel([&](Texts& texts) {
    const int32_t queries = is_gpu() ? 70 * 128 / texts.heads() : 20;
    const int32_t edge = is_gpu() ? 34816 : 256, keys = edge + queries / 2;
    texts.Remember({{0, queries, keys}, {1, 1, edge}});
    for (const int32_t end : {keys - queries + 1, edge, edge + 1, keys})
      texts.ExpectAsBefore({{0, 1, end}});
    texts.ExpectAsBefore({{0, 8, edge + 4}});
    texts.ExpectAsBefore({{1, 1, edge}});
  });
}

// TMA copies pages of 8 keys or more, and smaller ones are gathered.
TEST_P(PagedInvariance, ThePageSizeChangesNothing) {
  ForEachModel([&](Texts& texts) {
    texts.Remember(Mixed());
    for (int64_t page_size = 1; page_size <= 256; page_size *= 2)
      texts.ExpectAsBefore(Mixed(), page_size);
  });
}

TEST_P(PagedInvariance, NeitherScratchNorSpareRoomChangesAnything) {
  ForEachModel([&](Texts& texts) {
    for (const Requests& requests : {Mixed(), Requests{Mixed()[0]}}) {
      texts.Remember(requests);
      for (const char byte : {'\0', '\1', '\x7f'})
        texts.ExpectAsBefore(requests, texts.Attend(texts.Batch(requests), byte));
      texts.ExpectAsBefore(requests, texts.Attend(texts.Batch(requests, 16, 500, 70000)));
    }
  });
}

// With 7 heads to a key head, the neighbour's rows grow from 63 to 70, and from 126 to 133.
TEST_P(PagedInvariance, AGrowingNeighbourChangesNothing) {
  Texts texts(ctx(), dtype(), {{14, 2, 64}});
  const Request decode{0, 1, is_gpu() ? 19802 : 602};
  texts.Remember({decode});
  for (const int32_t tokens : {9, 10, 18, 19})
    texts.ExpectAsBefore({decode, {tokens, tokens, tokens}});
  Requests crowd = Crowd(32, 1, 100);
  crowd.insert(crowd.begin() + 20, decode);
  texts.ExpectAsBefore(crowd);
  texts.ExpectAsBefore({{0, 100, decode.keys}});
}

using PagedGraph = PagedInvariance;
INSTANTIATE_TEST_SUITE_P(, PagedGraph,
                         testing::Combine(testing::Values(Backend::GPU),
                                          testing::ValuesIn(kAttentionDataTypes)),
                         [](const auto& info) {
                           return Sprintf("GPU_%s", std::get<1>(info.param));
                         });

TEST_P(PagedGraph, OneServesEveryMixOfLengths) {
  constexpr int32_t kSequences = 40, kTokens = 400, kKeys = 36000;
  ForEachModel([&](Texts& texts) {
    const auto padded = [&](Requests requests) {
      requests.resize(kSequences, {0, 0, 0});
      return texts.Batch(requests, 16, kTokens, kKeys);
    };
    PagedInputs in = texts.OnDevice(padded({}));
    DenseTensor out = NanTensor(ctx(), dtype(), in.q.dims());
    DenseTensor lse = NanTensor(ctx(), DataType::FLOAT32, {kTokens, texts.heads()});
    const Op op = FindOp("paged_attention");
    // Each replay finds the scratch as the one before left it.
    const size_t bytes = op.WorkspaceBytes(ctx(), in.Tensors(), in.Attributes());
    DenseTensor scratch = NanTensor(ctx(), DataType::UINT8, {static_cast<int64_t>(bytes)});
    GPUContext recorded = gpu();
    recorded.SetWorkspace(scratch.data(), bytes);
    const GPUGraph graph(recorded,
                         [&] { op(recorded, in.Tensors(), in.Attributes(), {&out, &lse}); });

    for (const Requests& requests :
         {Mixed(), Requests{{0, 1, kKeys}}, Requests{{1, kTokens, kTokens}},
          Crowd(kSequences, 1, 9000), Requests{{2, 1, 5}}, Mixed()}) {
      texts.Remember(requests);
      const PagedInputs next = padded(requests);
      for (const auto member :
           {&PagedInputs::q, &PagedInputs::tables, &PagedInputs::offsets, &PagedInputs::lengths})
        CopyBytes(ctx(), (in.*member).data(), (next.*member).data(), (next.*member).span_bytes());
      graph.Replay();
      const PagedResult result{ToHost(ctx(), out), ToHost(ctx(), lse), ctx().TakeDataFaults()};
      texts.ExpectAsBefore(requests, result);
      const int32_t used = next.offsets.data<int32_t>()[kSequences];
      const std::vector<double> rest = AsDoubles(result.out.Slice(used, kTokens));
      EXPECT_TRUE(std::all_of(rest.begin(), rest.end(), [](double x) { return x == 0; }));
      EXPECT_THAT(AsDoubles(result.lse.Slice(used, kTokens)), testing::Each(-INFINITY));
    }
  });
}

}  // namespace
}  // namespace phi::test
