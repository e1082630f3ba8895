// A shell command, built flag by flag and wrapped for reading.
#pragma once

#include <fmt/core.h>
#include <string>
#include <string_view>
#include <vector>

namespace flopcast {

/// As one word of a POSIX shell's command.
std::string shell_quoted(std::string_view text);

class CommandLine {
 public:
  /// A flag with its values, which are quoted as they need.
  template <class... Values>
  void add(std::string_view flag, const Values&... values) {
    std::string words(flag);
    ((words += ' ' + shell_quoted(fmt::format("{}", values))), ...);
    add_unquoted(words);
  }

  template <class... Values>
  void add_if(bool wanted, std::string_view flag, const Values&... values) {
    if (wanted) add(flag, values...);
  }

  /// Words that stay on one line, and in which the shell expands variables.
  void add_unquoted(std::string_view words);

  /// What follows is on another topic, and starts a line.
  void start_line() { starts_line_ = true; }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::size_t column_ = 0;
  bool starts_line_ = false;
};

struct LaunchFile {
  std::string name;
  std::string text;
};

/// The command, and any files, that start a job.
struct Launch {
  std::string command;  ///< For a shell; empty if none is known for the framework or the model.
  std::vector<LaunchFile> files;
  std::vector<std::string> notes;  ///< What the user must add or know.
  std::string release;             ///< Of the software that the command is written for.
};

}  // namespace flopcast
