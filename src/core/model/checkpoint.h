// What serving needs of a model's files beyond its shape.
#pragma once

#include <string>

#include "core/base/warnings.h"
#include "core/io/value.h"
#include "core/model/catalogue.h"
#include "core/model/quantization.h"
#include "core/model/transformer.h"

namespace flopcast {

/// What an engine finds in a model's files, whether or not it is priced.
struct CheckpointContents {
  std::string model_type;   ///< Of the whole model, where the shape has that of its text.
  Count stated_length = 0;  ///< The context before rope scaling.
  bool has_mtp_head = false;
  bool has_tower = false;
};

struct ModelCheckpoint {
  Transformer shape;  ///< Its context_length includes what rope scaling adds.
  Value config;       ///< Its quantization_config; null if it has none.
  std::string origin;
  CheckpointContents contents;
};

ModelCheckpoint read_checkpoint(const ModelFile& file, Warnings& warnings);

/// Refuses a method that is not known.
Quantisation read_quantisation(const ModelCheckpoint& checkpoint);

}  // namespace flopcast
