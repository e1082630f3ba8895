// flopcast's commands, as functions.
//
//   const flopcast::Result result =
//       flopcast::plan({{"model", "llama-3-70b"}, {"gpu", "h100-sxm-80gb"}, {"gpus", "512"}});
//   const double seconds = result.number("plans/0/step_time_s");
//
// Each throws InputError on bad input. All may be called from several threads at once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "flopcast/error.h"

namespace flopcast {

/// A command's flags, with underscores for hyphens, and any key of a layout. The argument without
/// a flag is "model" or "file".
using Options = std::map<std::string, std::string>;

struct Answer;

class FLOPCAST_API Result {
 public:
  explicit Result(std::shared_ptr<const Answer> answer);

  /// What the command prints with --json, and without.
  [[nodiscard]] std::string json() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::string html() const;

  /// The number at a path of keys and positions in json(); true is 1. Throws std::out_of_range if
  /// there is none.
  [[nodiscard]] double number(std::string_view path) const;

  [[nodiscard]] const std::vector<std::string>& warnings() const;

 private:
  std::shared_ptr<const Answer> answer_;
};

FLOPCAST_API Result plan(const Options& options);
FLOPCAST_API Result predict(const Options& options);
FLOPCAST_API Result inspect(const Options& options);
FLOPCAST_API Result validate(const Options& options);
FLOPCAST_API Result calibrate(const Options& options);

}  // namespace flopcast
