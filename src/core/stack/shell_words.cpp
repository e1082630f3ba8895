#include "core/stack/shell_words.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>
#include <cctype>

#include <utility>
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/io/scan.h"
#include "core/model/formula.h"
#include "core/stack/shell_syntax.h"

namespace flopcast::shell {
namespace {

// An Unknown is its name and its cause between these control characters.
constexpr char kOpen = '\x01';
constexpr char kBetween = '\x02';
constexpr char kClose = '\x03';
constexpr std::size_t kLongestValue = 1 << 16;
constexpr int kDeepestExpansion = 32;

std::size_t name_size(std::string_view text) {
  const auto in_name = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return std::ranges::find_if_not(text, in_name) - text.begin();
}

std::string joined(const Words& words) { return fmt::to_string(fmt::join(words, " ")); }

// Without the shortest or the longest match of a glob, at its start or at its end.
std::string trimmed_by(const std::string& text, const std::string& glob, bool at_start,
                       bool longest) {
  if (text.size() > 1024) return text;
  for (std::size_t step = 0; step <= text.size(); ++step) {
    const std::size_t size = longest ? text.size() - step : step;
    const std::size_t cut = at_start ? size : text.size() - size;
    const std::string head = text.substr(0, cut);
    const std::string tail = text.substr(cut);
    if (fnmatch(glob.c_str(), (at_start ? head : tail).c_str(), 0) == 0)
      return at_start ? tail : head;
  }
  return text;
}

}  // namespace

std::optional<Unknown> Unknown::in(std::string_view text) {
  const std::size_t open = text.find(kOpen);
  if (open == text.npos) return {};
  const std::string_view inner = before(text.substr(open + 1), {&kClose, 1});
  return Unknown{std::string(before(inner, {&kBetween, 1})),
                 std::string(after(inner, {&kBetween, 1}))};
}

std::string Unknown::marked() const { return kOpen + name + kBetween + cause + kClose; }

std::string Unknown::described() const {
  if (cause.empty()) return fmt::format("${}, which is not set", name);
  if (cause == fmt::format("$({})", name)) return cause + ", which is not run";
  return fmt::format("${}, which depends on {}", name, cause);
}

std::string without_unset(std::string text, std::set<std::string>& names) {
  for (std::size_t open = 0; (open = text.find(kOpen, open)) != text.npos;) {
    const Unknown unknown = Unknown::in(text.substr(open, 256)).value_or(Unknown());
    if (unknown.cause.empty()) {
      names.insert(unknown.name);
      text.erase(open, unknown.marked().size());
    } else {
      ++open;
    }
  }
  return text;
}

// One word on its way to fields.
class Variables::Expansion {
 public:
  Expansion(Variables& variables, bool splits) : variables_(variables), splits_(splits) {}

  Words of(std::string_view word) {
    if (++variables_.depth_ <= kDeepestExpansion) read(word, false);
    --variables_.depth_;
    end_field();
    return std::move(fields_);
  }

 private:
  void add(std::string_view text) {
    size_ += text.size() + 1;
    if (size_ > 16 * kLongestValue) refuse("a word of the script is too long");
    has_field_ = true;
    field_ += text;
  }

  void end_field() {
    if (std::exchange(has_field_, false)) fields_.push_back(std::exchange(field_, ""));
  }

  void add_value(const Words& items, bool is_quoted) {
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (i > 0) end_field();
      if (is_quoted || !splits_) {
        add(items[i]);
        continue;
      }
      for (const char c : items[i]) is_among(c, ' ', '\t', '\n') ? end_field() : add({&c, 1});
    }
  }

