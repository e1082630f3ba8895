// A transformer's shape, free of any family's key names, and the builder of its Workload.
#pragma once

#include <string>
#include <vector>

#include "workload/workload.h"

namespace flopcast {

enum class Positions { rotary, learned, none };
constexpr auto names(Positions) { return spelt("rotary", "learned", "none"); }

enum class Mixer { full, sliding, linear };

struct LayerKind {
  Mixer mixer = Mixer::full;
  bool experts = false;

  bool operator==(const LayerKind&) const = default;
};

struct Transformer {
  std::string name;
  std::string family;  ///< The config's model_type; empty for a model given by shape.
  std::vector<LayerKind> layers;
  Count hidden = 0;
  Count vocab = 0;
  Count context_length = 0;
  bool tied_embeddings = false;
  Positions positions = Positions::rotary;
  bool rms_norm = true;
  bool dropout = false;
  bool dropout_stated = true;  ///< False where a shape leaves it to the framework.

  Count heads = 0;
  Count kv_heads = 0;
  Count head_dim = 0;  ///< Of queries and keys.
  Count v_head_dim = 0;
  Count sliding_window = 0;
  bool qkv_bias = false;
  bool output_bias = false;

  // Latent attention, where kv_lora_rank is not 0.
  Count q_lora_rank = 0;
  Count kv_lora_rank = 0;
  Count rope_head_dim = 0;

  Count ffn_hidden = 0;
  bool gated_mlp = true;
  bool mlp_bias = false;

  Count experts = 0;
  Count top_k = 0;
  Count expert_ffn_hidden = 0;
  Count shared_expert_ffn = 0;

  Count mtp_layers = 0;  ///< Multi-token prediction: further layers, each with its own loss.
};

Workload build_workload(const Transformer& model);

}  // namespace flopcast
