// A model described by a Hugging Face config.json.
#pragma once

#include <string>
#include <vector>

#include "io/fields.h"
#include "workload/transformer.h"

namespace flopcast {

/// Reads the keys as transformers does, by the rules of the family under data/families.
Transformer read_config(const Fields& keys, std::string name, std::vector<std::string>& warnings);

}  // namespace flopcast
