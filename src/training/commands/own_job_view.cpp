#include <fmt/format.h>
#include <algorithm>

#include "core/io/json.h"
#include "core/render/format.h"
#include "core/stack/stacks.h"
#include "training/commands/views.h"

namespace flopcast::render {
namespace {

Section comparison_section(const Answer& answer, const Value& yours, const Value& winner) {
  Table table{{{"", Align::left}, {"yours"}, {"the best"}}};
  const auto add = [&](const char* label, const char* key, auto format) {
    table.rows.push_back(
        {{label, if_present(yours[key], format), if_present(winner[key], format)}});
  };
  add("step time", "step_time_s", duration);
  add("MFU", "mfu", [](double share) { return percent(share); });
  add("peak memory", "peak_memory_gib", gib);
  if (!yours["days"].is_null()) add("time", "days", long_duration);
  if (!yours["dollars"].is_null()) add("cost", "dollars", dollars);
  std::vector<std::string> in_effect;
  for (const Value* job : {&yours, &winner}) {
    for (const auto& [key, value] : settings_in_effect(answer, (*job)["layout"], (*job)["layout"]))
      in_effect.push_back(key);
  }
  for (const auto& [key, value] : yours["layout"].map()) {
    const std::string best = typed(winner["layout"][key]);
    if (typed(value) != best && std::ranges::count(in_effect, key) > 0)
      table.rows.push_back({{key, typed(value), best}});
  }
  Section section{"Your job, beside the best", {table}};
  if (!yours["fits"].truth())
    section.blocks.emplace_back(Paragraph{"Yours is not predicted to fit."});
  if (yours["fits"].truth() &&
      yours["step_time_s"].number() < 0.98 * winner["step_time_s"].number()) {
    section.blocks.emplace_back(
        Paragraph{"Yours is faster. The search takes only what is sure to fit, and what flopcast "
                  "can write a command for."});
  }
  return section;
}

std::string in_words(const Value& change, const std::string& origin) {
  const std::string& key = change["key"].text();
  const Value& to = change["to"];
  const bool is_flag = key.starts_with('-');
  const bool is_switch = is_flag && to.is<bool>();
  const auto spelt_out = [&](const Value& value) {
    return value.is<Value::List>() && !is_flag ? to_compact_json(value) : as_word(value);
  };
  const std::string stated =
      is_switch ? key : fmt::format("{}{} {}", key, is_flag ? "" : ":", spelt_out(to));
  const std::string words = to.is_null() || (is_switch && !to.truth()) ? "remove " + key
                            : change["from"].is_null() || is_switch
                                ? "add " + stated
                                : fmt::format("{} (was {})", stated, spelt_out(change["from"]));
  return change["file"].text() == origin ? words : words + " in " + change["file"].text();
}

Section edits_section(const Value& yours, const Value::List& edits) {
  const std::string title = "Edits to " + yours["file"].text();
  if (edits.empty())
    return {title, {Paragraph{"No edit to its own settings gains enough to name."}}};
  Table table{{{"", Align::left}, {"edit", Align::left}, {"gain"}, {"step"}, {"memory"}}};
  for (std::size_t i = 0; i < edits.size(); ++i) {
    const Value& edit = edits[i];
    const std::size_t first = table.rows.size();
    for (const Value& change : edit["changes"].list())
      table.rows.push_back({{"", in_words(change, yours["file"].text()), "", "", ""}});
    auto& cells = table.rows[first].cells;
    cells[0] = fmt::to_string(i + 1);
    cells[2] = i == 0 && !yours["fits"].truth() ? "fits" : percent(edit["gain"].number());
    cells[3] = duration(edit["step_time_s"].number());
    cells[4] = gib(edit["peak_memory_gib"].number());
  }
  return {title,
          {table, aside("Make them in this order: each gain is the share of the step that is saved "
                        "after those above. The batch stays as it is.")}};
}

}  // namespace

void add_own_job(Outline& outline, const Answer& answer) {
  const Value& yours = answer.document["your_job"];
  if (yours.is_null()) return;
  outline.add(comparison_section(answer, yours, answer.document.at("plans.0")));
  outline.add(edits_section(yours, answer.document["edits"].list()));
}

}  // namespace flopcast::render
