#include "core/command/command.h"
#include "explain/commands/observed_run.h"
#include "explain/commands/view.h"
#include "explain/diagnosis.h"
#include "explain/findings.h"
#include "records/commands/requests.h"
#include "training/commands/flags.h"

namespace flopcast::explain {
namespace {

Value in_seconds(const TimedParts& parts) {
  Value map = Value::Map();
  for (const auto& [part, time] : parts) map.set(name_of(part), time.value);
  return map;
}

Value describe(const Suspect& suspect, const Measurement& measured) {
  return Value::Map{{"cause", name_of(suspect.cause)},
                    {"needs", suspect.settings},
                    {"predicted_s", suspect.predicted.whole.value},
                    {"predicted_parts_s", in_seconds(beside(measured, suspect.predicted))},
                    {"mismatch", measured.parts.empty() ? Value() : suspect.mismatch},
                    {"test", test_of(suspect.cause)}};
}

Value describe(const Expectation& expected, const Measurement& measured) {
  const Diagnosis diagnosis = diagnose(expected, measured);
  const double predicted = expected.healthy.whole.value;
  Value::List suspects;
  for (const Suspect& suspect : diagnosis.suspects) suspects.push_back(describe(suspect, measured));
  Value unlikely = Value::Map();
  for (const auto& [cause, objection] : diagnosis.unlikely)
    unlikely.set(name_of(cause), name_of(objection));
  return Value::Map{{"verdict", name_of(diagnosis.verdict)},
                    {"predicted_s", predicted},
                    {"predicted_low_s", predicted * diagnosis.interval.least},
                    {"predicted_high_s", predicted * diagnosis.interval.most},
                    {"predicted_parts_s", in_seconds(beside(measured, expected.healthy))},
                    {"has_gap", diagnosis.has_gap},
                    {"suspects", std::move(suspects)},
                    {"unlikely", std::move(unlikely)}};
}

Value describe_traces(const ObservedRun& run) {
  Value::List findings;
  for (const Finding& finding :
       findings_of(run.ranks, run.expected ? run.expected->healthy : Prediction())) {
    findings.emplace_back(Value::Map{{"cause", name_of(finding.cause)},
                                     {"share", finding.share},
                                     {"text", records::valid_utf8(finding.text)},
                                     {"test", test_of(finding.cause)}});
  }
  Value::List ranks;
  for (const RankProfile& rank : run.ranks) {
    ranks.emplace_back(Value::Map{{"file", records::valid_utf8(rank.path)},
                                  {"rank", rank.rank ? Value(*rank.rank) : Value()},
                                  {"steps", rank.steps},
                                  {"measured_s", rank.step.whole.value},
                                  {"computing_s", rank.computing().value},
                                  {"measured_parts_s", in_seconds(rank.step.parts)}});
  }
  return Value::Map{{"findings", std::move(findings)}, {"ranks", std::move(ranks)}};
}

Answer explain_run(const Fields& request) {
  Answer answer;
  const ObservedRun run = read_observed_run(request, answer.warnings);
  Value& document = answer.document;
  document.set("source", records::valid_utf8(run.source));
  document.merge(run.job);
  document.merge(Value::Map{{"timed", name_of(run.timed)},
                            {"verdict", "unknown"},
                            {"measured_s", run.measured.whole.value},
                            {"measured_parts_s", in_seconds(run.measured.parts)}});
  if (run.expected) document.merge(describe(*run.expected, run.measured));
  if (!run.ranks.empty()) document.merge(describe_traces(run));
  return answer;
}

std::vector<FlagGroup> explain_flags() {
  std::vector<FlagGroup> groups{
      {"What the file does not say",
       {flag::any_gpu("The GPU that ran it: a name or a machine file"),
        flag::count("gpus", "How many GPUs ran"),
        {flag::model, "model", "MODEL", "The model; with it, a trace is set beside a prediction"},
        {flag::file, "layout", "FILE", "A layout as JSON, as `predict --json` prints it"},
        flag::repeated(
            {flag::keys, "set", "KEY=VALUE", "Any key of a layout, or of a table's row"}),
        records::store_flag()}}};
  for (const FlagGroup& group : layout_flags()) groups.push_back(group);
  return groups;
}

const RegisteredCommand kExplain({
    .name = "explain",
    .position = 35,
    .summary = "Say whether a run is as fast as it should be, and rank the suspects if not",
    .example = "flopcast explain train.log --gpu h100 --internode-gbit-per-node 3200",
    .arguments = {flag::repeated(
        {flag::file, "run", "FILE|RECORD",
         "A log, a serving benchmark's result, a record's number, or a profiler trace of each "
         "rank"})},
    .needs_argument = true,
    .flags = explain_flags(),
    .function = explain_run,
    .view = render::explain_view,
    .drawing = Drawing::page,
});

}  // namespace
}  // namespace flopcast::explain
