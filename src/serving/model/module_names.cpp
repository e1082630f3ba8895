#include "serving/model/module_names.h"

#include <fnmatch.h>
#include <algorithm>
#include <optional>
#include <regex>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/io/yaml.h"

namespace flopcast::serving {
namespace {

constexpr std::string_view kRegex = "re:";
// libstdc++'s way to match without backtracking, which nested repeats would keep busy for ever.
constexpr auto kSyntax = std::regex::ECMAScript | std::regex_constants::__polynomial;

const Value& module_names() {
  static const Value file = embedded_yaml("serving/modules.yaml");
  return file;
}

bool mentions_any(const std::string& pattern, std::string_view list) {
  return std::ranges::any_of(module_names()[list].list(), [&](const Value& word) {
    return pattern.find(word.text()) != std::string::npos;
  });
}

// Families differ in what leads to their layers, as in "language_model.model.layers.3".
std::string from_layers_on(const std::string& pattern) {
  static const std::regex kLead(R"(^(?:[\w*]+\.)*?(?:layers|layer|h|blocks)\.)");
  return std::regex_replace(pattern, kLead, "layers.");
}

}  // namespace

struct RuleMatcher::Pattern {
  std::string text;
  WeightType type;
  std::optional<std::regex> expression;
  std::string parts;  ///< Between dots.
  bool is_glob = false;
  bool has_matched = false;

  bool matches(const std::string& dotted) const {
    if (expression) return std::regex_search(dotted.begin() + 1, dotted.end() - 1, *expression);
    return is_glob ? fnmatch(parts.c_str(), dotted.c_str(), 0) == 0
                   : dotted.find(parts) != std::string::npos;
  }
};

RuleMatcher::RuleMatcher(const Quantisation& quantisation) : quantisation_(quantisation) {
  for (const WeightRule& rule : quantisation.rules) {
    for (const std::string& text : rule.patterns) {
      if (mentions_any(text, "left_out") && text.find('|') == std::string::npos) continue;
      Pattern pattern{text, rule.type};
      if (text.starts_with(kRegex)) {
        try {
          pattern.expression.emplace("^(?:" + text.substr(kRegex.size()) + ")", kSyntax);
        } catch (const std::regex_error&) {
          refuse("{}: {} is no regular expression that can be read; simplify it",
                 quantisation.origin, in_quotes(text));
        }
      } else {
        pattern.is_glob = text.find('*') != std::string::npos;
        pattern.parts =
            fmt::format("{0}.{1}.{0}", pattern.is_glob ? "*" : "", from_layers_on(text));
      }
      patterns_.push_back(std::move(pattern));
    }
  }
}

RuleMatcher::~RuleMatcher() = default;

WeightType RuleMatcher::type_of(Count layer, const std::string& name) {
  std::optional<WeightType> first;
  if (patterns_.empty()) return quantisation_.usual;
  static const std::regex kMixer(R"(^attention\.)");
  std::vector<std::string> modules;
  const Value& listed = module_names()["operators"][name];
  for (const Value& module : listed.is_null()
                                 ? Value::List{std::regex_replace(name, kMixer, "self_attn.")}
                                 : listed.list())
    modules.push_back(fmt::format(".model.layers.{}.{}.", layer, module.text()));
  for (Pattern& pattern : patterns_) {
    if (first && pattern.has_matched) continue;
    if (std::ranges::none_of(modules, [&](const auto& each) { return pattern.matches(each); }))
      continue;
    pattern.has_matched = true;
    if (!first) first = pattern.type;
  }
  return first.value_or(quantisation_.usual);
}

void RuleMatcher::warn_of_strays(Warnings& warnings) const {
  const auto is_stray = [](const Pattern& pattern) {
    return !pattern.has_matched && !mentions_any(pattern.text, "never_quantised");
  };
  const auto first = std::ranges::find_if(patterns_, is_stray);
  if (first == patterns_.end()) return;
  const auto others = std::ranges::count_if(patterns_, is_stray) - 1;
  warnings.add(Concern::ignored, "{}: {} names no known GEMM of the model, so is ignored{}",
               quantisation_.origin, in_quotes(first->text),
               others > 0 ? fmt::format(", as are {} more", others) : "");
}

}  // namespace flopcast::serving
