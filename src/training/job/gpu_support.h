// The kernels that only some GPUs and links can run. A default that a machine lacks is dropped, and
// a setting that it lacks is an obstacle to the launch.
#pragma once

#include <string_view>

#include "training/job/job.h"

namespace flopcast {

/// flash-attn and cuDNN need Ampere or later, as bf16 does.
inline bool has_flash_attention(const Gpu& gpu) {
  return gpu.is_cpu || gpu.supports(DataType::bf16);
}

/// CUDA's multicast needs Hopper or later, and an NVSwitch.
bool has_multicast(const Machine& machine);

/// Why the layout's dispatcher does not run, worded to follow the framework's name; else empty.
std::string_view deepep_obstacle(const Job& job, const Layout& layout);
/// The same for all of its kernels.
std::string_view machine_obstacle(const Job& job, const Layout& layout);

/// Without tp_overlap and DeepEP, if they are not pinned and do not run at the layout's degrees.
Layout without_unsupported_defaults(const Job& job, const KeySet& pinned, Layout layout);

}  // namespace flopcast
