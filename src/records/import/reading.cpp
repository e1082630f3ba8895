#include "records/import/reading.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/progress.h"
#include "core/io/json.h"
#include "records/import/megatron_timers.h"

namespace flopcast::records {
namespace {

constexpr std::size_t kMostLeftOut = 1000;
constexpr std::size_t kMostWarnings = 100;

// Stores hold these keys, so what goes into one must never change. Release 0.1.0 did not read
// Megatron's timers.
std::string content_key(const Record& record) {
  Value::List content{name_of(record.kind), name_of(record.outcome), record.system, record.workload,
                      record.machine};
  for (const Value* map : {&record.parameters, &record.notes}) {
    Value::Map sorted = map->map();
    std::ranges::sort(sorted, {}, &Value::Map::value_type::first);
    content.emplace_back(std::move(sorted));
  }
  for (const Metric& metric : record.metrics) {
    if (metric.name.starts_with(kTimerPrefix) && record.find("step_time_s") != nullptr) continue;
    content.insert(content.end(), {metric.name, metric.value, metric.deviation.value_or(0)});
    content.emplace_back(Value::List(metric.samples.begin(), metric.samples.end()));
  }
  return key_of(to_compact_json(std::move(content)));
}

}  // namespace

Reading::Reading(InputFile& input, const std::string& format, Sink& sink, DecimalMark mark)
    : file(input),
      decimal_mark(mark),
      sink_(sink),
      source_(Source::now(format)),
      report_{input.path(), format} {
  source_.path = file.path();
}

void Reading::set_format(const std::string& format) { report_.format = source_.format = format; }

void Reading::add(const Source& source, Record record) {
  check_interrupt();
  if (record.key.empty()) {
    record.note_techniques();
    record.key = content_key(record);
  }
  record.source = source.key;
  ++report_.records[sink_.add(source, record)];
  report_.first_id = report_.first_id == 0 ? record.id : std::min(report_.first_id, record.id);
  report_.last_id = std::max(report_.last_id, record.id);
}

void Reading::add(const Source& source, const Triple& triple) {
  ++report_.statements[sink_.add(source, triple)];
}

void Reading::leave_out(std::size_t line, std::string_view reason) {
  ++report_.left_out_count;
  if (report_.left_out.size() < kMostLeftOut)
    report_.left_out.push_back({line, valid_utf8(reason)});
}

void Reading::warn(const std::string& warning) {
  std::vector<std::string>& said = report_.warnings;
  if (said.size() < kMostWarnings && std::ranges::count(said, warning) == 0)
    said.push_back(warning);
}

FileReport Reading::finish() {
  if (report_.records.total() + report_.statements.total() == 0 && !report_.left_out.empty()) {
    const LeftOut& first = report_.left_out.front();
    refuse("{}{}: {}; nothing else in the file can be used either", file.path(),
           first.line > 0 ? fmt::format(", line {}", first.line) : "", first.reason);
  }
  source_.sha256 = file.sha256();
  sink_.finish(source_);
  return report_;
}

}  // namespace flopcast::records
