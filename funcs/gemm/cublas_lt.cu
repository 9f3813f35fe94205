// cuBLASLt is column-major, so it is asked for transpose(out) = transpose(y) . transpose(x).
#include <algorithm>
#include <array>
#include <map>
#include <mutex>

#include "core/cuda/cublas_lt.h"
#include "phi/funcs/for_range.h"
#include "phi/funcs/map/map.cuh"
#include "phi/funcs/matrix_product.h"

namespace phi::funcs {
namespace {

using phi::detail::CublasLt;

constexpr size_t kWorkspaceAlignment = 256;
// Some of its kernels lay these along a grid's shorter axes.
constexpr int64_t kMostBatch = 1 << 15;
constexpr int64_t kMostRows = 1 << 20;

cudaDataType_t CudaTypeOf(DataType dtype) {
  if (dtype == DataType::FLOAT16) return CUDA_R_16F;
  if (dtype == DataType::BFLOAT16) return CUDA_R_16BF;
  return dtype == DataType::FLOAT32 ? CUDA_R_32F : CUDA_R_64F;
}

// One of a call's matrices, as it is stored. Its columns are cuBLASLt's rows.
struct Stored {
  // No kernel needs more than 16 bytes, and more must not change the choice.
  uint32_t Alignment(size_t element_bytes) const {
    const uint64_t bits =
        reinterpret_cast<uintptr_t>(data) | (row_stride | batch_stride) * element_bytes | 16;
    return static_cast<uint32_t>(bits & -bits);
  }

  const void* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t batch_stride;
};

// One call of cuBLASLt, for some of the batch and some of the rows.
class Call {
 public:
  Call(const GPUContext& ctx, const MatrixProduct& whole, int64_t first, int64_t first_row)
      : ctx_(ctx),
        whole_(whole),
        handle_(lt_.HandleFor(ctx.GetPlace().GetDeviceId())),
        batch_(static_cast<int32_t>(std::min(kMostBatch, whole.batch - first))) {
    const int64_t rows = std::min(kMostRows, whole.rows - first_row);
    const auto part = [&](const MatrixOperand& operand, int64_t height, int64_t width,
                          int64_t skipped, int64_t kept) -> Stored {
      const int64_t row_stride = (operand.is_transposed ? height : width) + operand.row_padding;
      const int64_t offset =
          first * operand.batch_stride + skipped * (operand.is_transposed ? 1 : row_stride);
      const void* data = static_cast<const char*>(operand.data) + offset * SizeOf(whole.dtype);
      const int64_t batch_stride = batch_ == 1 ? 0 : operand.batch_stride;
      if (operand.is_transposed) return {data, width, kept, row_stride, batch_stride};
      return {data, kept, width, row_stride, batch_stride};
    };
    matrices_ = {part(whole.y, whole.depth, whole.columns, 0, whole.depth),
                 part(whole.x, whole.rows, whole.depth, first_row, rows),
                 part({whole.out, false, whole.rows * whole.columns + whole.out_padding},
                      whole.rows, whole.columns, first_row, rows)};
    for (size_t i = 0; i < matrices_.size(); ++i) Describe(matrices_[i], &layouts_[i]);
    DescribeOperation();
  }

  bool HasKernel() { return CachedChoice().state == CUBLAS_STATUS_SUCCESS; }

  // False if cuBLASLt has no kernel for it.
  bool Run() {
    const cublasLtMatmulHeuristicResult_t choice = CachedChoice();
    if (choice.state != CUBLAS_STATUS_SUCCESS) return false;
    Allocator::AllocationPtr scratch;
    char* workspace = nullptr;
    if (const size_t bytes = BiasCopyBytes() + choice.workspaceSize; bytes > 0) {
      scratch = ctx_.AllocScratch(bytes + kWorkspaceAlignment);
      workspace = static_cast<char*>(scratch->ptr());
      workspace += -reinterpret_cast<uintptr_t>(workspace) % kWorkspaceAlignment;
    }
    if (BiasCopyBytes() > 0) {
      PADDLE_ENFORCE_GPU_SUCCESS(cudaMemcpyAsync(workspace, whole_.bias, BiasBytes(),
                                                 cudaMemcpyDeviceToDevice, ctx_.stream()));
      Set(lt_.MatmulDescSetAttribute, &operation_, CUBLASLT_MATMUL_DESC_BIAS_POINTER, workspace);
      workspace += BiasCopyBytes();
    }
    const double wide[] = {whole_.alpha, whole_.beta};
    void* out = const_cast<void*>(matrices_[2].data);
    lt_.Check(lt_.Matmul(
        handle_, &operation_, is_wide() ? static_cast<const void*>(wide) : &whole_.alpha,
        matrices_[0].data, &layouts_[0], matrices_[1].data, &layouts_[1],
        is_wide() ? static_cast<const void*>(wide + 1) : &whole_.beta, out, &layouts_[2], out,
        &layouts_[2], &choice.algo, workspace, choice.workspaceSize, ctx_.stream()));
    return true;
  }

