// A ds_config.json, checked against the keys that DeepSpeed knows in data/deepspeed/keys.json.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/io/fields.h"

namespace flopcast {

struct DsFile {
  Value written;                      ///< As the file has it, secrets and all: only for `--out`.
  Value shown;                        ///< The part that flopcast reads.
  std::vector<std::string> left_out;  ///< The paths of the rest.
  Fields keys;                        ///< Without those that are "auto".
  std::vector<std::string> autos;     ///< Their paths, as "fp16.enabled".

  bool is_auto(std::string_view path) const;
  /// What a record keeps of it.
  Value recorded() const;
};

/// Refuses the keys and values that DeepSpeed refuses. Warns of keys that it ignores, and of
/// settings that change the cost and are not priced.
DsFile read_ds_file(const std::string& path, Warnings& warnings);
DsFile ds_file_of(const Value& written, const std::string& origin, Warnings& warnings);

/// The paths of those keys of a config that DeepSpeed 0.20 no longer has.
std::vector<std::string> removed_keys(const Value& config);

/// DeepSpeed's default for the key at a path; null if it is not known.
const Value& default_at(std::string_view path);

}  // namespace flopcast
