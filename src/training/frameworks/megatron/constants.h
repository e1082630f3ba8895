// The flags for a model's constants, in Megatron-LM and in its fork Megatron-DeepSpeed.
#pragma once

#include "training/frameworks/adapter.h"

namespace flopcast {

/// Each also notes what is not stated, and what it has no flag for.
void add_megatron_constants(CommandLine& line, const Transformer& model,
                            std::vector<std::string>& notes);
void add_megatron_deepspeed_constants(CommandLine& line, const Transformer& model,
                                      std::vector<std::string>& notes);

}  // namespace flopcast
