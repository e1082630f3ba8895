#include <algorithm>
#include <filesystem>
#include <map>

#include "core/base/error.h"
#include "core/base/threads.h"
#include "core/command/command.h"
#include "records/commands/requests.h"
#include "records/commands/rerun.h"
#include "records/commands/runs.h"
#include "records/commands/views.h"
#include "records/export.h"
#include "records/json_form.h"

namespace flopcast::records {
namespace {

constexpr std::size_t kMostRecords = 20'000;

using Sources = std::map<std::string, Source>;

// Each is a question that a reader who wants to repeat the work would ask.
Value::List checklist(const std::vector<Record>& records, const Sources& sources) {
  Value::List checks;
  const auto check = [&](const char* name, auto applies, auto holds) {
    Count of = 0;
    Count met = 0;
    for (const Record& record : records) {
      const Source& source = sources.at(record.source);
      if (!applies(record, source)) continue;
      ++of;
      met += holds(record, source) ? 1 : 0;
    }
    if (of > 0) checks.emplace_back(Value::Map{{"check", name}, {"met", met}, {"of", of}});
  };
  const auto any = [](const Record&, const Source&) { return true; };
  const auto is_measured = [](const Record& record, const Source&) {
    return record.kind == RecordKind::measurement && !record.metrics.empty();
  };
  const auto is_own = [](const Record&, const Source& source) { return !source.command.empty(); };
  check("origin_known", any, [](const Record&, const Source& source) {
    return !source.sha256.empty() || !source.command.empty();
  });
  check("finished", any,
        [](const Record& record, const Source&) { return record.outcome == Outcome::done; });
  check("machine_named", is_measured,
        [](const Record& record, const Source&) { return !record.machine.empty(); });
  check("spread_known", is_measured, [](const Record& record, const Source&) {
    return record.metrics.front().deviation.has_value();
  });
  check("samples_kept", is_measured, [](const Record& record, const Source&) {
    return !record.metrics.front().samples.empty();
  });
  check("can_rerun", any, is_own);
  check("inputs_kept", is_own, [](const Record&, const Source& source) {
    return std::ranges::all_of(source.inputs,
                               [](const Input& input) { return input.content.has_value(); });
  });
  return checks;
}

bool names_a_file(const Record& record) {
  return std::ranges::any_of(record.parameters.map(), [](const Value::Map::value_type& entry) {
    std::error_code ignored;
    return entry.second.is<std::string>() && std::filesystem::exists(entry.second.text(), ignored);
  });
}

Value::List predictions(const std::vector<Record>& records, const Sources& sources) {
  Value::List points(records.size());
  const auto predict = [&](std::size_t i, RowReader& reader) {
    const Record& record = records[i];
    if (record.outcome != Outcome::done || !sources.at(record.source).command.empty()) return;
    const Value prediction = predict_record(record, reader);
    if (prediction["metrics"].is_null() || prediction["metrics"].list().empty()) return;
    points[i] = Value::Map{{"id", record.id}, {"system", record.system}};
    points[i].merge(prediction["metrics"].list().front());
  };
  // Only this thread's reads are known to the guard of outputs, so it takes those that name files.
  std::vector<char> is_left(records.size());
  const int team = team_size(0);
  parallel_for(team, team, [&](std::size_t first) {
    RowReader reader;
    for (std::size_t i = first; i < records.size(); i += team) {
      is_left[i] = static_cast<char>(names_a_file(records[i]));
      if (is_left[i] == 0) predict(i, reader);
    }
  });
  RowReader reader;
  for (std::size_t i = 0; i < records.size(); ++i) {
    if (is_left[i] != 0) predict(i, reader);
  }
  std::erase_if(points, std::mem_fn(&Value::is_null));
  return points;
}

// Each command runs once, however many records it made.
Value::List reruns(const std::vector<Record>& records, const Sources& sources, Warnings& warnings) {
  Value::List verdicts;
  for (const auto& [key, source] : sources) {
    if (source.command.empty()) continue;
    std::vector<Record> again;
    try {
      Warnings own_warnings;
      again = run_again(source, own_warnings);
    } catch (const InputError& error) {
      warnings.add(Concern::left_out, "{} cannot be run again: {}", source.command, error.what());
    }
    for (const Record& record : records) {
      if (record.source != key) continue;
      Value verdict = Value::Map{{"id", record.id}, {"command", source.command}};
      verdict.merge(agreement(record, again, kUsualRerunTolerance));
      verdicts.push_back(std::move(verdict));
    }
  }
  std::ranges::sort(verdicts, {}, [](const Value& verdict) { return verdict["id"].integer(); });
  return verdicts;
}

// For the Turtle export. The same report twice is noted once.
void note_report(const std::string& path, const std::string& out,
                 const std::vector<Record>& records, const std::vector<std::string>& sources,
                 Warnings& warnings) {
  Source report = Source::now("report");
  std::string keys;
  for (const Record& record : records) keys += record.key;
  report.key = key_of(keys);
  report.path = out;
  try {
    Store store(path, Store::Access::write);
    store.add(report);
    for (const Triple& triple : report_triples(report, sources)) store.add(report.key, triple);
    store.commit();
  } catch (const std::runtime_error& error) {
    warnings.add(Concern::not_saved, "the store does not know of this report: {}", error.what());
  }
}

Answer results_report(const Fields& request) {
  const std::string path = store_path(request);
  const std::string out = read_out(request);
  const bool reruns_too = request.flag("rerun", false);
  const Filter filter = read_filter(request);
  finish_reading(request);
  if (out.empty()) request.fail("out", "is empty; name a file");

  Answer answer;
  std::vector<Record> records;
  std::vector<std::string> keys;
  Sources sources;
  {
    Store store(path, Store::Access::read);
    std::vector<Count> ids = find_some(store, filter);
    if (ids.size() > kMostRecords) {
      answer.warnings.add(Concern::left_out,
                          "the report covers the newest {} of {} records; choose with --system, "
                          "--workload or --where",
                          kMostRecords, ids.size());
      ids.erase(ids.begin(), ids.end() - kMostRecords);
    }
    records = load(store, ids, Store::Detail::whole);
    keys = store.source_keys();
    for (const Record& record : records) sources[record.source];
    std::erase_if(keys, [&](const std::string& key) { return !sources.contains(key); });
    for (const std::string& key : keys)
      sources[key] = store.source(key, reruns_too ? Store::Detail::whole : Store::Detail::brief);
  }

  Value::List described(records.size());
  parallel_for(records.size(), 0, [&](std::size_t i) { described[i] = to_value(records[i]); });
  Value::List origins;
  for (const std::string& key : keys) {
    sources[key].document = {};
    origins.push_back(to_value(sources[key], false));
  }
  answer.document = Value::Map{
      {"store", path},
      {"out", out},
      {"version", FLOPCAST_VERSION},
      {"records", records.size()},
      {"checks", checklist(records, sources)},
      {"sources", std::move(origins)},
      {"predictions", predictions(records, sources)},
      {"reruns", reruns_too ? reruns(records, sources, answer.warnings) : Value::List()}};
  answer.pictures.set("records", std::move(described));
  note_report(path, out, records, keys, answer.warnings);
  return answer;
}

const RegisteredCommand kResultsReport({
    .name = "results report",
    .position = 104,
    .summary = "Write a reproducibility report, as one page",
    .example = "flopcast results report --out report.html --rerun",
    .arguments = {some_ids()},
    .flags = {{"The report",
               {{flag::output, "out", "FILE", "The page", {}, "report.html"},
                flag::on("rerun", "Run flopcast's own records again, and say which agree")}},
              filter_flags()},
    .function = results_report,
    .view = render::results_report_view,
    .drawing = Drawing::own_page,
});

}  // namespace
}  // namespace flopcast::records
