// What Megatron-LM and its fork Megatron-DeepSpeed share: pretrain_gpt.py and its older flags.
#pragma once

#include <string>
#include <vector>

#include "training/frameworks/megatron/flags.h"

namespace flopcast {

inline constexpr const char* kGptScript = "pretrain_gpt.py";
// Two traits that Megatron-LM has in some forms, and its forks do not.
inline constexpr const char* kHybridLayers = "mix of layers";
inline constexpr const char* kSparseAttention = "sparse attention";

/// The length of the trial that a command runs.
inline constexpr int kTrialSteps = 20;

/// The model's traits that neither version of the script can build, worded for a list.
std::vector<std::string> traits_beyond_gpt(const Transformer& model);

/// Adds the script; or, if it cannot build some `traits`, the user's own and a note on why.
void add_gpt_script(CommandLine& line, const std::vector<std::string>& traits,
                    std::vector<std::string>& notes, const char* script = kGptScript);

/// Whether every GEMM in a layer has a bias.
bool has_linear_biases(const Transformer& model);

/// Sizes, biases, tied embeddings and dropout.
void add_gpt_shape(CommandLine& line, const Transformer& model, const Layout& layout);

/// Length, batch sizes and the 16-bit type.
void add_gpt_batch(CommandLine& line, const Layout& layout);

/// Sequence parallelism scatters each sequence by itself.
inline Obstacle scattering_obstacle(const Layout& layout) {
  if (layout.sequence_parallel && !divides(layout.tp * layout.cp, layout.seq_len))
    return "needs a length that tp × cp divides, with sequence parallelism";
  return {};
}

}  // namespace flopcast
