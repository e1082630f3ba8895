#include <fmt/format.h>
#include <map>

#include "app/commands/views.h"
#include "core/base/text.h"
#include "core/render/format.h"
#include "core/render/pieces.h"

namespace flopcast::render {
namespace {

// A key of the document, and what people call it.
struct Named {
  const char* key;
  const char* name;
};

constexpr Named kModels[] = {{"dense", "dense models"}, {"experts", "MoE models"}};
constexpr Named kTrials[] = {{"predicted", "flopcast"},
                             {"rows_left_out", "random rows\nleft out"},
                             {"source_left_out", "its source\nleft out"},
                             {"gpu_left_out", "its GPU type\nleft out"},
                             {"calibrated", "calibrated\non three runs"},
                             {"baseline", "constant\nutilisation"}};
constexpr Named kOperators[] = {{"gemm", "GEMMs"},
                                {"attention", "attention"},
                                {"collectives", "collectives"},
                                {"experts", "expert layers"}};

auto& further_scores() {
  static std::map<std::string, void (*)(const Answer&, Outline&)> all;
  return all;
}

Section step_time_section(const Answer& answer) {
  Table table{{{"", Align::left}, {"runs"}}};
  for (const Named& trial : kTrials) table.columns.push_back({trial.name});
  for (const Named& models : kModels) {
    const Value& scores = answer.document[models.key];
    if (scores["baseline"].is_null()) continue;
    Row row{{models.name, whole(scores["baseline"]["rows"].number())}};
    for (const Named& trial : kTrials) row.cells.emplace_back(error_of(scores[trial.key]));
    table.rows.push_back(std::move(row));
  }
  if (table.rows.empty()) return {};
  return {"Error of step time",
          {table.without_empty_columns(),
           aside(fmt::format("{}Constant utilisation is the baseline: it has every run reach the "
                             "same share of peak.",
                             is_users(answer) ? ""
                                              : "Means over sources, or over GPU types where those "
                                                "are left out. "))}};
}

Section verdicts_section(const Answer& answer) {
  const Value& scores = answer.document;
  const Value& fit = scores["fit"];
  if (fit.is_null()) return {};
  Figures figures;
  if (const Value& memory = scores["memory"]; !memory.is_null()) {
    figures.push_back({"error of peak memory", error_of(memory),
                       "on " + counted(memory["rows"].number(), "run")});
  }
  if (const double finished = fit["finished"].number(); finished > 0) {
    figures.push_back({"finished, yet refused", percent(fit["refused"].number() / finished),
                       fmt::format("{} of {}", typed(fit["refused"]), counted(finished, "run"))});
  }
  if (fit["out_of_memory"].number() > 0) {
    const std::vector<std::string> accepted = texts(fit["accepted_ids"]);
    figures.push_back({"out of memory, yet accepted",
                       fmt::format("{} of {}", accepted.size(), typed(fit["out_of_memory"])),
                       listed(accepted, "and")});
  }
  if (const Value& interval = scores["interval"]; interval["median_half_width"].number() > 0) {
    figures.push_back({"inside the 90% interval", percent(interval["coverage"].number()),
                       "its median half-width is " + error_of(interval, "median_half_width")});
  }
  if (const Value& choice = scores["choice"]; choice["jobs"].number() > 0) {
    figures.push_back(
        {"first choice, behind the best", error_of(choice, "first_choice_loss"),
         fmt::format("on {}; a random pick {}", counted(choice["jobs"].number(), "job"),
                     error_of(choice, "random_choice_loss"))});
  }
  return {is_users(answer) ? "Memory, intervals and choices"
                           : "Memory, intervals and choices, with each run's source left out",
          {figures}};
}

Section operators_section(const Answer& answer) {
  constexpr Named kOperatorTrials[] = {{"predicted", ""},
                                       {"rows_left_out", "rows left out,\n"},
                                       {"source_left_out", "source left out,\n"}};
  Table table{{{"", Align::left}, {"rows"}}};
  for (const Named& trial : kOperatorTrials) {
    for (const char* mean : {"over rows", "over sources"})
      table.columns.push_back({std::string(trial.name) + mean});
  }
  for (const Named& kind : kOperators) {
    const Value& scores = answer.document["operators"][kind.key];
    if (scores.is_null()) continue;
    Row row{{kind.name, if_present(scores.map().front().second["rows"], whole)}};
    for (const Named& trial : kOperatorTrials) {
      for (const char* mean : {"error_over_rows", "error"})
        row.cells.emplace_back(error_of(scores[trial.key], mean));
    }
    table.rows.push_back(std::move(row));
  }
  return {"Error of operators", {table.without_empty_columns()}};
}

Table by_source(const Value& scores) {
  std::vector<ErrorColumn> columns;
  for (const Named& trial : kTrials) {
    if (std::string_view(trial.key) != "gpu_left_out")
      columns.push_back({trial.name, &scores[trial.key]});
  }
  return by_group("source", columns);
}

Section strategies_section(const Answer& answer) {
  const Value& scores = answer.document["strategies"];
  if (scores.is_null()) return {};
  Table table = by_group("system", {{"time", &scores["time"]}, {"memory", &scores["memory"]}});
  Row all{
      {"all", whole(scores["time"]["rows"].number()), error_of(scores["time"], "error_over_rows")},
      true};
  if (!scores["memory"].is_null())
    all.cells.emplace_back(error_of(scores["memory"], "error_over_rows"));
  table.rows.push_back(std::move(all));
  return {is_users(answer) ? "Ways to run experts" : "Ways to run experts, with each row left out",
          {table,
           aside(fmt::format(
               "Of {} of systems that are over 10% apart in one setting, in the wrong order: {}.",
               counted(scores["pairs"].number(), "pair"), typed(scores["pairs_in_wrong_order"])))}};
}

void add_group_sections(const Answer& answer, Outline& outline) {
  const Value& scores = answer.document;
  const auto add = [&](const std::string& heading, const Table& table) {
    // One group says no more than the total did.
    if (table.rows.size() > 1) outline.add({heading, {table}, true});
  };
  for (const Named& models : kModels)
    add(fmt::format("Step time of {}, by source", models.name), by_source(scores[models.key]));
  for (const Named& models : kModels) {
    add(fmt::format("Step time of {}, by the GPU type left out", models.name),
        by_group("GPU", {{"error", &scores[models.key]["gpu_left_out"]}}));
  }
  add("Peak memory, by source", by_group("source", {{"error", &scores["memory"]}}));
  for (const Named& kind : kOperators) {
    const Table table = by_source(scores["operators"][kind.key]);
    if (table.rows.size() > 1)
      outline.add(
          {fmt::format("Error of {}, by source", kind.name), {table}, true, !is_users(answer)});
  }
}

Scatter run_chart(const Value& runs, const std::string& unit, std::string (*format)(double)) {
  std::vector<Series> series{{"dense models", Colour::blue}, {"MoE models", Colour::orange}};
  for (const Value& run : runs.list()) {
    if (run["measured_" + unit].is_null()) continue;
    const double measured = run["measured_" + unit].number();
    const double predicted = run["predicted_" + unit].number();
    series[run["experts"].truth() ? 1 : 0].points.push_back(
        {measured, predicted,
         fmt::format("{}: {}, {}", run["id"].text(), format(measured),
                     change(predicted, measured))});
  }
  return against_measured(std::move(series), format);
}

void add_charts(const Answer& answer, Outline& outline) {
  if (const Value& runs = answer.document["runs"]; !runs.is_null()) {
    const char* trial = is_users(answer) ? "" : ", with the run's source left out";
    outline.add({fmt::format("Step time{}", trial), {run_chart(runs, "s", duration)}, true});
    outline.add({fmt::format("Peak memory{}", trial), {run_chart(runs, "gib", gib)}, true});
  }
  for (const Named& kind : kOperators) {
    const Value& timings = answer.pictures[kind.key];
    if (timings.is_null()) continue;
    Series series{"", Colour::blue, timings.list().size() > 100 ? 1.5 : 3};
    for (const Value& timing : timings.list())
      series.points.push_back({timing.list()[1].number(), timing.list()[2].number()});
    outline.add(
        {fmt::format("Time of {}{}", kind.name, is_users(answer) ? "" : ", with rows left out"),
         {against_measured({series}, duration)},
         true});
  }
}

Table runs_table(const Value& runs) {
  Table table{{{"run", Align::left},
               {"step,\nmeasured"},
               {"predicted"},
               {"error"},
               {"memory,\nmeasured"},
               {"predicted"},
               {"error"},
               {"said\nto fit", Align::left}}};
  for (const Value& run : runs.list()) {
    Row row{{run["id"].text()}};
    for (const auto& [unit, format] : {std::pair("s", &duration), std::pair("gib", &gib)}) {
      const Value& measured = run[fmt::format("measured_{}", unit)];
      const Value& predicted = run[fmt::format("predicted_{}", unit)];
      const auto error = [&](double value) { return change(value, measured.number()); };
      row.cells.insert(row.cells.end(),
                       {if_present(measured, format), if_present(predicted, format),
                        if_present(predicted, error)});
    }
    row.cells.emplace_back(run["fits"].truth() ? "yes" : "no");
    table.rows.push_back(std::move(row));
  }
  return table.without_empty_columns();
}

}  // namespace

RegisteredScores::RegisteredScores(const char* key, void (*add)(const Answer&, Outline&)) noexcept {
  further_scores()[key] = add;
}

std::string error_of(const Value& errors, const char* key) {
  return if_present(errors[key], [](double error) { return percent(error); });
}

bool is_users(const Answer& answer) { return answer.document.find("file") != nullptr; }

Table by_group(const char* group, const std::vector<ErrorColumn>& columns) {
  Table table{{{group, Align::left}, {"rows"}}};
  std::map<std::string, double> groups;
  for (const ErrorColumn& column : columns) {
    table.columns.push_back({column.heading});
    if (column.errors->is_null()) continue;
    for (const auto& [name, each] : (*column.errors)["by"].map())
      groups.try_emplace(name, each["rows"].number());
  }
  for (const auto& [name, rows] : groups) {
    Row row{{name, whole(rows)}};
    for (const ErrorColumn& column : columns)
      row.cells.emplace_back(error_of((*column.errors)["by"][name]));
    table.rows.push_back(std::move(row));
  }
  return table.without_empty_columns();
}

Outline validate_view(const Answer& answer) {
  Outline outline =
      is_users(answer)
          ? Outline{"flopcast against " + answer.document["file"].text(),
                    "Mean absolute errors, on unflagged rows"}
          : Outline{"flopcast against published measurements",
                    "Mean absolute errors, on unflagged rows that the fit did not see"};
  outline.add(step_time_section(answer));
  outline.add(verdicts_section(answer));
  outline.add(operators_section(answer));
  outline.add(strategies_section(answer));
  for (const auto& [key, add] : further_scores()) {
    if (!answer.document[key].is_null()) add(answer, outline);
  }
  add_charts(answer, outline);
  add_group_sections(answer, outline);
  if (const Value& runs = answer.document["runs"]; is_users(answer) && !runs.is_null())
    outline.add({"Each run", {runs_table(runs)}});
  return outline;
}

}  // namespace flopcast::render
