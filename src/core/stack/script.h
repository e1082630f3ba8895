// The commands that a script would start. It is never run, and no file is opened for it.
#pragma once

#include "core/stack/shell_words.h"

namespace flopcast::shell {

struct Command {
  Words words;
  std::size_t line = 0;
  Variables variables;  ///< As they stand then, with the command's own assignments.
};

struct Script {
  std::vector<Command> commands;
  std::map<std::string, std::string> files;  ///< Those that it writes from a here-document.
  std::set<std::string> taken_as_empty;      ///< Variables that are tested, but not set.
  bool sources = false;                      ///< Whether it reads one that is not at hand.
};

/// Where it cannot tell which way a branch goes, it takes both. The `variables` are left as the
/// script leaves them. It may source the `others`, which are texts by their files' last names.
Script follow(std::string_view text, const std::string& origin, Variables& variables,
              const std::map<std::string, std::string>& others);

/// The words of the comments that start so, such as "#SBATCH".
Words directives(std::string_view text, std::string_view start);

}  // namespace flopcast::shell