  void read(std::string_view text, bool is_quoted) {
    for (std::size_t i = 0; i < text.size();) {
      const char c = text[i];
      std::size_t end = is_quoted && is_among(c, '\'', '"') ? i + 1 : end_of_piece(text, i);
      const std::string_view piece = text.substr(i, end - i);
      // Without its brackets or quotes.
      const auto inside = [&](std::size_t skip) {
        return piece.substr(std::min(skip, piece.size()),
                            std::max(piece.size(), skip + 1) - skip - 1);
      };
      if (c == '\\' && piece.size() == 2) {
        const bool escapes = !is_quoted || is_among(piece[1], '$', '`', '"', '\\');
        if (piece[1] != '\n') add(escapes ? piece.substr(1) : piece);
      } else if (c == '\'' && !is_quoted) {
        add(inside(1));
      } else if (c == '"' && !is_quoted) {
        if (!contains(piece, "@")) add("");
        read(inside(1), true);
      } else if (piece.starts_with("$((")) {
        add(variables_.arithmetic(inside(2)));
      } else if (piece.starts_with("$(") || c == '`') {
        add_value({output_of(inside(c == '`' ? 1 : 2))}, is_quoted);
      } else if (piece.starts_with("${")) {
        add_value(parameter(inside(2)), is_quoted);
      } else if (const std::size_t size = c == '$' ? short_name(text.substr(end)) : 0; size > 0) {
        add_value(parameter(text.substr(end, size)), is_quoted);
        end += size;
      } else {
        add(piece);
      }
      i = end;
    }
  }

  static std::size_t short_name(std::string_view text) {
    const bool is_one = text.find_first_of("0123456789@*#") == 0;
    return is_one ? 1 : name_size(text);
  }

  // Only what is plain arithmetic or text is known.
  std::string output_of(std::string_view command) {
    const std::vector<std::string_view> parts = words(command);
    std::string name(parts.empty() ? "" : parts[0].substr(parts[0].rfind('/') + 1));
    name.resize(std::min<std::size_t>(name_size(name), 32));
    const std::string_view rest = trimmed(after(command, name));
    if (name == "echo" && !contains(rest, "|")) return variables_.expand_whole(rest);
    if (name == "expr") return variables_.arithmetic(rest);
    const auto given = variables_.given_->find(name);
    if (given != variables_.given_->end()) return given->second;
    return Unknown{name, fmt::format("$({})", name)}.marked();
  }

  Words parameter(std::string_view text) {
    const bool counts = text.size() > 1 && text[0] == '#';
    text.remove_prefix(counts ? 1 : 0);
    const std::string name(text.substr(0, std::max(short_name(text), name_size(text))));
    text.remove_prefix(name.size());
    std::optional<Words> value = variables_.find(name);
    const bool is_whole = text.starts_with("[@]") || text.starts_with("[*]") || name == "@";
    if (value && !is_whole) {
      const auto place = as_number(
          Value(text.starts_with('[') ? variables_.arithmetic(before(text.substr(1), "]")) : "0"));
      const bool is_there = place >= 0 && place < 1.0 * value->size();
      value = is_there ? std::optional(Words{(*value)[static_cast<std::size_t>(place.value_or(0))]})
                       : std::nullopt;
    }
    if (text.starts_with('[')) text = after(text, "]");
    if (counts)
      return {std::to_string(!value ? 0 : (is_whole ? value->size() : joined(*value).size()))};
    return changed(name, std::move(value), text, is_whole);
  }

  Words changed(const std::string& name, std::optional<Words> value, std::string_view how,
                bool is_whole) {
    std::set<std::string> ignored;
    const bool is_missing =
        !value || (how.starts_with(':') && without_unset(joined(*value), ignored).empty());
    const std::string_view rule = how.substr(how.starts_with(':') ? 1 : 0);
    const auto operand = [&](std::size_t skip) {
      return variables_.expand_whole(rule.substr(skip));
    };
    if (rule.starts_with('+')) return {is_missing ? "" : operand(1)};
    if (is_missing && (rule.starts_with('-') || rule.starts_with('='))) {
      value = Words{operand(1)};
      if (rule[0] == '=') variables_.set(name, *value);
    }
    if (!value) return is_whole ? Words() : Words{Unknown{name}.marked()};
    const std::string text = joined(*value);
    if (how.empty() || rule.find_first_of("-=?") == 0 || Unknown::in(text)) return *value;
    if (is_among(how[0], '#', '%')) {
      const bool longest = how.size() > 1 && how[1] == how[0];
      return {trimmed_by(text, operand(longest ? 2 : 1), how[0] == '#', longest)};
    }
    return {how == ",," ? lowercase(text) : Unknown{name, "${...}"}.marked()};
  }

