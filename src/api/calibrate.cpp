#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "api/commands.h"
#include "api/tables.h"
#include "base/error.h"
#include "io/files.h"
#include "io/yaml.h"
#include "machine/catalogue.h"
#include "search/fit_kernels.h"
#include "search/fit_runs.h"

namespace flopcast::api {
namespace {

constexpr std::size_t kMostRuns = 2000;

// The file of the one machine that the rows were measured on.
Fields measured_machine(const Fields& request, const Table& table, RowReader& reader) {
  if (request.has("gpu")) return machine_file(request, "gpu");
  const Fields* first = nullptr;
  for (const Fields& row : table.rows) {
    if (row.flag("flagged", false)) continue;
    if (first == nullptr) first = &row;
    if (reader.machine(row).name == reader.machine(*first).name) continue;
    row.fail("gpu",
             fmt::format("is {}, but earlier rows are of {}; calibrate one kind of GPU at a time",
                         reader.machine(row).name, reader.machine(*first).name));
  }
  if (first == nullptr) refuse("{}: every row is flagged; unflag those to fit on", table.origin);
  return machine_file(*first, "gpu");
}

template <class Tuning>
Value::List changes(const Tuning& before, const Tuning& after) {
  Value::List moved;
  for (const auto& constant : all_constants<Tuning>()) {
    if (std::abs(after.*constant.member / before.*constant.member - 1) < 0.01) continue;
    moved.emplace_back(Value::Map{{"name", constant.name},
                                  {"before", before.*constant.member},
                                  {"after", after.*constant.member},
                                  {"meaning", constant.meaning}});
  }
  return moved;
}

void describe_check(const HeldOut& check, Answer& answer) {
  answer.document.merge(Value::Map{{"accepted", !check.does_harm()},
                                   {"error_before", check.before},
                                   {"held_out_error", check.after}});
  if (!check.does_harm()) return;
  answer.warnings.emplace_back(
      "a fit predicts the times of rows that it has not seen worse than before, so the "
      "constants for time stay as they were; add rows, or flag the odd ones");
}

// The machine takes the nodes and the network that the runs agree on.
void adopt_cluster(const std::vector<Sample>& samples, Value& file,
                   std::vector<std::string>& warnings) {
  const Fabric& fabric = samples.front().run.job.machine.fabric;
  const bool agree = std::ranges::all_of(samples, [&](const Sample& sample) {
    const Fabric& other = sample.run.job.machine.fabric;
    return other.gpus_per_node == fabric.gpus_per_node &&
           other.network_per_node() == fabric.network_per_node();
  });
  if (!agree) {
    warnings.emplace_back(
        "the runs differ in gpus_per_node or internode_gbit_per_node, so the machine keeps its "
        "own");
    return;
  }
  file.set("gpus_per_node", fabric.gpus_per_node);
  file.set("link_gpus", fabric.tiers[0].gpus);
  file.set("internode_gbit_per_node", fabric.network_per_node() / kGbitPerSecond);
}

void calibrate_runs(const Table& table, RowReader& reader, const Machine& machine, Value& file,
                    Answer& answer) {
  std::vector<Run> measured = measured_runs(table, reader);
  if (measured.size() > kMostRuns) {
    refuse("{}: more than {} runs; keep the most recent", table.origin, kMostRuns);
  }
  const std::vector<Sample> samples = prepare(std::move(measured));
  const Calibration fitted = flopcast::calibrate(pointers_to(samples), machine.run);
  adopt_cluster(samples, file, answer.warnings);
  file.set("run_constants", flopcast::to_value(fitted.tuning));
  describe_check(fitted.time, answer);
  if (std::abs(std::log(fitted.tuning.network_bandwidth)) > std::log(1.5)) {
    answer.warnings.push_back(fmt::format(
        "the runs behave as if the network were {:.2g} times as fast as described; check "
        "internode_gbit_per_node and grad_dtype",
        fitted.tuning.network_bandwidth));
  }
  Value::List runs;
  for (const Sample& sample : samples) {
    if (!sample.run.step) continue;
    runs.emplace_back(Value::Map{{"id", sample.run.id},
                                 {"measured_s", sample.run.step->value},
                                 {"before_s", sample.estimate(machine.run).step.value},
                                 {"after_s", sample.estimate(fitted.tuning).step.value}});
  }
  answer.document.merge(
      Value::Map{{"constants", changes(machine.run, fitted.tuning)}, {"runs", runs}});
}

void calibrate_operators(const Table& table, RowReader& reader, const Machine& machine, Value& file,
                         Answer& answer) {
  const std::vector<Timing> timings = read_timings(table, reader);
  const KernelTuning& before = machine.gpu.kernels;
  const auto refit = [&](const Timings& seen) { return fit_kernel(kind_of(table), seen, before); };
  const auto ratio = [](const Timing& timing, const KernelTuning& tuning) {
    return predict(timing, tuning) / timing.measured;
  };
  const HeldOut check = held_out_errors(pointers_to(timings), before, refit, ratio);
  const KernelTuning after = check.does_harm() ? before : refit(pointers_to(timings));
  file.set("kernel_constants", flopcast::to_value(after));
  describe_check(check, answer);
  answer.document.merge(Value::Map{{"constants", changes(before, after)}, {"runs", Value::List()}});
}

}  // namespace

Answer calibrate(const Fields& request) {
  const Table table = read_measurements(request.text("file"));
  const std::string out = request.text("out", "");
  RowReader reader = row_reader(request);
  finish_reading(request);
  std::error_code ignored;
  if (std::filesystem::equivalent(out, table.origin, ignored))
    request.fail("out", "is the table itself; name another file");

  if (kind_of(table) == TableKind::strategies) {
    refuse(
        "{}: times ways to run experts, which calibrate does not fit; use `flopcast machine probe`",
        table.origin);
  }
  const Fields base = measured_machine(request, table, reader);
  const Machine machine = read_machine(base);
  Answer answer{"calibrate",
                Value::Map{{"gpu", machine.name}, {"out", out.empty() ? Value() : Value(out)}}};
  // Without a base, the file means the same whatever becomes of the catalogue.
  Value::Map own = base.all().map();
  std::erase_if(own,
                [](const auto& entry) { return entry.first == "base" || entry.first == "name"; });
  Value file = Value::Map{{"format", kMachineFormat}};
  file.merge(own);
  file.set("description", fmt::format("{}, calibrated on {}", machine.name,
                                      std::filesystem::path(table.origin).filename().string()));

  (kind_of(table) == TableKind::training ? calibrate_runs : calibrate_operators)(
      table, reader, machine, file, answer);
  warn_of_unread_columns(table, answer.warnings);
  if (out.empty()) {
    answer.warnings.emplace_back("nothing is saved without --out MACHINE.yaml");
  } else {
    write_text(out, to_yaml(file));
  }
  return answer;
}

}  // namespace flopcast::api