 private:
  bool is_wide() const { return whole_.dtype == DataType::FLOAT64; }

  size_t BiasBytes() const { return whole_.columns * SizeOf(whole_.dtype); }

  // An unaligned bias is copied to the scratch, since only a fused one is added before rounding.
  size_t BiasCopyBytes() const {
    if (kps::IsAligned(whole_.bias)) return 0;
    return numeric::DivUp(BiasBytes(), kWorkspaceAlignment) * kWorkspaceAlignment;
  }

  template <typename Setter, typename Description, typename Name, typename Value>
  void Set(Setter set, Description* description, Name name, const Value& value) const {
    lt_.Check(set(description, name, static_cast<const void*>(&value), sizeof(value)));
  }

  void Describe(const Stored& matrix, cublasLtMatrixLayoutOpaque_t* layout) const {
    lt_.Check(lt_.MatrixLayoutInit_internal(layout, sizeof(*layout), CudaTypeOf(whole_.dtype),
                                            matrix.columns, matrix.rows, matrix.row_stride));
    if (batch_ == 1) return;
    Set(lt_.MatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, batch_);
    Set(lt_.MatrixLayoutSetAttribute, layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
        matrix.batch_stride);
  }

  cublasLtEpilogue_t Epilogue() const {
    const bool has_bias = whole_.bias != nullptr;
    if (whole_.activation == Activation::kRelu)
      return has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    if (whole_.activation == Activation::kGeluTanh)
      return has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
  }

  void DescribeOperation() {
    lt_.Check(lt_.MatmulDescInit_internal(&operation_, sizeof(operation_),
                                          is_wide() ? CUBLAS_COMPUTE_64F : CUBLAS_COMPUTE_32F,
                                          is_wide() ? CUDA_R_64F : CUDA_R_32F));
    const auto set = [&](cublasLtMatmulDescAttributes_t name, const auto& value) {
      Set(lt_.MatmulDescSetAttribute, &operation_, name, value);
    };
    set(CUBLASLT_MATMUL_DESC_TRANSA, whole_.y.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_TRANSB, whole_.x.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N);
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, Epilogue());
    if (whole_.bias != nullptr && BiasCopyBytes() == 0)
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, whole_.bias);
  }

  // Its heuristic's first, so the choice depends on the arguments and never on a timing.
  cublasLtMatmulHeuristicResult_t Choose() {
    cublasLtMatmulPreferenceOpaque_t preference;
    lt_.Check(lt_.MatmulPreferenceInit_internal(&preference, sizeof(preference)));
    const auto set = [&](cublasLtMatmulPreferenceAttributes_t name, const auto& value) {
      Set(lt_.MatmulPreferenceSetAttribute, &preference, name, value);
    };
    const size_t element = SizeOf(whole_.dtype);
    const size_t room = MultiplyScratchBytes(ctx_) - kWorkspaceAlignment;
    set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, room - std::min(room, BiasCopyBytes()));
    // The other schemes round partial sums to the output's type.
    set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
        uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, matrices_[0].Alignment(element));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, matrices_[1].Alignment(element));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, matrices_[2].Alignment(element));
    set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, matrices_[2].Alignment(element));

    cublasLtMatmulHeuristicResult_t choice{};
    int found = 0;
    const cublasStatus_t status =
        lt_.MatmulAlgoGetHeuristic(handle_, &operation_, &layouts_[0], &layouts_[1], &layouts_[2],
                                   &layouts_[2], &preference, 1, &choice, &found);
    // These two are how it declines, and any other failure must not be cached.
    if (status != CUBLAS_STATUS_NOT_SUPPORTED && status != CUBLAS_STATUS_INVALID_VALUE)
      lt_.Check(status);
    if (status != CUBLAS_STATUS_SUCCESS || found == 0) choice.state = CUBLAS_STATUS_NOT_SUPPORTED;
    return choice;
  }

  cublasLtMatmulHeuristicResult_t CachedChoice() {
    using Key = std::array<int64_t, 22>;
    Key key = {
        ctx_.GetPlace().GetDeviceId(), static_cast<int>(whole_.dtype), Epilogue(),         batch_,
        whole_.x.is_transposed,        whole_.y.is_transposed,         BiasCopyBytes() > 0};
    auto* next = key.begin() + 7;
    for (const Stored& matrix : matrices_) {
      for (const int64_t part :
           {matrix.rows, matrix.columns, matrix.row_stride, matrix.batch_stride,
            int64_t{matrix.Alignment(SizeOf(whole_.dtype))}})
        *next++ = part;
    }
    constexpr size_t kMostChoices = 1 << 14;
    static std::mutex mutex;
    static auto* const choices =
        new std::map<Key, cublasLtMatmulHeuristicResult_t>;  // outlives exit
    const std::lock_guard lock(mutex);
    if (const auto known = choices->find(key); known != choices->end()) return known->second;
    if (choices->size() == kMostChoices) choices->clear();
    return choices->emplace(key, Choose()).first->second;
  }

  const CublasLt& lt_ = CublasLt::Get();
  const GPUContext& ctx_;
  const MatrixProduct& whole_;
  cublasLtHandle_t handle_;
  int32_t batch_;
  std::array<Stored, 3> matrices_;  // y, x and out
  std::array<cublasLtMatrixLayoutOpaque_t, 3> layouts_;
  cublasLtMatmulDescOpaque_t operation_;
};

