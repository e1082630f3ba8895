// Expands a script's words as bash would, without running anything. What only running would tell
// stays in the text as an Unknown.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace flopcast::shell {

using Words = std::vector<std::string>;

struct Unknown {
  std::string name;   ///< That `--var` takes.
  std::string cause;  ///< Such as "$(nproc)"; empty for a variable that is not set.

  /// The first in the text.
  static std::optional<Unknown> in(std::string_view text);
  /// To stand in a text.
  std::string marked() const;
  /// Such as "$GPUS, which comes from $(nproc)".
  std::string described() const;
};

/// The text with each unset variable taken as empty. Their names are added to `names`.
std::string without_unset(std::string text, std::set<std::string>& names);

class Variables {
 public:
  /// The script's own assignments do not change those that are `given`.
  explicit Variables(const std::map<std::string, std::string>& given) : given_(&given) {}

  void set(const std::string& name, Words items);
  /// Takes NAME=word, NAME+=word and NAME=(words). Returns whether the word is one of those.
  bool assign(std::string_view word);
  /// Null if it is not set.
  std::optional<Words> find(const std::string& name) const;
  void restore(const std::string& name, const Variables& earlier);
  /// Where the two differ, the value is unknown from there on.
  void merge(const Variables& other, const std::string& cause);

  /// The fields that a word becomes.
  Words expand(std::string_view word);
  std::string expand_whole(std::string_view word);
  std::string arithmetic(std::string_view expression);

 private:
  class Expansion;

  const std::map<std::string, std::string>* given_;
  std::map<std::string, Words> values_;
  int depth_ = 0;
};

}  // namespace flopcast::shell
