// A user's ds_config.json. docs/deepspeed.md says what each key becomes.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/warnings.h"
#include "core/io/ds_file.h"
#include "core/model/moq.h"
#include "training/cost/layout.h"
#include "training/frameworks/deepspeed/curriculum.h"
#include "training/job/layout_keys.h"

namespace flopcast {

struct DsConfig : DsFile {
  std::optional<Curriculum> curriculum;
  Moq moq;
};

inline DsConfig ds_config_of(const DsFile& file, Warnings& warnings) {
  return {file, read_curriculum(file.keys, warnings), read_moq(file.keys, warnings)};
}

inline DsConfig read_ds_config(const std::string& path, Warnings& warnings) {
  return ds_config_of(read_ds_file(path, warnings), warnings);
}

/// The sizes in `zero_optimization` but reduce_bucket_size, each perhaps under a longer name too.
struct BucketKey {
  Key key;
  const char* name;
  const char* prefix = "";
};
inline constexpr BucketKey kBucketKeys[] = {
    {Key::gather_bucket, "allgather_bucket_size"},
    {Key::sub_group, "sub_group_size"},
    {Key::prefetch_bucket, "prefetch_bucket_size", "stage3_"},
    {Key::live_parameters, "max_live_parameters", "stage3_"},
    {Key::reuse_distance, "max_reuse_distance", "stage3_"},
    {Key::persistence_threshold, "param_persistence_threshold", "stage3_"}};

/// A user's pins, on their way to take in a config's.
struct ConfiguredPins {
  LayoutPins pins;
  Fields places;  ///< Holds each key as it was typed or stated, for errors that name its place.
  Warnings warnings;
  std::string refusal;  ///< The first reason why the pins and the config do not go together.

  void refuse(const Fields& place, std::string_view key, std::string_view problem) {
    if (refusal.empty()) refusal = place.message(key, problem);
  }
  /// Unless the key is pinned already.
  void add(Key key, const Value& value, const std::string& origin) {
    const Fields stated(Value::Map{{row_of(key).name, value}}, origin);
    if (!pins.keys().has(key)) pins.read(stated, key);
    places.fall_back_on(stated);
  }
};

/// Adds the keys that the config decides, but for the batch. A pin stands, with a warning.
void add_settings(const DsConfig& config, Count hidden, ConfiguredPins& job);

/// What a search is to choose, of the things that decide the number of replicas.
enum class Open { nothing, degrees, gpus };

/// Then adds the batch sizes, as DeepSpeed works them out for the pinned GPUs and degrees. Where
/// those are open, returns the micro-batches that a step must keep; else 0.
Count add_batch(const DsConfig& config, Open open, ConfiguredPins& job);

// The optimizers that a ds_config can name.
struct OptimizerType {
  std::string_view name;
  Optimizer priced_as;
  bool is_exact;    ///< Else it only keeps about as much state.
  bool takes_zero;  ///< Without zero_allow_untested_optimizer.
};

/// DeepSpeed's own, and those of torch.optim.
std::span<const OptimizerType> optimizer_types();

/// In any letter case; nullptr if there is none.
const OptimizerType* find_optimizer_type(std::string_view name);

}  // namespace flopcast
