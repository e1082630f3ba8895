// The largest model that is read. Within these sizes no block's count overflows a Count, and
// check_size bounds their sum.
#pragma once

#include "core/io/fields.h"
#include "core/model/transformer.h"

namespace flopcast {

inline constexpr Range kLayers{1, 2048};
inline constexpr Range kHeads{1, 4096};
inline constexpr Range kWidth{1, 1 << 20};
inline constexpr Range kWidthOrNone{0, kWidth.most};
inline constexpr Range kVocabulary{1, 1 << 24};
inline constexpr Range kLength{1, 1 << 27};
inline constexpr Range kLengthOrNone{0, kLength.most};
inline constexpr Range kStreams{1, 16};
inline constexpr Range kExpertsOrNone{0, 1 << 16};

/// Refuses a model of more than 10^15 parameters.
void check_size(const Transformer& model, const std::string& origin);

}  // namespace flopcast
