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

}  // namespace flopcast
