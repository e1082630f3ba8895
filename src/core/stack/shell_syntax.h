// The structure of a bash script. Words stay as they are written, quotes and all.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace flopcast::shell {

struct Node {
  enum Kind {
    command,   ///< `words`
    sequence,  ///< `children`, each with its `joiner` to the one before
    subshell,  ///< `children`: the body
    branches,  ///< `children`: a condition and a body in turn, and perhaps a last body
    choice,    ///< `words`: what is matched. Each child is a body, with its patterns as `words`
    loop,      ///< `words`: the variable and its values, if any. `children`: the body
    function,  ///< `words`: its name. `children`: the body
  };
  Kind kind = sequence;
  std::size_t line = 0;
  std::vector<std::string> words;
  std::vector<Node> children;
  std::string joiner;
  std::string output;   ///< The file that a command writes.
  std::string heredoc;  ///< Its input, quoted as a word.
};

/// Takes whatever it can of a script that bash would refuse.
Node parse(std::string_view text, std::string_view origin);

/// The place after the quote, `$(...)` or `${...}` that starts at `first`; else after that
/// character.
std::size_t end_of_piece(std::string_view text, std::size_t first);

}  // namespace flopcast::shell
