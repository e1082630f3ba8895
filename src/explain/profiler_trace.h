// A trace of PyTorch's profiler, in Chrome's format, as the parts of one GPU's mean step.
//
// Each instant of a step counts once: as a kernel that computes if one runs, else as communication,
// else as a wait for the data loader, else as idle.
#pragma once

#include <optional>
#include <string>

#include "core/base/numbers.h"
#include "core/base/warnings.h"
#include "explain/parts.h"

namespace flopcast::explain {

struct RankProfile {
  std::string path;
  std::optional<Count> rank;
  std::optional<Count> world_size;
  std::string device;
  Count steps = 0;  ///< That are averaged; 0 if none is marked, and all is taken for one.
  Measurement step;
  Seconds softmax;  ///< Of the other kernels.

  Seconds computing() const;
};

/// Whether it is a regular file that starts as a trace does.
bool is_profiler_trace(const std::string& path);

/// 64 MB of them.
inline constexpr std::size_t kMostSpans = 1 << 22;

/// Plain or in gzip, and of any size. Past `most_spans` kernels, only the first steps count.
RankProfile read_profiler_trace(const std::string& path, Warnings& warnings,
                                std::size_t most_spans = kMostSpans);

}  // namespace flopcast::explain
