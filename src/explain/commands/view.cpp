#include "explain/commands/view.h"

#include <fmt/format.h>
#include <algorithm>
#include <map>

#include "core/base/text.h"
#include "core/render/format.h"

namespace flopcast::render {
namespace {

// The document's names, in words. Most are their own.
std::string in_words(const std::string& name) {
  static const std::map<std::string, std::string> kWords{
      {"network", "a slower network"},
      {"power_cap", "a power cap"},
      {"unfused_pointwise", "unfused pointwise kernels"},
      {"slow_rank", "a slow rank"},
      {"host", "the host"},
      {"data_loader", "the data loader"},
      {"batch_limit", "a limit on the batch"},
      {"gemm", "GEMMs"},
      {"attention", "fused attention"},
      {"other_kernels", "other kernels, copies"},
      {"communication", "exposed communication"},
      {"ttft", "TTFT"},
      {"rest", "the rest"},
      {"rank_spread", "slowest less fastest rank"}};
  if (const auto found = kWords.find(name); found != kWords.end()) return found->second;
  std::string words = name;
  std::ranges::replace(words, '_', ' ');
  return words;
}

std::string verdict_text(const Value& run) {
  const std::string& verdict = run["verdict"].text();
  if (verdict == "unknown") {
    return "A trace does not say what job it is of. To learn whether this is as fast as it should "
           "be, add --model, --seq-len, --global-batch and the layout.";
  }
  if (verdict == "slow") return "This run is slower than it should be.";
  if (verdict == "fast") {
    return "This run is faster than predicted, by more than the prediction's usual error. Check "
           "that the GPU, the model and the batch are those that ran.";
  }
  if (!run["has_gap"].truth()) return "This run is as fast as it should be.";
  return "This run may be as fast as it should be: it is slower than predicted, but healthy runs "
         "are often this far off.";
}

Section verdict_section(const Value& run) {
  const double measured = run["measured_s"].number();
  Figures figures{{"measured", duration(measured), "for each " + in_words(run["timed"].text())}};
  if (const Value& predicted = run["predicted_s"]; !predicted.is_null()) {
    figures.push_back(
        {"predicted", duration(predicted.number()),
         fmt::format("90% of healthy runs take {} to {}", duration(run["predicted_low_s"].number()),
                     duration(run["predicted_high_s"].number()))});
    figures.push_back({"gap", change(measured, predicted.number()), "in time"});
  }
  return {"", {Paragraph{verdict_text(run)}, figures}};
}

// Each part has a row and a bar for what was measured, and below it for what was predicted.
Section parts_section(const Value& run) {
  const Value& predicted = run["predicted_parts_s"];
  const auto time_of = [](const Value& time) { return time.is_null() ? 0 : time.number(); };
  double longest = 0;
  for (const auto& [part, time] : run["measured_parts_s"].map())
    longest = std::max({longest, time.number(), time_of(predicted[part])});
  Table table{{{"", Align::left}, {"", Align::left}, {}, {}, {"", Align::left}}};
  for (const auto& [part, time] : run["measured_parts_s"].map()) {
    const double measured = time.number();
    const double expected = time_of(predicted[part]);
    if (measured == 0 && expected == 0) continue;
    const double whole = run["measured_s"].number();
    const Bar bar{measured / longest, Colour::blue};
    if (predicted.is_null()) {
      table.rows.push_back(
          {{in_words(part), "", duration(measured), percent(measured / whole), bar}});
      continue;
    }
    const std::string excess =
        (measured < expected ? "-" : "+") + duration(std::abs(measured - expected));
    const bool is_long = measured - expected > 0.1 * whole;
    table.rows.push_back({{in_words(part), "measured", duration(measured), excess, bar}, is_long});
    table.rows.push_back(
        {{"", "predicted", duration(expected), "", Bar{expected / longest, Colour::orange}}});
  }
  return {"Parts", {table.without_empty_columns()}};
}

std::string caution_text(const Value& run) {
  const Value::List& suspects = run["suspects"].list();
  if (suspects.empty()) {
    return "No one cause explains the gap. There may be several, or the job is not the one that "
           "was priced.";
  }
  if (run["measured_parts_s"].map().empty()) {
    if (suspects.size() == 1) return "";
    return std::string(
               "One number cannot tell these apart: "
               "each alone would explain the share of the gap that is shown, and they are only in "
               "the order of how little would have to be wrong.") +
           (run["timed"].text() == "step"
                ? " To narrow them down, give a profiler trace, or Megatron's log with "
                  "--timing-log-level 2."
                : "");
  }
  constexpr double kPoorMatch = 0.1;
  if (suspects.front()["mismatch"].number() > kPoorMatch) {
    return "No one cause matches the parts well. There may be several, or the job is not the one "
           "that was priced.";
  }
  return "Each alone would explain the share of the gap that is shown. Those that match the parts "
         "about as well as each other "
         "can be told apart only by their tests.";
}

Section suspects_section(const Value& run) {
  if (run["has_gap"].is_null() || !run["has_gap"].truth()) return {};
  const double healthy = run["predicted_s"].number();
  const double gap = run["measured_s"].number() - healthy;
  Table table{{{},
               {"suspect", Align::left},
               {"would need", Align::left},
               {"of the\ngap"},
               {"parts\noff by"}}};
  Bullets tests;
  const auto share = [](double fraction) { return percent(fraction, 0); };
  for (const Value& suspect : run["suspects"].list()) {
    const std::string cause = in_words(suspect["cause"].text());
    const std::vector<std::string> needs = texts(suspect["needs"]);
    table.rows.push_back({{std::to_string(tests.items.size() + 1), cause, needs.front(),
                           share((suspect["predicted_s"].number() - healthy) / gap),
                           if_present(suspect["mismatch"], share)}});
    for (std::size_t i = 1; i < needs.size(); ++i)
      table.rows.push_back({{"", "", "or " + needs[i]}});
    tests.items.push_back(fmt::format("To confirm {}: {}", cause, suspect["test"].text()));
  }
  Section section{run["verdict"].text() == "slow" ? "Suspects" : "Suspects, if the gap is real",
                  {Paragraph{caution_text(run)}, table.without_empty_columns(), tests}};
  for (const auto& [objection, reason] : {std::pair("too_small", "Could not cost so much"),
                                          {"too_large", "Would cost more"},
                                          {"other_parts", "Would show in other parts"}}) {
    std::vector<std::string> causes;
    for (const auto& [cause, own] : run["unlikely"].map()) {
      if (own.text() == objection) causes.push_back(in_words(cause));
    }
    if (!causes.empty())
      section.blocks.emplace_back(aside(fmt::format("{}: {}.", reason, listed(causes, "and"))));
  }
  section.blocks.emplace_back(
      aside("A wrong GPU or setting in the job's description, or software that is slower than any "
            "that flopcast was fitted on, would look the same."));
  return section;
}

Section findings_section(const Value& run) {
  if (run["findings"].is_null()) return {};
  const bool has_tests = !run["suspects"].is_null() && !run["suspects"].list().empty();
  Bullets findings;
  for (const Value& finding : run["findings"].list())
    findings.items.push_back(finding["text"].text() +
                             (has_tests ? "" : " " + finding["test"].text()));
  const bool is_plain = findings.items.empty() && run["suspects"].is_null();
  return {"What the trace shows", {findings, Paragraph{is_plain ? "Nothing stands out." : ""}}};
}

Section ranks_section(const Value& run) {
  if (run["ranks"].is_null() || run["ranks"].list().size() < 2) return {};
  Table table{
      {{"rank", Align::left}, {"step"}, {"communication"}, {"computing"}, {"", Align::left}}};
  for (const Value& rank : run["ranks"].list()) {
    const double computing = rank["computing_s"].number();
    table.rows.push_back({{typed(rank[rank["rank"].is_null() ? "file" : "rank"]),
                           duration(rank["measured_s"].number()),
                           duration(rank["measured_parts_s"]["communication"].number()),
                           duration(computing), Bar{computing / run["measured_s"].number()}}});
  }
  return {"Ranks", {table, aside("The parts above are those of the rank that computes longest.")}};
}

}  // namespace

Outline explain_view(const Answer& answer) {
  const Value& run = answer.document;
  std::vector<std::string> job;
  if (!run["workload"].is_null()) job.push_back(run["workload"].text());
  if (!run["gpu"].is_null())
    job.push_back((run["gpus"].is_null() ? "" : typed(run["gpus"]) + " × ") + run["gpu"].text());
  std::erase(job, "");
  return {run["source"].text(),
          fmt::to_string(fmt::join(job, " on ")),
          {verdict_section(run), parts_section(run), ranks_section(run), findings_section(run),
           suspects_section(run)}};
}

}  // namespace flopcast::render
