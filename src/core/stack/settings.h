// The settings of another program, from flags or from nested files, under one spelling: lower
// case, with underscores, and dots between the levels.
#pragma once

#include <map>
#include <span>
#include <string>

#include "core/io/value.h"

namespace flopcast {

struct StatedSetting {
  Value value;           ///< A number, a truth or null where its text spells one.
  std::string spelling;  ///< As the file has it, a flag with its dashes.
  std::string file;
};

class StatedSettings {
 public:
  using Map = std::map<std::string, StatedSetting, std::less<>>;

  /// A later setting replaces an earlier one.
  void set(std::string_view spelling, const Value& value, const std::string& file);
  void erase(std::string_view spelling);
  void add_tree(const Value& tree, const std::string& file, const std::string& path = "");
  /// Takes `--flag`, `--flag VALUE...`, `--flag=VALUE` and `key=VALUE`. Returns the other words.
  std::vector<std::string> add_words(std::span<const std::string> words, const std::string& file,
                                     const std::string& path = "");
  /// Each `name=literal` or `name: literal`, as Python code and printed configs have them.
  void add_assignments(std::string_view text, const std::string& file);
  /// The first line that has a phrase such as "batch size {batch}," gives its settings.
  void add_phrase(std::string_view text, std::string_view phrase, const std::string& file);
  /// The lines of "name ..... value" in a log.
  void add_arguments(std::string_view text, const std::string& file);

  /// Resolves `${other.key}` and `${VARIABLE:default}`, as OmegaConf and Primus write them.
  void interpolate(const std::map<std::string, std::string>& variables);

  /// Null if there is none. With `by_last_name`, the levels above it may be left out.
  const StatedSetting* find(std::string_view key, bool by_last_name = false) const;
  const Map& all() const { return all_; }

 private:
  Map all_;
};

std::string setting_key(std::string_view spelling);

}  // namespace flopcast
