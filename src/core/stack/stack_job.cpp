#include "core/stack/stack_job.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>
#include <filesystem>

#include <utility>
#include "core/base/error.h"
#include "core/command/answer.h"
#include "core/io/ds_file.h"
#include "core/io/files.h"
#include "core/io/hjson.h"
#include "core/io/json.h"
#include "core/io/scan.h"
#include "core/model/catalogue.h"
#include "core/render/command_line.h"
#include "core/stack/evaluation.h"

namespace flopcast {
namespace {

constexpr std::string_view kRecorded = R"({"format":1,"stated_job":)";

std::map<std::string, std::string> given_variables(const Fields& flags) {
  std::map<std::string, std::string> variables;
  const Fields given = flags.child("var");
  for (const std::string& name : given.keys()) variables[name] = as_word(given.raw(name));
  return variables;
}

std::string annotation_of(const Value& keys) {
  constexpr std::size_t kWidest = 96;
  std::string lines;
  std::string line;
  for (const auto& [key, value] : entries_of(keys)) {
    // A shape has no name to give, and a file that Python wrote for one call does not last.
    if (value.is_null() || value.is<Value::Map>() || contains(as_word(value), "/flopcast-"))
      continue;
    std::string word = fmt::format(" {}={}", key, shell_quoted(as_word(value)));
    std::ranges::replace(word, '\n', ' ');
    if (!line.empty() && line.size() + word.size() > kWidest)
      lines += std::exchange(line, "") + '\n';
    line += (line.empty() ? std::string(kAnnotation) : "") + word;
  }
  return line.empty() ? lines : lines + line + '\n';
}

}  // namespace

StackJob::StackJob(const Fields& flags, JobKind kind, Warnings& warnings) {
  const std::vector<std::string> paths = texts_of(flags, "from");
  const std::map<std::string, std::string> variables = given_variables(flags);
  // Its text is kept, since a pipe can be read only once.
  const std::string first = files_.text_of(paths.front());
  if (first.starts_with(kRecorded)) {
    restore(parse_json(first, paths.front())["stated_job"]);
  } else {
    const Stacks stacks = all_stacks();
    files_ = read_stated_files(paths, variables, {{paths.front(), first}}, stacks);
    choose_launch(kind, stacks, warnings);
    find_ds_config(warnings);
    name_the_rest(warnings);
    for (const auto& variable : variables) {
      const auto has_it = [&](const auto& file) { return contains(file.second, variable.first); };
      if (std::ranges::none_of(files_.texts, has_it))
        warnings.add(Concern::ignored, "--var {} is in no file that --from names", variable.first);
    }
  }
  note_content(paths.front(), [&] {
    return to_compact_json(Value::Map{{"format", 1}, {"stated_job", recorded()}});
  });
}

StackJob::StackJob(const std::string& script, FileTexts files, const std::string& stack) {
  Warnings ignored;
  files[""] = script;
  const Stacks stacks{&find_stack(stack)};
  files_ = read_stated_files({""}, {}, std::move(files), stacks);
  choose_launch(JobKind::training, stacks, ignored);
  find_ds_config(ignored);
}

void StackJob::choose_launch(JobKind kind, const Stacks& stacks, Warnings& warnings) {
  const Value none;
  std::vector<std::pair<const StatedLaunch*, const StackRules*>> found;
  for (const StatedLaunch& launch : files_.launches) {
    launch_ = launch;
    const auto stack = std::ranges::find_if(stacks, [&](const StackRules* each) {
      return Evaluation(*this, each->file, none).compute(each->file["when"]).truth();
    });
    if (stack != stacks.end()) found.emplace_back(&launch, *stack);
  }
  const StatedLaunch& last = files_.launches.back();
  if (found.empty() && !(files_.annotations.is_null() && files_.ds_config.empty()))
    found.emplace_back(&last, &find_stack("_" + std::string(name_of(kind))));
  const auto is_of_kind = [&](const auto& each) {
    return each.second->file["kind"].text() == name_of(kind);
  };
  const auto chosen = std::ranges::find_if(found, is_of_kind);
  for (const StatedLaunch& launch : files_.launches) {
    const bool is_given = files_.launches.back().settings.find("program") == nullptr;
    if (!launch.missing.empty() && !is_given && (chosen == found.end() || chosen->first == &launch))
      refuse("{}: names {}, which is not there; give it in another --from", launch.origin,
             in_quotes(launch.missing[0]));
  }
  if (chosen == found.end() && !found.empty()) {
    refuse("{}: is a job of {}; use flopcast {}", last.origin, found[0].second->name,
           kind == JobKind::training ? "inference" : "predict or plan");
  }
  if (chosen == found.end()) {
    refuse(
        "{}: holds no job of a stack that is known (docs/own-files.md); check the file, or give "
        "the job as flags",
        last.origin);
  }
  launch_ = *chosen->first;
  rules_ = chosen->second;
  const auto commands = std::ranges::count_if(found, [&](const auto& each) {
    return is_of_kind(each) && each.first->settings.find("program") != nullptr;
  });
  if (commands > 1)
    warnings.add(Concern::left_out, "{}: may start {} jobs, and only the first is read", origin(),
                 commands);
}

void StackJob::find_ds_config(Warnings& warnings) {
  const Value none;
  std::string path = files_.ds_config;
  // Hugging Face's Trainer takes the config itself in place of its path.
  for (const auto& [key, setting] : StatedSettings::Map(launch_.settings.all())) {
    if (!path.empty() || !key.starts_with("deepspeed.")) continue;
    ds_config_.set("origin", setting.file);
    ds_config_.merge_at("config." + std::string(after(setting.spelling, ".")), setting.value);
    launch_.settings.erase(key);
  }
  if (path.empty()) {
    Evaluation evaluation(*this, rules_->file, none);
    const Term named = evaluation.compute(rules_->file["ds_config"]);
    if (!named.value.is<std::string>()) return;
    path = files_.locate(named.value.text(), origin());
    if (path.empty() && !rules_->file["may_lack_ds_config"].is_null()) {
      return warnings.add(Concern::assumed,
                          "{}: is read without the ds_config that {} names, which is not there; "
                          "give it in another --from",
                          origin(), named.key);
    }
    if (path.empty()) {
      refuse("{}: the ds_config that {} names is not there; give it in another --from", origin(),
             named.key);
    }
  }
  const std::string text = files_.text_of(path);
  const std::optional<shell::Unknown> unknown = shell::Unknown::in(text);
  // A here-document's name may hold what is unknown, and is of no use.
  if (files_.written.contains(path) && !origin().empty()) path = origin();
  if (unknown) {
    refuse("{}: its ds_config needs {}; give --var {}=VALUE", path, unknown->described(),
           unknown->name);
  }
  ds_config_ = Value::Map{{"origin", path}, {"config", parse_hjson(text, path, warnings)}};
}

bool StackJob::is_known(const std::string& key) const {
  const auto& read = rules_->read;
  if (rules_->file["by_last_name"].is_null()) return read.contains(key);
  for (std::string_view rest = key; !rest.empty(); rest = after(rest, ".")) {
    if (read.contains(rest)) return true;
  }
  return false;
}

void StackJob::name_the_rest(Warnings& warnings) const {
  const std::vector<std::string>& harmless = rules_->harmless;
  std::vector<std::string> rest;
  for (const auto& [key, setting] : launch_.settings.all()) {
    const std::string last = key.substr(key.rfind('.') + 1);
    const auto covers = [&, &key = key](const std::string& glob) {
      return fnmatch(glob.c_str(), key.c_str(), 0) == 0 ||
             fnmatch(glob.c_str(), last.c_str(), 0) == 0;
    };
    // A log prints every default too, so there only the stack's own warnings name what is unpriced.
    if (!is_off(setting.value) && !files_.logs.contains(setting.file) && !is_known(key) &&
        std::ranges::none_of(harmless, covers) && !shell::Unknown::in(key))
      rest.push_back(setting.spelling.substr(0, 64));
  }
  if (!rest.empty()) {
    warnings.add(Concern::not_priced, "{}: {} not priced", origin(),
                 listed(rest, "and") + (rest.size() == 1 ? " is" : " are"));
  }
  std::set<std::string> loose;
  for (const std::string& word : launch_.loose)
    loose.insert(shell::Unknown::in(word).value_or(shell::Unknown()).described());
  for (const std::string& each : loose)
    warnings.add(Concern::assumed, "{}: is read without {}; --var gives it", origin(), each);
  if (files_.sources) {
    warnings.add(Concern::assumed,
                 "{}: is read without what it sources; give that in another --from", origin());
  }
  if (const auto& empty = files_.taken_as_empty; !empty.empty()) {
    warnings.add(Concern::assumed, "{}: tests {}, taken as empty; --var gives a value", origin(),
                 listed(shell::Words(empty.begin(), empty.end()), "and"));
  }
}

Value StackJob::keys(const Fields& flags, Warnings& warnings) const {
  Evaluation evaluation(*this, rules_->file, flags.all());
  const auto applies = [&](const std::string& key, const Value& rule) {
    if (rule.is_null()) return false;
    if (!rule["if"].is_null()) return evaluation.compute(rule["if"]).truth();
    return !is_off(evaluation.compute("raw." + key).value);
  };
  for (const auto& [key, rule] : entries_of(rules_->file["refusals"])) {
    if (applies(key, rule)) refuse("{}: {} {}", origin(), key, rule["say"].text());
  }
  for (const auto& [key, rule] : entries_of(rules_->file["warnings"])) {
    if (applies(key, rule))
      warnings.add(Concern::not_priced, "{}: {} {}", origin(), key, rule["say"].text());
  }

  Value keys = files_.annotations.is_null() ? Value::Map() : files_.annotations;
  for (const auto& entry : entries_of(rules_->file["keys"])) {
    if (!flags.all()[entry.first].is_null()) continue;
    if (const Value value = evaluation.key(entry.first); !value.is_null())
      keys.set(entry.first, value);
  }
  for (const auto& entry : flags.all().map()) keys.erase(entry.first);
  std::vector<std::string> noted;
  for (const auto& entry : entries_of(files_.annotations)) {
    if (flags.all()[entry.first].is_null()) noted.push_back(entry.first);
  }
  if (!noted.empty()) {
    warnings.add(Concern::assumed, "{}: its comment `{}` decides {}", origin(), kAnnotation,
                 listed(noted, "and"));
  }
  if (!ds_config_.is_null() && flags.all()["deepspeed"].is_null())
    keys.set("deepspeed", ds_config_);
  if (!flags.all()["model"].is_null()) return keys;

  if (!keys["model"].is_null()) {
    const std::string name = as_word(keys["model"]);
    keys.set("model", model_named_in(name, origin(), warnings));
    const bool lacks_type = keys["precision"].is_null() && keys["load_precision"].is_null() &&
                            !flags.has("precision") && rules_->file["kind"].text() == "serving";
    if (lacks_type && sounds_quantised(name) && keys["model"].text() != name)
      refuse("{}: its model {} is quantised, and not here; give --precision", origin(),
             in_quotes(name));
  } else if (Value shape = evaluation.shape(); !shape["layers"].is_null()) {
    if (shape["vocab"].is_null())
      refuse("{}: does not say the tokenizer's size; give --set vocab=N, or the MODEL", origin());
    shape.set("model", std::filesystem::path(origin()).stem().string());
    keys.set("model", std::move(shape));
  } else {
    refuse("{}: does not say which model it is; give the MODEL before --from", origin());
  }
  return keys;
}

// Only the settings that some formula reads: the rest may be secrets.
Value StackJob::recorded() const {
  Value::List settings;
  for (const auto& [key, setting] : launch_.settings.all()) {
    if (is_known(key))
      settings.emplace_back(Value::List{setting.spelling, setting.value, setting.file});
  }
  Value config = ds_config_;
  Warnings ignored;
  if (!config.is_null())
    config.set("config", ds_file_of(config["config"], config["origin"].text(), ignored).recorded());
  return Value::Map{{"stack", stack()},
                    {"origin", origin()},
                    {"annotations", files_.annotations},
                    {"ds_config", config},
                    {"settings", settings}};
}

void StackJob::restore(const Value& record) {
  const Fields keys(record, "a record's job");
  rules_ = &find_stack(keys.text("stack"));
  launch_.origin = keys.text("origin");
  files_.annotations = keys.child("annotations").all();
  if (keys.has("ds_config")) {
    const Fields config = keys.child("ds_config");
    ds_config_ = Value::Map{{"origin", config.text("origin")}, {"config", config.raw("config")}};
  }
  const Fields settings = keys.items("settings");
  for (const std::string& position : settings.keys()) {
    const Fields setting = settings.items(position);
    launch_.settings.set(setting.text("0"), setting.raw("1"), setting.text("2"));
  }
}

std::vector<Flag> own_file_flags() {
  return {flag::repeated(
              {flag::file, "from", "FILE",
               "Your own launch script, config or log, which is never run; flags override it"}),
          flag::repeated({flag::settings, "var", "NAME=VALUE",
                          "A variable of that script, or what a command in it would print"})};
}

bool names_own_files(const Fields& flags) {
  if (flags.has("from")) return true;
  if (flags.has("var")) flags.fail("var", "goes with a script; give --from, or leave it out");
  if (!flags.has("model")) refuse("MODEL is required; name one, or your own file with --from");
  return false;
}

Fields with_stack_job(const Fields& flags, JobKind kind, Warnings& warnings) {
  if (!names_own_files(flags)) return flags;
  const StackJob job(flags, kind, warnings);
  return with_stated_keys(flags, job.keys(flags, warnings), job.origin());
}

Fields with_stated_keys(Fields flags, const Value& keys, const std::string& origin) {
  flags.fall_back_on(Fields(keys, origin));
  flags.allow({"from", "var"});
  if (keys["model"].is<Value::Map>()) flags.allow({"vocab"});
  return flags;
}

Value describe_annotated(const Launch& launch, const Value& unsaid) {
  Value::List files;
  for (const LaunchFile& file : launch.files)
    files.emplace_back(Value::Map{{"name", file.name}, {"text", file.text}});
  return Value::Map{{"release", launch.release},
                    {"command", annotation_of(unsaid) + launch.command},
                    {"files", files},
                    {"notes", launch.notes}};
}

}  // namespace flopcast
