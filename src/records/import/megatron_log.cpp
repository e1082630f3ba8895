#include "records/import/megatron_log.h"

#include "core/io/scan.h"
#include "training/frameworks/megatron/flags.h"

namespace flopcast::records {
namespace {

constexpr std::string_view kElapsed = "elapsed time per iteration";
constexpr double kMibPerGib = 1024;

}  // namespace

bool MegatronLog::read(const Line& line, Reading& reading) {
  const bool is_step = contains(line.text, kElapsed);
  if (is_step) read_step(line, reading);
  if (!is_step && is_timed_) timers_.read(line.text);
  // Several ranks' readings can share a line. Its MB are MiB.
  std::string_view rest = after(line.text, "max allocated:");
  const bool is_memory = !rest.empty() && contains(line.text, "memory (MB)");
  for (; is_memory && !rest.empty(); rest = after(rest, "max allocated:")) {
    raise_to(allocated_mib_, number_after(rest, ""));
    raise_to(reserved_mib_, number_after(rest, "max reserved:"));
  }
  return is_step || is_memory;
}

void MegatronLog::read_step(const Line& line, Reading& reading) {
  for (std::string_view rest = line.text; contains(rest, kElapsed);) {
    const std::string_view start = before(rest, kElapsed);
    rest = after(rest, kElapsed);
    const std::string_view fields = before(rest, kElapsed);
    const std::size_t word = start.rfind("iteration ");
    const auto step =
        word == start.npos ? std::nullopt : number_after(start.substr(word), "iteration ");
    const auto seconds = fields.starts_with(" (s):")    ? number_after(fields, ":")
                         : fields.starts_with(" (ms):") ? scaled(number_after(fields, ":"), 1e-3)
                                                        : std::nullopt;
    // Without the bar after it, the figure may have lost digits.
    if (!step || !(seconds > 0) || !contains(fields, "|")) {
      reading.leave_out(line.number, "is a step's line without its number or its whole time");
      continue;
    }
    planned_steps_ = number_after(start.substr(word), "/");
    const StepCounter::Sighting kind = steps_.see(*step);
    if (kind == StepCounter::Sighting::repeated) continue;

    // While the batch or the length still grows, the steps are of another job.
    const auto batch = number_after(fields, "global batch size:");
    const auto length = number_after(fields, "seqlen:");
    const bool has_changed = kind == StepCounter::Sighting::later &&
                             ((batch && batch != batch_) || (length && length != length_));
    if (batch) batch_ = batch;
    if (length) length_ = length;
    if (has_changed) {
      seconds_ = {};
      timers_ = {};
      has_grown_ = true;
    }
    is_timed_ = false;
    if (kind == StepCounter::Sighting::first || number_after(fields, "skipped iterations:") > 0)
      continue;
    latest_seconds_ = seconds;
    is_timed_ = !has_changed;
    if (is_timed_) seconds_.add(seconds);
  }
}

void MegatronLog::add_metrics(Record& record) const {
  if (!seconds_.empty()) record.add(seconds_.metric("step_time_s"));
  record.add("step_time_s", latest_seconds_);
  if (const Metric* step = record.find("step_time_s"); step != nullptr && batch_)
    record.add("samples_per_s", *batch_ / step->value);
  record.set("global_batch", batch_);
  record.set("seq_len", length_);
  if (has_grown_) add_caveat(record, "the batch or the length grew, and only the last is timed");
  record.add("peak_memory_gib", scaled(allocated_mib_, 1 / kMibPerGib));
  record.add("reserved_memory_gib", scaled(reserved_mib_, 1 / kMibPerGib));
  timers_.add_metrics(record);
}

void set_megatron_job(const Arguments& arguments, Record& record) {
  const StatedJob job = read_megatron(arguments);
  record.system = job.keys["framework"].text();
  if (!job.workload.empty()) record.workload = job.workload;
  for (const auto& [key, value] : job.keys.map()) record.set(key, value);
  for (const std::string& caveat : job.caveats) add_caveat(record, caveat);
  if (arguments.is_on("record_memory_history")) record.use("memory_profiling");
}

}  // namespace flopcast::records
