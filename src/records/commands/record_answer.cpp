#include "records/commands/record_answer.h"

#include <fmt/core.h>

#include "core/io/json.h"
#include "core/io/scan.h"
#include "core/stack/stacks.h"
#include "records/commands/requests.h"
#include "records/inputs.h"

namespace flopcast::records {
namespace {

// A script's variable may be a secret, unless it is a number. The job is kept with them filled in.
void hide_variables(Source& source) {
  const Value variables = source.request["var"];
  for (const auto& [name, value] : entries_of(variables)) {
    if (as_number(value)) continue;
    source.request.merge(Value::Map{{"var", Value::Map{{name, "hidden"}}}});
    source.command_line = "";
  }
}

Answer run_and_record(const Command& command, const Value& request, const Fields& how) {
  const std::string store = store_path(how);
  Store::check(store);
  Capture capture;
  Answer answer = command(Fields(request));
  if (answer.is_silent) return answer;

  Source source = Source::now("command");
  source.command = command.name;
  source.command_line = how.text("command_line", "");
  source.request = request;
  hide_variables(source);
  source.host = describe_host();
  source.document = answer.document;
  source.inputs = capture.take_inputs();
  const Value& seed = answer.document["seed"].is_null() ? request["seed"] : answer.document["seed"];
  if (!seed.is_null()) source.seed = seed.is<std::string>() ? seed.text() : to_compact_json(seed);

  Value::Map settings = source.request.map();
  std::erase_if(settings, [&](const Value::Map::value_type& entry) {
    return entry.second.is<std::string>() && capture.is_output(entry.second.text());
  });
  try {
    const Value ids = add_to_store(store, source, findings(command, settings, answer.document));
    answer.document.set("recorded", Value::Map{{"store", store}, {"ids", ids}});
  } catch (const std::runtime_error& error) {
    // The answer may have taken hours, so it is printed all the same.
    answer.warnings.add(Concern::not_saved, "this answer is NOT recorded: {}", error.what());
    answer.has_failed = true;
  }
  return answer;
}

}  // namespace

Value::List add_to_store(const std::string& path, const Source& source,
                         std::vector<Record> records) {
  Store store(path, Store::Access::write);
  store.add(source);
  Value::List ids;
  for (Record& record : records) {
    record.source = source.key;
    record.key = key_of(fmt::format("{} {}", source.key, record.line));
    ids.emplace_back(store.add(record));
  }
  store.commit();
  return ids;
}

Answer answer_and_record(const Command& command, const Fields& request) {
  Value::Map own = request.all().map();
  const auto is_ours = [](const auto& entry) {
    return entry.first == "record" || entry.first == "store" || entry.first == "command_line";
  };
  if (!command.is_recordable() || std::erase_if(own, is_ours) == 0) return command(request);
  if (!request.flag("record", request.has("store"))) return command(Fields(own));
  return run_and_record(command, own, request);
}

}  // namespace flopcast::records