// A thread for each result. It is slow, and only for what cuBLASLt has no kernel for.
template <typename T>
struct DirectProduct {
  using Real = numeric::Wide<T>;

  __device__ void operator()(size_t index) const {
    const auto i = static_cast<int64_t>(index);
    const int64_t column = i % p.columns, row = i / p.columns % p.rows;
    const int64_t matrix = i / p.columns / p.rows;
    Real sum = 0;
    for (int64_t k = 0; k < p.depth; ++k)
      sum +=
          At(p.x, matrix, row, k, p.rows, p.depth) * At(p.y, matrix, k, column, p.depth, p.columns);
    T& out = static_cast<T*>(p.out)[i + matrix * p.out_padding];
    sum *= p.alpha;
    if (p.beta != 0) sum += p.beta * static_cast<Real>(out);
    if (p.bias != nullptr) sum += static_cast<Real>(static_cast<const T*>(p.bias)[column]);
    out = static_cast<T>(Activate(p.activation, sum));
  }

  __device__ static Real At(const MatrixOperand& operand, int64_t matrix, int64_t row,
                            int64_t column, int64_t height, int64_t width) {
    const int64_t offset = operand.is_transposed ? column * (height + operand.row_padding) + row
                                                 : row * (width + operand.row_padding) + column;
    return static_cast<const T*>(operand.data)[matrix * operand.batch_stride + offset];
  }

  MatrixProduct p;
};

template <typename T>
struct ActivateInPlace {
  __device__ void operator()(size_t i) const {
    T& value = out[i + matrix.Div(i) * padding];
    value = static_cast<T>(Activate(activation, static_cast<numeric::Wide<T>>(value)));
  }

  T* out;
  Activation activation;
  kps::Divider<uint64_t> matrix;
  int64_t padding;
};

bool ForAllCalls(const GPUContext& ctx, const MatrixProduct& product, bool (Call::*step)()) {
  const backends::gpu::GPUDeviceGuard on_device(ctx.GetPlace().GetDeviceId());
  const backends::gpu::RelaxedCaptureGuard relaxed;  // its first calls allocate and load kernels
  for (int64_t first = 0; first < product.batch; first += kMostBatch) {
    for (int64_t first_row = 0; first_row < product.rows; first_row += kMostRows) {
      if (!(Call(ctx, product, first, first_row).*step)()) return false;
    }
  }
  return true;
}

// False if it has no kernel. With a beta, an attempt that failed halfway would spoil the old
// output.
bool TryCublasLt(const GPUContext& ctx, const MatrixProduct& product) {
  return product.depth > 0 && (product.beta == 0 || ForAllCalls(ctx, product, &Call::HasKernel)) &&
         ForAllCalls(ctx, product, &Call::Run);
}

template <typename T>
void MultiplyAs(const GPUContext& ctx, const MatrixProduct& product) {
  // Its only GELU is the tanh form, with a tanh that is good for 16 bits.
  const Activation activation = product.activation;
  const bool is_fusable =
      activation == Activation::kRelu || (activation == Activation::kGeluTanh && sizeof(T) == 2);
  if (is_fusable && TryCublasLt(ctx, product)) return;

  T* out = static_cast<T*>(product.out);
  const int64_t count = product.batch * product.rows * product.columns;
  MatrixProduct linear = product;
  linear.activation = Activation::kNone;
  if (!TryCublasLt(ctx, linear)) {
    ForRange(ctx, count)(DirectProduct<T>{product});
  } else if (activation == Activation::kGelu && product.out_padding == 0) {
    detail::MapElements(ctx, Array<T*, 1>{{out}}, count, Gelu<T>(), detail::FlatReader<T>{out});
  } else if (activation != Activation::kNone) {
    ForRange(ctx, count)(ActivateInPlace<T>{out, activation,
                                            kps::Divider<uint64_t>(product.rows * product.columns),
                                            product.out_padding});
  }
}

}  // namespace

void Multiply(const GPUContext& ctx, const MatrixProduct& product) {
  if (product.batch == 0 || product.rows == 0 || product.columns == 0) return;
  VisitFloatType(product.dtype, [&](auto zero) { MultiplyAs<decltype(zero)>(ctx, product); });
}

}  // namespace phi::funcs
