#include <algorithm>

#include "api/commands.h"
#include "api/moe_predict.h"
#include "api/tables.h"
#include "flopcast/error.h"
#include "search/fit_sparse.h"
#include "search/scores.h"
#include "search/validation.h"

namespace flopcast::api {
namespace {

std::vector<Seconds> step_times(const std::vector<Estimate>& estimates) {
  std::vector<Seconds> times;
  times.reserve(estimates.size());
  for (const Estimate& estimate : estimates) times.push_back(estimate.step);
  return times;
}

Value time_errors(const std::vector<Sample>& samples, const std::vector<Seconds>& predicted,
                  bool experts, Holdout by = Holdout::source) {
  Errors errors;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Run& run = samples[i].run;
    if (run.step && run.has_experts() == experts)
      errors.add(by == Holdout::gpu ? run.job.machine.name : run.source, predicted[i], *run.step);
  }
  return describe(errors);
}

// All but step time, which each caller scores in its own ways.
void add_scores(Answer& answer, const std::vector<Sample>& samples,
                const std::vector<Estimate>& estimates,
                const std::map<std::string, Intervals>& intervals) {
  Errors memory;
  Value::List points;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Run& run = samples[i].run;
    Value point = Value::Map{{"id", run.id},
                             {"source", run.source},
                             {"experts", run.has_experts()},
                             {"fits", estimates[i].fits}};
    if (run.step)
      point.merge(
          Value::Map{{"measured_s", run.step->value}, {"predicted_s", estimates[i].step.value}});
    if (run.memory) {
      const Bytes predicted = memory_of_kind(estimates[i].memory, run.memory_kind);
      memory.add(run.source, predicted, *run.memory);
      point.merge(
          Value::Map{{"measured_gib", *run.memory / kGiB}, {"predicted_gib", predicted / kGiB}});
    }
    points.push_back(std::move(point));
  }
  const FitScore fit = score_fit(samples, estimates);
  const IntervalScore interval = score_intervals(samples, estimates, intervals);
  const ChoiceScore choice = score_choices(samples, estimates);
  answer.document.merge(
      Value::Map{{"memory", describe(memory)},
                 {"fit", Value::Map{{"finished", fit.finished},
                                    {"refused", fit.refused},
                                    {"out_of_memory", fit.out_of_memory},
                                    {"accepted", fit.accepted}}},
                 {"interval", Value::Map{{"coverage", interval.coverage},
                                         {"median_half_width", interval.median_half_width}}},
                 {"choice", Value::Map{{"jobs", choice.jobs},
                                       {"first_choice_loss", choice.first_choice},
                                       {"random_choice_loss", choice.random_choice}}},
                 {"runs", std::move(points)}});
}

Value operator_errors(const std::vector<Timing>& timings, const std::vector<Seconds>& predicted) {
  Errors errors;
  for (std::size_t i = 0; i < timings.size(); ++i)
    errors.add(timings[i].source, predicted[i], timings[i].measured);
  return describe(errors);
}

// Each is [source, measured in s, predicted in s].
Value::List operator_points(const std::vector<Timing>& timings,
                            const std::vector<Seconds>& predicted) {
  Value::List points;
  for (std::size_t i = 0; i < timings.size(); ++i)
    points.emplace_back(
        Value::List{timings[i].source, timings[i].measured.value, predicted[i].value});
  return points;
}

