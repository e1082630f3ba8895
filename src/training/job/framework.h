// A training framework in the release of one year: how it works, and what it can launch.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "training/cost/implementation.h"
#include "training/job/layout_keys.h"

namespace flopcast {

struct Adapter;

/// What only some frameworks can do, beside the keys whose rows say `lacking`. docs/frameworks.md
/// says what each means.
enum class Feature {
  plain_attention,
  no_sync,
  narrow_gradients,
  narrow_reduction,
  narrow_optimizer,
  shared_kv_heads,
  free_expert_tp,
  zero_engine,
  fine_tuning,
  other_optimizers,
  muon,
  cpu_offload,
  dispatchers,
  narrow_weights,
  dpo,
  deepep_v2
};
constexpr auto names(Feature) {
  return spelt("plain_attention", "no_sync", "narrow_gradients", "narrow_reduction",
               "narrow_optimizer", "shared_kv_heads", "free_expert_tp", "zero_engine",
               "fine_tuning", "other_optimizers", "muon", "cpu_offload", "dispatchers",
               "narrow_weights", "dpo", "deepep_v2");
}

struct LackedKey {
  Key key;
  bool (*is_used)(const Layout& layout);
};

/// The choices that the framework's current release accepts.
struct Launches {
  const Adapter* adapter = nullptr;  ///< Writes its command, and has rules of its own.
  std::vector<Count> zero_stages;
  std::vector<Count> pipeline_zero_stages;    ///< Those that go with a pipeline.
  std::vector<Count> hybrid_zero_stages;      ///< Those that can shard over part of the replicas.
  std::vector<Count> overlapped_zero_stages;  ///< Those that have grad_overlap 1.
  std::vector<Count> serial_zero_stages;      ///< Those that have grad_overlap 0.
  std::vector<SelectiveKind> selective_kinds;
  std::vector<Schedule> schedules;
  std::vector<ContextExchange> cp_comms;  ///< Empty without context parallelism.
  std::vector<DataType> precisions;
  std::vector<Fp8Recipe> fp8_recipes;    ///< Beside per_tensor.
  std::vector<Count> sequence_parallel;  ///< With tensor parallelism: 0, 1 or either.
  bool interleaves = false;
  bool hybrid_needs_code = false;  ///< Of the user's, so a search does not choose it.
  bool expert_parallel = false;
  PerName<Feature, bool> features;
  std::vector<LackedKey> lacked;  ///< Those that it does not list among its features.
  std::string release;            ///< The one that its commands are written for.
  /// With what the release has too, but the adapter does not write; null if that is nothing.
  std::shared_ptr<const Launches> whole_release;

  bool lacks(Key key) const { return std::ranges::count(lacked, key, &LackedKey::key) > 0; }
};

struct Framework {
  std::string key;  ///< The catalogue name or the path that it was read from.
  Count year = 0;
  std::string model_code;  ///< Whose, where the framework is an engine under several; else empty.
  Implementation software;
  Launches launches;
  LayoutPins defaults;
  std::vector<DataType> narrow_gradients;  ///< The 16-bit types that it sums gradients in.
  bool dropout = false;                    ///< Its GPT block has dropout.

  bool overlaps_gradients(Count zero_stage) const {
    return defaults.grad_overlap.value_or(zero_stage == 3);
  }
};

std::vector<std::string> catalogue_frameworks();

/// Whether a job that names no framework is for Hugging Face's Trainer: it has adapters or one GPU,
/// and pins nothing that the Trainer lacks.
bool suits_trainer(const LayoutPins& pins, bool is_on_one_gpu);

/// The one that the keys `framework`, `year` and `model_code` name; by default today's Megatron-LM.
Framework load_framework(const Fields& settings);
/// With the pins' `framework` and `model_code` in place of the settings'.
Framework load_framework(const Fields& settings, const LayoutPins& pins);

}  // namespace flopcast
