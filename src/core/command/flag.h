// A command's flags. Each is declared once, and that serves the parser, --help, completion and
// Python's signatures.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/io/fields.h"

namespace flopcast {

/// `--micro-batch N` becomes the request's key `micro_batch`.
struct Flag {
  enum class Type {
    toggle,   ///< Takes no value.
    boolean,  ///< 0 or 1.
    integer,
    number,
    text,
    list,   ///< With commas between its items.
    pairs,  ///< A list whose items may be NAME=VALUE.
    span,   ///< A number, or LEAST:MOST.
    file,
    output,    ///< A file or a folder that is written, so must be none that is read.
    patterns,  ///< A file, or in Python an array.
    model,
    machine,
    settings,  ///< KEY=VALUE, which go as typed into the request's map of the flag's name.
    keys,      ///< KEY=VALUE, which join the request's own keys.
  };

  Type type = Type::text;
  std::string name;
  std::string placeholder;  ///< What --help calls the value.
  std::string help;
  std::optional<Range> range;  ///< Checked before the command runs; else by whatever reads it.
  Value fallback;              ///< Put into a request that lacks the key.
  bool repeats = false;        ///< The key then holds a list, for texts_of().

  std::string key() const;
  /// The help, with the default.
  std::string description() const;
};

constexpr auto names(Flag::Type) {
  return spelt("toggle", "boolean", "integer", "number", "text", "list", "pairs", "span", "file",
               "output", "patterns", "model", "machine", "settings", "keys");
}

/// --help shows groups in order, so the common flags belong in the first.
struct FlagGroup {
  std::string heading;
  std::vector<Flag> flags;
};

/// With underscores for hyphens, and the other way round.
std::string key_of_flag(std::string_view name);
std::string flag_of_key(std::string_view key);

namespace flag {

using enum Flag::Type;

Flag on(const char* name, const char* help);
Flag count(const char* name, const char* help, std::optional<Range> range = {},
           Value fallback = {});
Flag real(const char* name, const char* placeholder, const char* help,
          std::optional<Range> range = {}, Value fallback = {});
Flag choice(const char* name, std::span<const std::string_view> choices, const char* help,
            Value fallback = {});
Flag counts(const char* name, const char* help, Range range, const char* fallback);
Flag repeated(Flag once);

// Those that several tools take.
Flag any_model();
Flag any_gpu(const char* help = "A name from `flopcast machine list`, or a machine file");
Flag images(const char* help);
Flag image_size();
Flag decimal_mark();
Flag set_in_file();

}  // namespace flag
}  // namespace flopcast
