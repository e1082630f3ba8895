#include "core/stack/script.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>

#include <memory>
#include <span>
#include <utility>
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/io/scan.h"
#include "core/stack/shell_syntax.h"

namespace flopcast::shell {
namespace {

constexpr int kMostSteps = 20'000;
constexpr int kDeepestCalls = 100;
constexpr std::size_t kMostCommands = 500;

/// Whether a command succeeds, if that is known.
using Truth = std::optional<bool>;

bool matches(const std::string& glob, const std::string& text) {
  return fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

Truth compare(const std::string& a, const std::string& how, const std::string& b) {
  if (is_among(how, "=", "==", "!=")) return matches(b, a) == (how != "!=");
  const std::optional<double> x = as_number(Value(a));
  const std::optional<double> y = as_number(Value(b));
  if (!how.starts_with('-') || how.size() != 3) return {};
  if (!x || !y) return false;
  if (how == "-eq" || how == "-ne") return (x == y) == (how == "-eq");
  if (how == "-lt" || how == "-ge") return (x < y) == (how == "-lt");
  return (x > y) == (how == "-gt");
}

// The words between a test's brackets. A test of a file is unknown.
Truth test(std::span<const std::string> words) {
  for (const bool is_either : {true, false}) {
    const auto joiner = std::ranges::find_if(words, [&](const std::string& word) {
      return is_either ? is_among(word, "||", "-o") : is_among(word, "&&", "-a");
    });
    if (joiner == words.end()) continue;
    const Truth a = test({words.begin(), joiner});
    const Truth b = test({joiner + 1, words.end()});
    if (a == is_either || b == is_either) return is_either;
    return a && b ? Truth(!is_either) : Truth();
  }
  if (std::ranges::any_of(words, [](const auto& word) { return Unknown::in(word).has_value(); }))
    return {};
  if (words.size() > 1 && words[0] == "!") {
    const Truth inner = test(words.subspan(1));
    return inner ? Truth(!*inner) : inner;
  }
  if (words.size() == 3) return compare(words[0], words[1], words[2]);
  if (words.size() == 2 && is_among(words[0], "-z", "-n"))
    return words[1].empty() == (words[0] == "-z");
  return words.size() == 1 ? Truth(!words[0].empty()) : Truth();
}

class Follower {
 public:
  Follower(const std::string& origin, Variables& variables,
           const std::map<std::string, std::string>& others)
      : origin_(origin), variables_(variables), others_(others) {}

  Script done() { return std::move(script_); }

  Truth run(const Node& node) {
    if (++steps_ > kMostSteps || ++depth_ > kDeepestCalls)
      refuse("{}: is too long or too deep to follow; give only the part that launches", origin_);
    Truth truth = true;
    switch (node.kind) {
      case Node::command:
        truth = command(node);
        break;
      case Node::sequence:
        truth = sequence(node);
        break;
      case Node::subshell: {
        const Variables outside = variables_;
        truth = run(node.children[0]);
        variables_ = outside;
        break;
      }
      case Node::branches:
        branches(node.children);
        break;
      case Node::choice:
        choice(node);
        break;
      case Node::loop:
        loop(node);
        break;
      case Node::function:
        functions_[node.words[0]] = std::make_shared<Node>(node.children[0]);
    }
    --depth_;
    return truth;
  }

  void run(std::string_view text) { run(parse(text, origin_)); }

  // An Unknown is marked with control characters, so a file may have none.
  void run_file(std::string text) {
    std::erase_if(text, [](unsigned char c) { return c < ' ' && c != '\t' && c != '\n'; });
    run(text);
  }

 private:
  // A way that exits is a check of errors, and the script goes on by the other.
  template <class One, class Other>
  void both_ways(One one, Other other) {
    const std::string cause = fmt::format("line\u00a0{}", line_);
    const Variables before = variables_;
    const int exits = exits_;
    one();
    const bool one_exits = std::exchange(exits_, exits) > exits;
    const Variables after_one = std::exchange(variables_, before);
    other();
    const bool other_exits = std::exchange(exits_, exits) > exits;
    if (other_exits && !one_exits) variables_ = after_one;
    if (one_exits == other_exits) variables_.merge(after_one, cause);
  }

  Truth sequence(const Node& node) {
    Truth truth = true;
    for (const Node& child : node.children) {
      const bool needs = child.joiner == "&&";
      const bool is_joined = needs || child.joiner == "||";
      if (is_joined && !truth && is_after_test_) {
        both_ways([&] { run(child); }, [] {});
      } else if (!is_joined || truth.value_or(true) == needs) {  // Commands are taken to succeed.
        truth = run(child);
      }
    }
    return truth;
  }

  void branches(std::span<const Node> ways) {
    if (ways.size() == 1) run(ways[0]);
    if (ways.size() < 2) return;
    const Truth holds = run(ways[0]);
    const auto first = [&] { run(ways[1]); };
    const auto rest = [&] { branches(ways.subspan(2)); };
    if (!holds) return both_ways(first, rest);
    *holds ? first() : rest();
  }

  void choice(const Node& node) {
    const std::string text = tested(node.words[0]);
    for (const Node& way : node.children) {
      const auto fits = [&](const std::string& glob) { return matches(tested(glob), text); };
      if (Unknown::in(text)) {
        both_ways([&] { run(way); }, [] {});
      } else if (std::ranges::any_of(way.words, fits)) {
        run(way);
        return;
      }
    }
  }

  // Its first round stands for all. One without values mostly reads the script's own flags.
  void loop(const Node& node) {
    if (node.words.empty()) return;
    const Words values = node.words.size() > 2 ? variables_.expand(node.words[2]) : Words();
    if (!values.empty()) variables_.set(node.words[0], {values[0]});
    if (!values.empty() || node.words[0].starts_with("((")) run(node.children[0]);
  }

  std::string tested(std::string_view word) {
    return without_unset(variables_.expand_whole(word), script_.taken_as_empty);
  }

  Truth condition(std::span<const std::string> words) {
    is_after_test_ = true;
    if (words[0].starts_with("((")) {
      const auto number = as_number(Value(variables_.arithmetic(words[0])));
      return number ? Truth(number != 0) : Truth();
    }
    Words operands;
    for (const std::string& word : words.subspan(1)) {
      if (!is_among(word, "]", "]]") && operands.size() < 64) operands.push_back(tested(word));
    }
    return test(operands);
  }

  void declare(const std::string& how, const std::string& word) {
    if (how == "local") locals_.emplace_back(before(word, "="));
    if (how != "let") return static_cast<void>(variables_.assign(word));
    const std::string whole = variables_.expand_whole(word);
    variables_.set(std::string(before(whole, "=")), {variables_.arithmetic(after(whole, "="))});
  }

  Truth call(const Node& body, const Words& words) {
    const Variables outside = variables_;
    Words outer_locals = std::exchange(locals_, {"@"});
    for (std::size_t i = 1; i < words.size(); ++i)
      variables_.set(locals_.emplace_back(std::to_string(i)), {words[i]});
    variables_.set("@", {words.begin() + 1, words.end()});
    const Truth truth = run(body);
    for (const std::string& name : std::exchange(locals_, std::move(outer_locals)))
      variables_.restore(name, outside);
    return truth;
  }

  void source(const std::string& path) {
    const auto other = others_.find(path.substr(path.rfind('/') + 1));
    script_.sources = script_.sources || other == others_.end();
    if (other == others_.end()) return;
    const bool was_inner = std::exchange(is_inner_, true);
    run_file(other->second);
    is_inner_ = was_inner;
  }

  // These commands set variables to what they would read or print.
  void forget_targets(const Words& words) {
    const bool prints = words[0] == "printf" && words.size() > 2 && words[1] == "-v";
    if (!prints && !is_among(words[0], "read", "mapfile", "readarray")) return;
    for (const std::string& name : std::span(words).subspan(1, prints ? 2 : std::dynamic_extent)) {
      if (!name.empty()) variables_.set(name, {Unknown{name, words[0]}.marked()});
    }
  }

  Truth command(const Node& node) {
    line_ = node.line > 0 && !is_inner_ ? node.line : line_;
    is_after_test_ = false;
    std::span<const std::string> raw = node.words;
    if (!raw.empty() && is_among(raw[0], "export", "local", "declare", "readonly", "let")) {
      for (const std::string& word : raw.subspan(1)) declare(raw[0], word);
      return true;
    }
    while (!raw.empty() && (raw[0] == "env" || variables_.assign(raw[0]))) raw = raw.subspan(1);
    if (raw.empty()) return true;
    if (is_among(raw[0], "[", "[[", "test") || raw[0].starts_with("((")) return condition(raw);
    Words words;
    for (const std::string& word : raw)
      std::ranges::copy(variables_.expand(word), std::back_inserter(words));
    if (words.empty()) return true;
    if (!node.heredoc.empty() && !node.output.empty() && words[0] == "cat")
      script_.files[variables_.expand_whole(node.output)] = variables_.expand_whole(node.heredoc);
    if (!node.heredoc.empty() && is_among(words[0], "sbatch", "bash", "sh"))
      return start({"eval", variables_.expand_whole(node.heredoc)});
    // The x of `bash -x -c` only traces.
    if (std::ranges::count(words, "-c") > 0) std::erase(words, "-x");
    return start(words);
  }

  Truth start(const Words& words) {
    const std::string& name = words[0];
    if (is_among(name, "true", "false", ":")) return name != "false";
    if (is_among(name, "exit", "return")) ++exits_;
    if (is_among(name, "source", ".") && words.size() > 1) {
      // A virtual environment sets nothing that bears on a job.
      if (!words[1].ends_with("/activate")) source(words[1]);
      return true;
    }
    forget_targets(words);
    if (const auto function = functions_.find(name); function != functions_.end()) {
      const std::shared_ptr<Node> body = function->second;
      return call(*body, words);
    }
    const auto shell = std::ranges::adjacent_find(words, [](const auto& a, const auto& b) {
      return a.ends_with("sh") && is_among(b, "-c", "-lc", "-cx", "-xc");
    });
    const bool has_inner = name == "eval" || words.end() - shell > 2;
    if (!is_among(name, "echo", "printf", "eval") && script_.commands.size() < kMostCommands)
      script_.commands.push_back(
          {{words.begin(), has_inner ? shell : words.end()}, line_, variables_});
    if (has_inner) {
      const bool was_inner = std::exchange(is_inner_, true);
      run(name == "eval" ? fmt::to_string(fmt::join(words.begin() + 1, words.end(), " "))
                         : shell[2]);
      is_inner_ = was_inner;
    }
    return {};
  }

  const std::string& origin_;
  Variables& variables_;
  const std::map<std::string, std::string>& others_;
  Words locals_;
  Script script_;
  std::map<std::string, std::shared_ptr<Node>> functions_;
  std::size_t line_ = 0;
  int steps_ = 0;
  int depth_ = 0;
  int exits_ = 0;
  bool is_after_test_ = false;
  bool is_inner_ = false;  ///< Within a text that a command would run.
};

}  // namespace

Script follow(std::string_view text, const std::string& origin, Variables& variables,
              const std::map<std::string, std::string>& others) {
  Follower follower(origin, variables, others);
  follower.run_file(std::string(text));
  return follower.done();
}

Words directives(std::string_view text, std::string_view start) {
  static const std::map<std::string, std::string> kNone;
  Variables variables(kNone);
  Words words;
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(start)) continue;
    for (const Node& node : parse(line.substr(start.size()), start).children) {
      for (const std::string& word : node.words) words.push_back(variables.expand_whole(word));
    }
  }
  return words;
}

}  // namespace flopcast::shell