  Variables& variables_;
  bool splits_;
  Words fields_;
  std::string field_;
  bool has_field_ = false;  ///< Quotes make one even of nothing.
  std::size_t size_ = 0;
};

void Variables::set(const std::string& name, Words items) {
  if (joined(items).size() > kLongestValue) refuse("the script's {} is too long", in_quotes(name));
  // It is easier to give the variable than what a command would print.
  const std::optional<Unknown> unknown = items.size() == 1 ? Unknown::in(items[0]) : std::nullopt;
  if (unknown && unknown->cause.starts_with("$(") && items[0] == unknown->marked() &&
      !is_among(name[0], '1', '2', '3', '4', '5', '6', '7', '8', '9'))
    items[0] = Unknown{name, unknown->cause}.marked();
  values_[name] = std::move(items);
}

bool Variables::assign(std::string_view word) {
  const std::string name(word.substr(0, name_size(word)));
  word.remove_prefix(name.size());
  const bool appends = word.starts_with("+=");
  if (name.empty() || !(appends || word.starts_with('='))) return false;
  word.remove_prefix(appends ? 2 : 1);
  Words items = appends ? find(name).value_or(Words()) : Words();
  if (word.starts_with('(')) {
    // Each line of an array reads as a command would.
    for (const Node& line : parse(word.substr(1, word.size() - 2), "an array").children) {
      for (const std::string& item : line.words)
        std::ranges::copy(expand(item), std::back_inserter(items));
    }
  } else {
    items.resize(std::max<std::size_t>(items.size(), 1));
    items[0] += expand_whole(word);
  }
  set(name, std::move(items));
  return true;
}

std::optional<Words> Variables::find(const std::string& name) const {
  if (const auto given = given_->find(name); given != given_->end()) return Words{given->second};
  const auto own = values_.find(name);
  if (own != values_.end()) return own->second;
  if (name != "#") return {};
  int arguments = 0;
  while (find(std::to_string(arguments + 1))) ++arguments;
  return Words{std::to_string(arguments)};
}

void Variables::restore(const std::string& name, const Variables& earlier) {
  values_.erase(name);
  if (const auto found = earlier.values_.find(name); found != earlier.values_.end())
    values_.insert(*found);
}

void Variables::merge(const Variables& other, const std::string& cause) {
  for (const auto& entry : other.values_) values_.try_emplace(entry.first);
  for (auto& [name, items] : values_) {
    const Words theirs = other.find(name).value_or(Words());
    if (items == theirs) continue;
    const std::string mark = Unknown{name, cause}.marked();
    if (items.size() > 1 || theirs.size() > 1) {
      items.erase(std::ranges::mismatch(items, theirs).in1, items.end());
      items.push_back(mark);
      continue;
    }
    // The words that both start with are sure.
    const std::string a = joined(items) + ' ';
    const std::string b = joined(theirs) + ' ';
    const std::string common(a.begin(), std::ranges::mismatch(a, b).in1);
    items = {common.substr(0, common.rfind(' ') + 1) + mark};
  }
}

Words Variables::expand(std::string_view word) { return Expansion(*this, true).of(word); }

std::string Variables::expand_whole(std::string_view word) {
  return joined(Expansion(*this, false).of(word));
}

std::string Variables::arithmetic(std::string_view expression) {
  constexpr std::size_t kLongestExpression = 256;
  const std::string expanded = expand_whole(expression);
  std::optional<Unknown> unknown = Unknown::in(expanded);
  if (unknown) return unknown->marked();
  std::string formula;
  for (const char c : expanded.substr(0, kLongestExpression))
    formula += c == '/' ? " // " : (c == '\t' ? " " : std::string(1, c));
  try {
    const Term result = evaluate(formula, [&](const std::string& name) {
      const std::string text = joined(find(name).value_or(Words{Unknown{name}.marked()}));
      if (!unknown) unknown = Unknown::in(text);
      return Term{text};
    });
    const double number = result.value.is<bool>() ? int{result.truth()} : result.number(kAnyNumber);
    return fmt::format("{:.0f}", number);
  } catch (const InputError&) {
    if (!unknown && given_->contains("expr")) return given_->at("expr");
    return unknown.value_or(Unknown{"expr", "$(expr)"}).marked();
  }
}

}  // namespace flopcast::shell
