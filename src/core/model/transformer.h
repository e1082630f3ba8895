// A transformer's shape, free of any family's key names, and the builder of its Workload.
#pragma once

#include <memory>
#include <string>

#include "core/model/constants.h"
#include "core/model/sublayers.h"
#include "core/model/workload.h"

namespace flopcast {

enum class Positions { rotary, learned, none };
constexpr auto names(Positions) { return spelt("rotary", "learned", "none"); }

struct Norms {
  bool rms = true;
  bool weight = true;
  bool bias = true;  ///< Of layer norms; RMS norms have none.
};

/// What lies before the first layer.
struct ModelInput {
  Positions positions = Positions::rotary;
  Count width = 0;               ///< Of the token embedding, where it is not the hidden size.
  Count reserved_positions = 0;  ///< Further rows of a learned position table.
  Count position_buckets = 0;    ///< Of a relative position bias, one table for each stack.
  Count token_types = 0;
  Count untied_copies = 0;  ///< Parameters that some families hold twice when nothing is tied.
  bool norm = false;
  Count per_layer_vocab = 0;  ///< Rows of the table that holds each layer's own embeddings.
  std::vector<Part> parts;
};

/// What lies after the last layer.
struct ModelOutput {
  bool norm = true;
  bool language_head = true;
  bool tied_embeddings = false;
  bool head_transform = false;  ///< BERT's GEMM, activation and norm before the head.
  bool head_bias = false;
  bool pooler = false;
  Count labels = 0;  ///< Of a classifier.
  bool labels_per_token = false;
  std::vector<Part> parts;
};

/// Those in each sequence, whose tokens count towards its length.
struct Images {
  Count count = 0;
  Count width = 0;  ///< In pixels.
  Count height = 0;
  bool trains_tower = true;
};

/// Those of Hugging Face's code for a family that cost time or memory.
struct CodeHabits {
  Spelling activation = Spelling::usual;
  Spelling norm = Spelling::usual;
  bool keeps_fused_qkv = false;
};

struct Vision;
struct Trace;

struct Transformer {
  std::string name;
  std::string family;  ///< The config's model_type; empty for a model given by shape.
  Count hidden = 0;
  Count vocab = 0;
  Count context_length = 0;
  Count stated_ffn_hidden = 0;    ///< A column of tables of runs, even where no MLP is dense.
  Count streams = 1;              ///< Residual streams, which are mixed around each sublayer.
  bool hyper_connections = true;  ///< Else the weights that mix them are among its parts.
  bool causal = true;
  bool dropout = false;  ///< On each sublayer's output.
  Norms norms;
  CodeHabits habits;
  ModelConstants constants;
  ModelInput input;
  Layers layers;
  Count mtp_layers = 0;  ///< Multi-token prediction: further layers, each with its own loss.
  ModelOutput output;
  std::shared_ptr<const Vision> vision;
  Images images;
  std::shared_ptr<const Trace> trace;  ///< With one, it has no shape, and its layers are empty.

  /// The first sublayer of a kind, for frameworks' flags, which take one size for all. Where the
  /// model has none, its sizes are 0.
  template <class Kind>
  const Kind& first() const {
    for (const Layer& layer : layers.distinct()) {
      if (const Kind* found = layer.find<Kind>()) return *found;
    }
    static constexpr Kind kNone;
    return kNone;
  }
  const SelfAttention& attention() const { return first<SelfAttention>(); }
  const Mlp& mlp() const { return first<Mlp>(); }
  const Moe& moe() const { return first<Moe>(); }
  bool has_experts() const { return moe().experts > 0; }
  bool has_dense_mlp() const { return mlp().ffn_hidden > 0; }
  /// The dense MLP, or without one an expert.
  const Mlp& any_mlp() const { return has_dense_mlp() ? mlp() : moe().expert; }
  /// The widest window of any layer; 0 if none has one.
  Count sliding_window() const;
};

/// A vision tower without its images is left out.
Workload build_workload(const Transformer& model);

/// The operators of a family's further modules.
std::vector<Operator> operators_of(const std::vector<Part>& parts, const Transformer& model);

}  // namespace flopcast
