#pragma once

#include <string>
#include <string_view>

#include "core/io/value.h"

namespace flopcast {

Value parse_toml(std::string_view text, const std::string& path);
Value read_toml(const std::string& path);

}  // namespace flopcast
