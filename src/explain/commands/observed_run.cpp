#include "explain/commands/observed_run.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "core/base/error.h"
#include "core/io/scan.h"
#include "explain/collective.h"
#include "explain/findings.h"
#include "explain/serving.h"
#include "explain/training.h"
#include "records/commands/corrections.h"
#include "records/commands/requests.h"
#include "records/commands/runs.h"
#include "records/import/catalogue_names.h"
#include "records/import/megatron_timers.h"
#include "records/statistics.h"
#include "training/fit/runs.h"
#include "training/job/request.h"
#include "training/job/rules.h"

namespace flopcast::explain {
namespace {

using records::Metric;
using records::Record;

// The request's keys that describe the run.
Fields job_flags(const Fields& request) {
  static_cast<void>(threads_of(request));
  Value keys = request.all();
  for (const char* own : {"run", "store", "threads"}) keys.erase(own);
  return with_layout_file(Fields(keys));
}

Value describe_job(const Value& workload, const Value& gpu, const Value& gpus) {
  return Value::Map{{"workload", workload}, {"gpu", gpu}, {"gpus", gpus}};
}

Job job_of_traces(Fields flags, const RankProfile& first, Warnings& warnings) {
  Record stated;
  records::set_device(stated, first.device);
  if (first.world_size) stated.set("gpus", Value(*first.world_size));
  flags.fall_back_on(Fields(stated.parameters, first.path));
  const Training training =
      checked(resolve(on_its_machine(read_request(flags, warnings)), Open::nothing), warnings);
  training.places.refuse_unread();
  // Predict's defaults would be the sizes of some other job.
  if (!training.pins.seq_len || !training.pins.global_batch)
    refuse("{}: does not say how large a step is; give --seq-len and --global-batch", first.path);
  check_job(training.job, training.places);
  return training.job;
}

ObservedRun observe_traces(const std::vector<std::string>& paths, const Fields& flags,
                           Warnings& warnings) {
  ObservedRun run{paths.size() == 1 ? paths.front() : fmt::format("{} traces", paths.size())};
  for (const std::string& path : paths) {
    if (!is_profiler_trace(path))
      refuse("{}: is no profiler trace; give one log, or the traces of one run's ranks", path);
    RankProfile rank = read_profiler_trace(path, warnings);
    if (rank.rank && std::ranges::count(run.ranks, rank.rank, &RankProfile::rank) > 0)
      refuse("{}: is a second trace of rank {}; give one for each rank", path, *rank.rank);
    if (rank.steps == 0) {
      warnings.add(Concern::assumed,
                   "{}: marks no steps, so all of it is taken for one; give the profiler a "
                   "schedule, and call its step()",
                   path);
    }
    run.ranks.push_back(std::move(rank));
  }
  run.measured = measure_ranks(run.ranks);
  const RankProfile& first = run.ranks.front();
  if (!flags.has("model")) {
    for (const std::string& key : flags.keys())
      flags.fail(key, "describes a job, whose model a trace does not name; add --model");
    run.job = describe_job({}, first.device.empty() ? Value() : records::valid_utf8(first.device),
                           first.world_size ? Value(*first.world_size) : Value());
    return run;
  }
  const Job job = job_of_traces(flags, first, warnings);
  const double share = static_cast<double>(paths.size()) / static_cast<double>(job.layout.gpus);
  run.expected = expect_training(job, {.is_trace = true, .share_of_ranks = std::min(share, 1.0)});
  run.job = describe_job(job.workload.name, job.machine.name, job.layout.gpus);
  return run;
}

// `results import` takes all but a few keys through --set.
records::Corrections corrections_of(const Fields& flags, Warnings& warnings) {
  Value request = Value::Map{{"set", Value::Map()}};
  for (const auto& [key, value] : flags.all().map()) {
    if (is_among<std::string_view>(key, "model", "gpu")) {
      request.set(key, value);
    } else if (!is_among<std::string_view>(key, "layout", "format")) {
      request.merge_at("set", Value::Map{{key, value}});
    }
  }
  return {Fields(request), warnings};
}

// Of a file's runs the last that finished, which in a test of the network is the largest message.
Record record_of_file(const std::string& path, const records::Corrections& corrections,
                      Warnings& warnings) {
  std::vector<Record> found = records::read_records({path}, {}, corrections, warnings);
  if (found.empty()) refuse("{}: holds no run; give a log, a benchmark's result or a trace", path);
  const auto done =
      std::ranges::find(found.rbegin(), found.rend(), records::Outcome::done, &Record::outcome);
  Record& record = done != found.rend() ? *done : found.back();
  if (found.size() > 1 && record.system != "nccl") {
    warnings.add(Concern::left_out,
                 "{}: holds {} runs, and this is the one on line {}; for another, import the file "
                 "and name its record",
                 path, found.size(), record.line);
  }
  return std::move(record);
}

Record find_record(const Fields& request, const std::string& name, const Fields& flags,
                   Warnings& warnings) {
  const records::Corrections corrections = corrections_of(flags, warnings);
  const Value id = records::typed_value(name);
  std::error_code ignored;
  if (!id.is<Count>() || (!request.has("store") && std::filesystem::exists(name, ignored)))
    return record_of_file(name, corrections, warnings);
  Record record = records::Store(records::store_path(request), records::Store::Access::read)
                      .record(id.integer());
  corrections.apply(record);
  if (const Value& caveats = record.notes["caveats"]; caveats.is<std::string>())
    warnings.add(Concern::doubtful, "record {}: {}", name, caveats.text());
  return record;
}

// Only the cluster's network has a default that is worth a guess.
void check_described(const Record& record, const std::string& source, Warnings& warnings) {
  const std::string missing = records::missing_facts(record);
  if (missing.empty()) return;
  if (!missing.starts_with("--gpus-per-node") && !missing.starts_with("--internode"))
    refuse("{}: does not say all that a prediction needs; add {}", source, missing);
  if (contains(missing, "--set"))
    refuse("{}: does not say how large a step is; add {}", source, missing);
  warnings.add(Concern::assumed, "{}: the cluster is taken to be the usual one for its GPU; see {}",
               source, missing);
}

Measurement measure(const Metric& metric) {
  return {Seconds(metric.value),
          std::sqrt(records::level_of(metric, RecordKind::measurement).variance)};
}

// The timers nest: the forward pass fetches its batch, and the optimizer gathers the weights.
void add_timers(const Record& record, Measurement& step) {
  using records::Timer;
  const auto has = [&](Timer timer, bool least = false) {
    return record.find(records::timer_metric(timer, least)) != nullptr;
  };
  const auto time = [&](Timer timer, bool least = false) {
    const Metric* metric = record.find(records::timer_metric(timer, least));
    return Seconds(metric != nullptr ? metric->value : 0);
  };
  const auto set = [&](Part part, Timer timer, Seconds besides) {
    if (has(timer)) step.parts[part] = std::max(time(timer) + besides, Seconds());
  };
  set(Part::forward, Timer::forward, Seconds() - time(Timer::batch));
  set(Part::backward, Timer::backward, {});
  set(Part::data_loader, Timer::batch, {});
  set(Part::gradient_sync, Timer::gradients, time(Timer::gather));
  set(Part::optimizer, Timer::optimizer, Seconds() - time(Timer::gather));
  if (step.parts.empty()) return;
  step.parts[Part::rest] = rest_of(step.whole, step.parts);
  if (!has(Timer::forward, true) || !has(Timer::backward, true)) return;
  const auto spread = [&](Timer timer) { return time(timer) - time(timer, true); };
  step.parts[Part::rank_spread] =
      spread(Timer::backward) + std::max(spread(Timer::forward) - spread(Timer::batch), Seconds());
}

// The median step is what is explained, and stalls do not move it.
void warn_of_stalls(const Metric& step, const std::string& source, Warnings& warnings) {
  constexpr double kNotable = 1.05;
  if (step.samples.empty() || mean(step.samples) < kNotable * step.value) return;
  warnings.add(Concern::doubtful,
               "{}: the mean step is {:.0f}% longer than the median, which is what is judged; look "
               "for checkpoints, validation or stalls of the data loader in the slow steps",
               source, 100 * (mean(step.samples) / step.value - 1));
}

ObservedRun observe_record(const Record& record, const std::string& source, const Fields& flags,
                           Warnings& warnings) {
  const Metric* step = record.find("step_time_s");
  const Metric* collective = record.system == "nccl" ? record.find("seconds") : nullptr;
  const bool is_served =
      record.find("inter_token_s") != nullptr || record.find("output_tokens_per_s") != nullptr;
  if (record.kind != RecordKind::measurement || (!step && !collective && !is_served))
    refuse("{}: has no measured time of a training step, a served request or a collective", source);
  if (record.outcome != records::Outcome::done)
    warnings.add(Concern::doubtful, "{}: the run failed, so its times may mislead", source);
  check_described(record, source, warnings);
  const records::StoredRun stored = records::run_of(record);
  if (stored.type == nullptr) refuse("{}: does not describe its job; add --model", source);

  const Fields& row = stored.table.rows.front();
  RowReader reader;
  ObservedRun run{source};
  if (is_served) {
    const serving::ServingRun served = serving::read_serving_runs(stored.table, reader).front();
    run.measured = measure_request(served);
    run.measured.error = records::kAssumedNoise;
    run.timed = run.measured.parts.empty() ? Timed::output_token : Timed::request;
    run.expected = expect_serving(served);
  } else if (collective != nullptr) {
    run.timed = Timed::collective;
    run.measured = measure(*collective);
    run.expected = expect_collective(row, reader.machine(row));
  } else {
    const Job job = read_row_job(stored.table, row, reader);
    run.measured = measure(*step);
    add_timers(record, run.measured);
    warn_of_stalls(*step, source, warnings);
    // Old releases print the last rank's timers alone.
    const bool is_of_all = run.measured.parts.contains(Part::rank_spread);
    const Metric* memory = record.find("peak_memory_gib");
    run.expected = expect_training(
        job, {.share_of_ranks = is_of_all ? 1 : 1 / static_cast<double>(job.layout.gpus),
              .memory = memory != nullptr ? memory->value * kGiB : Bytes()});
  }
  if (!(run.measured.whole > Seconds()) || !std::isfinite(run.measured.whole.value))
    refuse("{}: its time is not a positive number; check the file", source);
  for (const std::string& key : row.unread()) {
    if (flags.has(key) && !is_among<std::string_view>(key, "gpus_per_node", "gpus"))
      flags.fail(key, "has no bearing on this kind of run; check its spelling, or leave it out");
  }
  const Value& gpus = record.parameters[collective != nullptr ? "ranks" : "gpus"];
  run.job = describe_job(record.workload, record.machine, gpus);
  return run;
}

}  // namespace

ObservedRun read_observed_run(const Fields& request, Warnings& warnings) {
  const std::vector<std::string> names = texts_of(request, "run");
  if (names.empty()) refuse("name a log, a benchmark's result, traces or a record's number");
  const Fields flags = job_flags(request);
  const std::string& name = names.front();
  if (request.has("store") && !records::typed_value(name).is<Count>())
    request.fail("store", "goes with a record's number; leave it out");
  std::error_code ignored;
  if (std::filesystem::is_directory(name, ignored))
    refuse("{}: is a folder; name a log in it, or all its traces", name);
  if (names.size() > 1 || is_profiler_trace(name)) return observe_traces(names, flags, warnings);
  const Record record = find_record(request, name, flags, warnings);
  return observe_record(record, record.id > 0 ? "record " + name : name, flags, warnings);
}

}  // namespace flopcast::explain
