#include "core/model/constants.h"

#include "core/model/family.h"

namespace flopcast {

ModelConstants read_constants(const FamilyConfig& config) {
  constexpr double kLargestConstant = 1e15;
  const Traits traits = config.traits();
  const auto number = [&](const Value& value, double usual = 0) {
    const bool is_number = value.is<Count>() || value.is<double>();
    return is_number && value.number() > 0 && value.number() < kLargestConstant ? value.number()
                                                                                : usual;
  };
  const auto text = [](const Value& value) { return value.is<std::string>() ? value.text() : ""; };
  const auto of = [&](std::string_view trait) { return traits.get(trait).value; };

  ModelConstants constants{
      .activation = text(of("activation")),
      .activation_limit = number(of("activation_limit")),
      .norm_epsilon = number(of("norm_epsilon")),
      .rotary_base = number(of("rotary_base")),
      .no_rotary_interval = static_cast<Count>(number(of("no_rotary_interval"))),
      .quirks = config.quirks()};

  const Value keys = of("rotary_scaling");
  const std::string type = text(keys[keys["rope_type"].is_null() ? "type" : "rope_type"]);
  // mrope turns the positions of text as the default does.
  if (!type.empty() && type != "default" && type != "mrope") {
    RotaryScaling& scaling = constants.scaling;
    scaling.type = type;
    scaling.factor = number(keys["factor"], scaling.factor);
    scaling.original_length = static_cast<Count>(number(keys["original_max_position_embeddings"]));
    scaling.low_freq_factor = number(keys["low_freq_factor"], scaling.low_freq_factor);
    scaling.high_freq_factor = number(keys["high_freq_factor"], scaling.high_freq_factor);
    scaling.beta_fast = number(keys["beta_fast"], scaling.beta_fast);
    scaling.beta_slow = number(keys["beta_slow"], scaling.beta_slow);
    scaling.mscale = number(keys["mscale"]);
    scaling.mscale_all_dim = number(keys["mscale_all_dim"]);
    scaling.truncates = !keys["truncate"].is<bool>() || keys["truncate"].truth();
  }

  Router& router = constants.router;
  router.score = text(of("router_score"));
  router.normalises = traits.flag("normalised_top_k");
  router.balancing_bias = traits.flag("balancing_bias");
  router.scale = number(of("router_scale"));
  router.aux_loss = number(of("aux_loss"));
  router.aux_loss_per_sequence = traits.flag("aux_loss_per_sequence");
  const auto groups = static_cast<Count>(number(of("router_groups")));
  const auto top_groups = static_cast<Count>(number(of("router_top_groups")));
  if (top_groups > 0 && top_groups < groups) {
    router.groups = groups;
    router.top_groups = top_groups;
  }
  return constants;
}

}  // namespace flopcast
