#include "training/frameworks/megatron/constants.h"

#include <cmath>

namespace flopcast {
namespace {

constexpr double kUsualAuxLoss = 0.01;  ///< What Megatron-LM's help says to start from.

constexpr std::pair<std::string_view, std::string_view> kQuirkFlags[] = {
    {"zero-centred norms", "--apply-layernorm-1p"},
    {"L2 norm on queries and keys", "--qk-l2-norm"},
    {"router weights on the experts' inputs", "--moe-apply-probs-on-input"}};

// Adds flags, and lists what has none.
struct ConstantFlags {
  CommandLine& line;
  const Transformer& model;
  std::vector<std::string> lacked;

  void lacks_if(bool is_lacked, std::string what) {
    if (is_lacked) lacked.push_back(std::move(what));
  }

  // Those that both have. Without a flag, the activation is GELU.
  void add_usual_activation() {
    const std::string& name = model.constants.activation;
    const bool gated = model.any_mlp().gated;
    line.add_if(gated, "--swiglu");
    line.add_if(!gated && name == "relu2", "--squared-relu");
    const bool is_there =
        gated ? is_among(name, "silu", "swish") : name.starts_with("gelu") || name == "relu2";
    lacks_if(!is_there && !name.empty(),
             fmt::format("activation {} ({} stands in)", name, gated ? "SwiGLU" : "GELU"));
  }

  void add_activation() {
    const ModelConstants& own = model.constants;
    const bool is_gpt_oss = own.activation == "swigluoai";
    if (model.any_mlp().gated && (is_gpt_oss || own.activation.find("gelu") != std::string::npos)) {
      line.add("--quick-geglu");
      line.add_if(is_gpt_oss, "--glu-linear-offset", 1);
      lacks_if(!is_gpt_oss && own.activation != "quick_gelu",
               "GeGLU (its approximation by a sigmoid stands in)");
    } else {
      add_usual_activation();
    }
    if (own.activation_limit == 0) return;
    line.add_if(model.has_experts(), "--activation-func-clamp-value", own.activation_limit);
    lacks_if(!model.has_experts(), "clamp on the activation");
  }

  void add_yarn() {
    const RotaryScaling& own = model.constants.scaling;
    const RotaryScaling usual;
    const bool is_mla = model.attention().kv_lora_rank > 0;
    line.add("--rotary-scaling-factor", own.factor);
    line.add(
        is_mla ? "--original-max-position-embeddings" : "--yarn-original-max-position-embeddings",
        own.original_length > 0 ? own.original_length : model.context_length);
    line.add_if(own.mscale > 0, "--mscale", own.mscale);
    line.add_if(own.mscale_all_dim > 0, "--mscale-all-dim", own.mscale_all_dim);
    if (is_mla) {
      lacks_if(own.beta_fast != usual.beta_fast || own.beta_slow != usual.beta_slow,
               fmt::format("YaRN betas of {} and {}", own.beta_fast, own.beta_slow));
      lacks_if(!own.truncates, "YaRN without truncation");
      return;
    }
    line.add_if(own.beta_fast != usual.beta_fast, "--yarn-beta-fast", own.beta_fast);
    line.add_if(own.beta_slow != usual.beta_slow, "--yarn-beta-slow", own.beta_slow);
    line.add_if(!own.truncates, "--no-yarn-correction-range-round-to-int");
  }

  // MLA is always under YaRN, which a factor of 1 makes plain.
  void add_rotary() {
    const ModelConstants& own = model.constants;
    const RotaryScaling& scaling = own.scaling;
    const bool is_mla = model.attention().kv_lora_rank > 0;
    line.add("--position-embedding-type", scaling.type == "yarn" && !is_mla ? "yarn" : "rope");
    line.add_if(own.rotary_base > 0, "--rotary-base", std::llround(own.rotary_base));
    if (scaling.type == "yarn") {
      add_yarn();
    } else if (scaling.type == "llama3" && !is_mla) {
      line.add("--use-rope-scaling --rope-scaling-factor", scaling.factor);
      lacks_if(scaling.low_freq_factor != 1 || scaling.high_freq_factor != 4 ||
                   scaling.original_length != 8192,
               "bands of rotary scaling (Llama 3.1's stand in)");
    } else if (scaling.type == "linear" && !is_mla && std::fmod(scaling.factor, 1) == 0) {
      line.add("--rotary-seq-len-interpolation-factor", std::llround(scaling.factor));
    } else {
      lacks_if(!scaling.type.empty(), scaling.type + " rotary scaling");
    }
    if (own.no_rotary_interval == 0) return;
    const bool is_even = model.layers.size() % own.no_rotary_interval == 0;
    line.add_if(is_even, "--no-rope-freq", own.no_rotary_interval);
    lacks_if(!is_even, "layers without rotary positions");
  }

