// A config.json seen through its family's file under data/families, which turns the family's own
// keys into the traits that all families share. docs/families.md describes those files.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/traits.h"

namespace flopcast {

/// Folders of data/families, beside the language models.
inline constexpr const char* kMultimodal = "multimodal/";
inline constexpr const char* kTowers = "towers/";

/// The values of model_type that are known.
std::vector<std::string> family_names(const std::string& folder = "");

/// With all that it extends; null if there is none. The folder FLOPCAST_FAMILIES is searched first.
Value load_family(const std::string& name);

/// A config.json without the texts that no family reads, which may be a path or a token.
Value read_part_of_config(const Value& config);

inline constexpr std::string_view kByShapeOrTrace =
    "describe the model by its shape (docs/models.md), or trace it in Python with flopcast.trace "
    "(docs/tracing.md)";

class FamilyConfig {
 public:
  /// The keys are those at `path` in the whole config, to which it keeps a reference.
  FamilyConfig(Value family, std::string model_type, const Fields& whole, Value keys,
               const std::string& path = "");
  FamilyConfig(const FamilyConfig&) = delete;
  FamilyConfig& operator=(const FamilyConfig&) = delete;

  const std::string& model_type() const { return model_type_; }
  const Value& section(std::string_view name) const { return family_[name]; }

  /// Refuses keys that the family does not support, and warns of those that it ignores.
  void check(Warnings& warnings) const;

  /// Formulas may then ask for the other's traits, as NAME.TRAIT.
  void link(const std::string& name, const FamilyConfig& other) { linked_[name] = &other; }

  /// Of the whole model.
  Traits traits() const { return traits_at({}); }
  /// Of one layer. Refuses a kind of layer that the family lacks.
  Traits traits(Count layer) const { return traits_at(place_of(layer)); }
  /// Of one in the decoder of an encoder-decoder, whose kind is `decoder`.
  Traits decoder_traits(Count layer) const { return traits_at({layer, "decoder"}); }
  std::vector<Part> parts(std::string_view section, std::optional<Count> layer = {}) const;
  /// The names of those whose formulas hold.
  std::vector<std::string> quirks() const;

 private:
  struct Place {
    Count layer = 0;
    std::string kind;
  };

  Place place_of(Count layer) const;
  Traits traits_at(const Place& place) const;
  Term trait(std::string_view name, const Place& place) const;
  Term compute(const Value& formula, const Place& place) const;
  Term look_up(const std::string& name, const Place& place) const;
  const Value& own_keys(Count layer) const;

  void warn_of_ignored_keys(Warnings& warnings) const;
  void warn(Warnings& warnings, Concern code, const std::string& key, std::string_view words) const;
  bool is_a_size(const std::string& key) const;

  Value family_;
  std::string model_type_;
  const Fields& whole_;
  Value keys_;
  std::string prefix_;  ///< What leads to the keys, for messages.
  std::map<std::string, const FamilyConfig*> linked_;
  // Most formulas have one value for all layers, and are computed once.
  mutable std::map<const Value*, Term> constants_;
  mutable Count looks_at_place_ = 0;
  mutable int depth_ = 0;
};

}  // namespace flopcast
