#pragma once

#include <string>
#include <string_view>

#include "io/value.h"

namespace flopcast {

/// Takes comments, trailing commas and Python's Infinity too. `origin` names the text in errors.
Value parse_json(std::string_view text, std::string_view origin);
Value read_json(const std::string& path);

/// Indented, with a final newline.
std::string to_json(const Value& value);

}  // namespace flopcast
