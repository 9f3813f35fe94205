#pragma once

#include "phi/core/cuda_guards.cuh"

namespace phi::test {

// A stream as an engine would make it.
class Stream {
 public:
  Stream() {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream() { cudaStreamDestroy(stream_); }

  cudaStream_t get() const { return stream_; }

 private:
  cudaStream_t stream_ = nullptr;
};

// Captures in global mode, the strictest, where a wait or a cudaMalloc voids the capture.
class Graph {
 public:
  template <typename Work>
  Graph(cudaStream_t stream, Work work) {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    try {
      work();
    } catch (...) {
      cudaStreamEndCapture(stream, &graph_);  // or every later test would fail too
      throw;
    }
    PADDLE_ENFORCE_GPU_SUCCESS(cudaStreamEndCapture(stream, &graph_));
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphInstantiate(&executable_, graph_));
  }
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() {
    cudaGraphExecDestroy(executable_);
    cudaGraphDestroy(graph_);
  }

  void Replay(cudaStream_t stream) const {
    PADDLE_ENFORCE_GPU_SUCCESS(cudaGraphLaunch(executable_, stream));
  }

 private:
  cudaGraph_t graph_ = nullptr;
  cudaGraphExec_t executable_ = nullptr;
};

}  // namespace phi::test