  void add_router(std::vector<std::string>& notes) {
    const Router& own = model.constants.router;
    const bool is_softmax = !is_among(own.score, "sigmoid", "sqrtsoftplus");
    const bool is_top_1 = model.moe().top_k == 1;
    line.start_line();
    line.add("--moe-router-score-function", is_softmax ? "softmax" : own.score);
    lacks_if(is_softmax && !is_among(own.score, "", "softmax"), own.score + " router");
    // A softmax over one chosen expert would give the router no gradient.
    line.add_if(is_softmax && (is_top_1 || !own.normalises), "--moe-router-pre-softmax");
    lacks_if(!is_softmax && !is_top_1 && !own.normalises, "top-k without normalising");
    line.add_if(own.scale > 0 && own.scale != 1, "--moe-router-topk-scaling-factor", own.scale);
    line.add_if(own.groups > 0, "--moe-router-num-groups", own.groups);
    line.add_if(own.groups > 0, "--moe-router-group-topk", own.top_groups);

    const bool has_bias = own.balancing_bias && !is_softmax;
    line.add_if(has_bias, "--moe-router-enable-expert-bias");
    lacks_if(own.balancing_bias && is_softmax, "expert bias beside a softmax");
    if (has_bias && own.aux_loss == 0) {
      line.add("--moe-router-load-balancing-type", "none");
      return;
    }
    line.add("--moe-router-load-balancing-type",
             own.aux_loss_per_sequence ? "seq_aux_loss" : "aux_loss");
    add_aux_loss("--moe-aux-loss-coeff", notes);
  }

  void add_aux_loss(std::string_view flag, std::vector<std::string>& notes) {
    const double own = model.constants.router.aux_loss;
    line.add(flag, own > 0 ? own : kUsualAuxLoss);
    if (own > 0) return;
    notes.push_back(fmt::format(
        "Nothing states how this model's experts are balanced, so a loss of {} does it.",
        kUsualAuxLoss));
  }
};

}  // namespace

void add_megatron_constants(CommandLine& line, const Transformer& model,
                            std::vector<std::string>& notes) {
  const ModelConstants& own = model.constants;
  ConstantFlags flags{line, model};
  line.start_line();
  flags.add_activation();
  line.add_if(own.norm_epsilon > 0, "--norm-epsilon", own.norm_epsilon);
  if (model.input.positions == Positions::rotary) flags.add_rotary();
  for (const std::string& quirk : own.quirks) {
    const auto* found = std::ranges::find(kQuirkFlags, std::string_view(quirk),
                                          [](const auto& row) { return row.first; });
    if (found != std::end(kQuirkFlags)) line.add(found->second);
    flags.lacks_if(found == std::end(kQuirkFlags), quirk);
  }
  if (model.has_experts()) flags.add_router(notes);
  add_constant_notes(model, flags.lacked, notes);
}

void add_megatron_deepspeed_constants(CommandLine& line, const Transformer& model,
                                      std::vector<std::string>& notes) {
  const ModelConstants& own = model.constants;
  ConstantFlags flags{line, model, own.quirks};
  line.start_line();
  flags.add_usual_activation();
  flags.lacks_if(own.activation_limit > 0, "clamp on the activation");
  line.add_if(own.norm_epsilon > 0, "--layernorm-epsilon", own.norm_epsilon);
  if (model.input.positions == Positions::rotary) {
    line.add("--use-rotary-position-embeddings");
    line.add_if(own.rotary_base > 0, "--rotary-position-embeddings-theta",
                std::llround(own.rotary_base));
    flags.lacks_if(!own.scaling.type.empty(), own.scaling.type + " rotary scaling");
    flags.lacks_if(own.no_rotary_interval > 0, "layers without rotary positions");
  }
  if (model.has_experts()) {
    const Router& router = own.router;
    flags.add_aux_loss("--moe-loss-coeff", notes);
    flags.lacks_if(!is_among(router.score, "", "softmax"), router.score + " router");
    flags.lacks_if(!router.normalises && model.moe().top_k > 1, "top-k without normalising");
    flags.lacks_if(router.balancing_bias, "expert bias");
    flags.lacks_if(router.groups > 0, "groups of experts");
    flags.lacks_if(router.scale > 0 && router.scale != 1, "scale on the router");
  }
  add_constant_notes(model, flags.lacked, notes);
}

}  // namespace flopcast
