#pragma once

#include <string>
#include <string_view>

#include "base/units.h"

namespace flopcast {

/// A text file as UTF-8 without a byte-order mark. One larger than `limit` is refused.
std::string read_text(const std::string& path, Bytes limit);

/// Writes the whole file or leaves the old one as it was.
void write_text(const std::string& path, std::string_view text);

/// Refuses now a path that write_text() would refuse after a long computation.
void check_writable(const std::string& path);

/// The line, counted from 1, that holds the byte at `offset`.
std::size_t line_of(std::string_view text, std::size_t offset);

}  // namespace flopcast
