// Finds the model that a user names.
#pragma once

#include <string>
#include <vector>

#include "core/io/fields.h"
#include "core/model/transformer.h"

namespace flopcast {

/// From a catalogue name, a Hugging Face config.json, a folder that holds one, an id on the hub, or
/// a JSON or YAML file that gives a shape. What is assumed or left out is added to `warnings`.
Transformer load_model(const std::string& name_or_path, Warnings& warnings);
Transformer load_model_or_trace(const std::string& name_or_path, Warnings& warnings);

struct ModelFile {
  std::string name;
  Fields keys;  ///< Their origin is the file's path, or the catalogue's name.
  bool is_catalogued = false;
  std::string hub_id;  ///< If it was named by one.
};

/// The keys that load_model() reads.
ModelFile find_model(const std::string& name_or_path);
/// Of a name in catalogue_models(), whatever the working folder holds.
ModelFile catalogue_model(const std::string& name);

/// From the keys of a config.json or of a shape. Messages name the keys' origin.
Transformer read_model(const Fields& keys, std::string name, Warnings& warnings);

std::vector<std::string> catalogue_models();

/// Of "org/name", of "/models/name/", or of Hugging Face's cache, "models--org--name/snapshots/1a".
std::string_view model_in_path(std::string_view path);
/// Without the words that leave the shape as it is, such as "instruct".
std::string bare_model_name(std::string_view name);
bool sounds_quantised(std::string_view name);
// Each is empty if there is no such entry.
std::string catalogue_model_like(std::string_view name);
std::string catalogue_model_of_id(std::string_view id);

/// The request's `model`, which is a name or else the keys of a shape.
Transformer requested_model(const Fields& request, Warnings& warnings);

}  // namespace flopcast
