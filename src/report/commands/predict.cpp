#include <fmt/core.h>

#include "report/commands/training.h"
#include "report/format.h"

namespace flopcast::report {
namespace {

std::string verdict(const Value& prediction) {
  const double headroom = prediction["headroom_gib"].number();
  const double capacity = prediction["gpu_memory_gib"].number();
  if (prediction["fits"].truth())
    return fmt::format("It fits, with {} of {} to spare.", gib(headroom), gib(capacity));
  return fmt::format(
      "It does not fit: a GPU needs {} and has {}. The times below are as if it did. To find a "
      "layout that fits, run flopcast plan.",
      gib(capacity - headroom), gib(capacity));
}

Outline predict(const Answer& answer) {
  const Value& prediction = answer.document;
  const Value& layout = prediction["layout"];
  Outline outline = job_outline(answer, layout);
  outline.add({prediction["fits"].truth() ? "Prediction" : "Out of memory",
               {Paragraph{verdict(prediction)}, chosen_settings(answer, layout),
                speed_figures(prediction)}});
  outline.add(time_section(prediction));
  outline.add(memory_section(answer, prediction));
  outline.add(timeline_section(answer));
  outline.add(assumed_section(answer, layout));
  outline.add(launch_section(prediction));
  return outline;
}

std::vector<Cell> run_cells(const std::string& label, const Value& run) {
  if (const Value* error = run.find("error")) return {label, "", "", "", "", "", "", error->text()};
  if (const Value* seconds = run.find("seconds")) return {label, duration(seconds->number())};
  const auto number = [&](const char* key) { return run[key].number(); };
  return {label,
          duration(number("step_time_s")),
          duration(number("step_time_low_s")) + " to " + duration(number("step_time_high_s")),
          amount(number("tokens_per_s")),
          percent(number("mfu")),
          gib(number("peak_memory_gib")),
          run["fits"].truth() ? "yes" : "no"};
}

Outline predict_runs(const Answer& answer) {
  const Value::List& runs = answer.document["runs"].list();
  const std::vector<std::string> labels = texts(answer.pictures["labels"]);
  Table table{{{"row", Align::left},
               {"time"},
               {"90% interval"},
               {"tokens/s"},
               {"MFU"},
               {"peak memory"},
               {"fits", Align::left},
               {"error", Align::left}}};
  for (std::size_t i = 0; i < runs.size(); ++i)
    table.rows.push_back({run_cells(labels[i], runs[i])});
  return {"Predictions for " + counted(runs.size(), "row"),
          "",
          {{"", {table.without_empty_columns()}}}};
}

const Registered kPredict("predict", predict);
const Registered kPredictRuns("predict_runs", predict_runs);

}  // namespace
}  // namespace flopcast::report
