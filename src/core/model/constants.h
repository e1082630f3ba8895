// What bears on no cost, but makes a launch command train this model and not another of its shape.
// A number that is 0 and a text that is empty are not stated.
#pragma once

#include <string>
#include <vector>

#include "core/base/numbers.h"

namespace flopcast {

class FamilyConfig;

/// As a config's rope_scaling.
struct RotaryScaling {
  std::string type;  ///< Empty without scaling.
  double factor = 1;
  Count original_length = 0;
  double low_freq_factor = 1;  ///< Of llama3.
  double high_freq_factor = 4;
  double beta_fast = 32;  ///< Of yarn, as are the rest.
  double beta_slow = 1;
  double mscale = 0;
  double mscale_all_dim = 0;
  bool truncates = true;
};

struct Router {
  std::string score;
  bool normalises = true;       ///< The weights of a token's experts sum to 1, before the scale.
  bool balancing_bias = false;  ///< On each expert's score. Its load moves it, and no gradient.
  double scale = 0;
  Count groups = 0;  ///< A token's experts lie in `top_groups` of them; 0 without such a limit.
  Count top_groups = 0;
  double aux_loss = 0;  ///< The coefficient of the balancing loss.
  bool aux_loss_per_sequence = false;
};

struct ModelConstants {
  std::string activation;  ///< As transformers names it.
  double activation_limit = 0;
  double norm_epsilon = 0;
  double rotary_base = 0;
  Count no_rotary_interval = 0;  ///< One layer in so many is not rotated.
  RotaryScaling scaling;
  Router router;
  std::vector<std::string> quirks;  ///< What else the family computes its own way, in words.
};

/// Refuses no value, since no price depends on one: what has another form counts as not stated.
ModelConstants read_constants(const FamilyConfig& config);

}  // namespace flopcast