Answer validate_shipped(int threads) {
  RowReader reader;
  const std::vector<Sample> samples =
      prepare(read_runs(shipped_measurements(TableKind::training), reader));
  const RunValidation folds = cross_validate(samples, threads);
  Answer answer{"validate"};
  for (const bool experts : {false, true}) {
    Value scores;
    for (const Holdout holdout : {Holdout::rows, Holdout::source, Holdout::gpu}) {
      scores.set(std::string(name_of(holdout)) + "_left_out",
                 time_errors(samples, step_times(folds.estimates[holdout]), experts, holdout));
    }
    if (!experts) scores.set("calibrated", describe(Errors{folds.calibrated}));
    scores.set("baseline", time_errors(samples, folds.baseline, experts));
    answer.document.set(experts ? "experts" : "dense", scores);
  }

  // A source's interval comes from the misses on the others.
  const std::vector<Estimate>& unseen = folds.estimates[Holdout::source];
  std::map<std::string, Intervals> intervals;
  for (const Sample& sample : samples) {
    const std::string& source = sample.run.source;
    if (!intervals.contains(source))
      intervals[source] = fit_intervals(misses(samples, unseen, source));
  }
  add_scores(answer, samples, unseen, intervals);

  const OperatorMeasurements measurements;
  Value operators;
  for (const TableKind kind : kOperatorTables) {
    const std::vector<Timing>& timings = measurements.tables[kind];
    const auto predicted = cross_validate(kind, measurements, threads);
    operators.set(
        name_of(kind),
        Value::Map{{"rows_left_out", operator_errors(timings, predicted[Holdout::rows])},
                   {"source_left_out", operator_errors(timings, predicted[Holdout::source])}});
    answer.pictures.set(name_of(kind), operator_points(timings, predicted[Holdout::rows]));
  }
  answer.document.set("operators", operators);

  const std::vector<SparseRun> sparse =
      read_sparse_runs(shipped_measurements(TableKind::strategies), reader);
  answer.document.set("strategies", score_sparse(sparse, each_left_out(sparse, threads)));
  return answer;
}

// With the machines' constants as they are.
void validate_runs(const Table& table, RowReader& reader, Answer& answer) {
  const std::vector<Sample> samples = prepare(measured_runs(table, reader));
  RowReader shipped_reader;
  const std::vector<Sample> shipped =
      prepare(read_runs(shipped_measurements(TableKind::training), shipped_reader));
  const Baseline baseline(pointers_to(shipped));
  std::vector<Estimate> estimates;
  std::vector<Seconds> plain;
  std::map<std::string, Intervals> intervals;
  for (const Sample& sample : samples) {
    estimates.push_back(sample.estimate(sample.run.job.machine.run));
    plain.push_back(baseline.step(sample.run));
    intervals[sample.run.source] = shipped_intervals();
  }
  for (const bool experts : {false, true}) {
    answer.document.set(
        experts ? "experts" : "dense",
        Value::Map{{"predicted", time_errors(samples, step_times(estimates), experts)},
                   {"baseline", time_errors(samples, plain, experts)}});
  }
  add_scores(answer, samples, estimates, intervals);
}

void validate_strategies(const Table& table, RowReader& reader, Answer& answer) {
  const std::vector<SparseRun> runs = read_sparse_runs(table, reader);
  std::vector<SparseEstimate> estimates;
  estimates.reserve(runs.size());
  for (const SparseRun& run : runs) estimates.push_back(run.job.estimate());
  answer.document.set("strategies", score_sparse(runs, estimates));
}

void validate_operators(const Table& table, RowReader& reader, Answer& answer) {
  const std::vector<Timing> timings = read_timings(table, reader);
  std::vector<Seconds> predicted;
  predicted.reserve(timings.size());
  for (const Timing& timing : timings) predicted.push_back(timing.predict(timing.gpu));
  const std::string name(name_of(kind_of(table)));
  answer.document.set(
      "operators",
      Value::Map{{name, Value::Map{{"predicted", operator_errors(timings, predicted)}}}});
  answer.pictures.set(name, operator_points(timings, predicted));
}

}  // namespace

Answer validate(const Fields& request) {
  const int threads = threads_of(request);
  if (!request.has("file")) {
    if (request.has("gpu")) request.fail("gpu", "goes with a table of your own; name the file too");
    request.refuse_unread();
    return validate_shipped(threads);
  }
  RowReader reader = row_reader(request);
  request.refuse_unread();
  const Table table = read_measurements(request.text("file"));
  Answer answer{"validate", Value::Map{{"file", table.origin}}};
  if (std::ranges::all_of(table.rows,
                          [](const Fields& row) { return row.flag("flagged", false); })) {
    throw InputError(table.origin + ": every row is flagged; unflag those to score");
  }
  if (kind_of(table) == TableKind::training) {
    validate_runs(table, reader, answer);
  } else if (kind_of(table) == TableKind::strategies) {
    validate_strategies(table, reader, answer);
  } else {
    validate_operators(table, reader, answer);
  }
  warn_of_unread_columns(table, answer.warnings);
  return answer;
}

}  // namespace flopcast::api
