// The CUDA kernels are a library of their own, loaded when asked for, so that one program runs
// with or without a GPU. This table is all that the two share.
#pragma once

#include <array>
#include <string>

#include "base/numbers.h"
#include "flopcast/sparse.h"

namespace flopcast::sparse {

struct GpuProbe {
  Count product_side = 8192;
  Count copy_bytes = Count{1} << 30;
};

struct GpuReport {
  std::string name;
  Count memory_bytes = 0;
  Count l2_bytes = 0;
  int multiprocessors = 0;
  double bytes_per_second = 0;  ///< Of a copy, reads and writes together.
  /// Of this library's dense product, by Format: fp32 (which runs as tf32), fp16 and bf16.
  std::array<double, 3> flops_per_second{};
};

/// The products trust sizes and formats, and return once the GPU has finished.
struct CudaPlugin {
  const char* version;  ///< Must be the program's own, since C++ types cross over.
  int (*count_devices)();
  GpuReport (*probe)(const GpuProbe& sizes);

  /// Memory that both host and device can reach.
  void* (*allocate)(std::size_t bytes);
  void (*release)(void* memory);

  double (*multiply)(const float* x, int rows, const Weights& weights, float* y);
  void (*multiply_grouped)(const float* x, std::span<const std::int32_t> groups,
                           std::span<const Weights> weights, float* y);
  void (*expert_layer)(const float* x, int rows, const Routing& routing,
                       std::span<const Expert> experts, Activation activation, float* y);
};

/// Null if there is no plug-in or no GPU. It is the file that FLOPCAST_CUDA_PLUGIN names, or else
/// libflopcast_cuda.so, beside this code or on the library path.
const CudaPlugin* find_cuda();

/// The same, but refuses and says why.
const CudaPlugin& cuda();

}  // namespace flopcast::sparse
