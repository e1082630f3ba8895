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
#include "core/model/limits.h"
#include "core/render/command_line.h"
#include "core/stack/stacks.h"

namespace flopcast {
namespace {

constexpr std::string_view kRecorded = R"({"format":1,"stated_job":)";

std::optional<shell::Unknown> unknown_in(const Value& value) {
  if (value.is<std::string>()) return shell::Unknown::in(value.text());
  for (const Value& item : value.is<Value::List>() ? value.list() : Value::List()) {
    if (auto unknown = unknown_in(item)) return unknown;
  }
  return {};
}

bool is_the_same(const Value& a, const Value& b) { return as_word(a) == as_word(b); }

bool is_off(const Value& value) { return value.is_null() || (value.is<bool>() && !value.truth()); }

std::map<std::string, std::string> given_variables(const Fields& flags) {
  std::map<std::string, std::string> variables;
  const Fields given = flags.child("var");
  for (const std::string& name : given.keys()) variables[name] = as_word(given.raw(name));
  return variables;
}

}  // namespace

// Computes a stack's formulas over the settings.
class StackJob::Evaluation {
 public:
  Evaluation(const StackJob& job, const Value& stack, const Value& given)
      : job_(job), stack_(stack), given_(given) {}

  Term compute(const Value& formula) {
    if (!formula.is<std::string>()) return {formula};
    if (++depth_ > 100) refuse("the formula `{}` depends on itself", formula.text());
    Term term = evaluate(formula.text(), [&](const std::string& name) { return look_up(name); });
    --depth_;
    return term;
  }

  // It is asked for only where the value itself is needed.
  Value known(const Term& term) const {
    const std::optional<shell::Unknown> unknown = unknown_in(term.value);
    if (!unknown) return term.value;
    std::string hint =
        job_.files_.sources ? ", or name the file that it sources in a first --from" : "";
    if (const auto& empty = job_.files_.taken_as_empty; !empty.empty())
      hint += fmt::format(" (it also tests {}, taken as empty)",
                          listed(shell::Words(empty.begin(), empty.end()), "and"));
    refuse("{}: {} needs {}; give --var {}=VALUE{}", job_.origin(), term.key, unknown->described(),
           unknown->name, hint);
  }

  Value key(const std::string& name) {
    if (const Value& given = given_[name]; !given.is_null()) return given;
    if (const Value& noted = job_.files_.annotations[name]; !noted.is_null()) return noted;
    if (const Value* done = keys_.find(name)) return *done;
    Value value = known(compute(stack_["keys"][name]));
    if (value.is<bool>()) value = value.truth() ? 1 : 0;
    keys_.set(name, value);
    return value;
  }

  // A key that differs among the layers becomes a pattern.
  Value shape() {
    Value shape;
    for (const auto& [name, formula] : entries_of(stack_["shape"])) {
      if (const Value& given = given_[name]; !given.is_null() && name == "vocab") {
        shape.set(name, given);
        continue;
      }
      const Count layers = shape["layers"].is_null()
                               ? 1
                               : Term{shape["layers"], "layers", job_.origin()}.integer(kLayers);
      Value::List values;
      looks_at_layer_ = false;
      for (layer_ = 0; layer_ < layers && (layer_ == 0 || looks_at_layer_); ++layer_)
        values.push_back(known(compute(formula)));
      const auto is_first = [&](const Value& each) { return is_the_same(each, values[0]); };
      if (!std::ranges::all_of(values, is_first)) {
        shape.set(name, values);
      } else if (!values[0].is_null()) {
        shape.set(name, values[0]);
      }
    }
    layer_ = 0;
    return shape;
  }

 private:
  Term look_up(const std::string& name) {
    const std::string_view origin = job_.origin();
    if (name == "layer") return looks_at_layer_ = true, Term{layer_, name, origin};
    if (name == "ds_config") return {job_.ds_config_["config"], name, origin};
    if (name.starts_with("ds_config."))
      return {job_.ds_config_["config"].at(after(name, ".")), name, origin};
    if (name.starts_with("job.")) {
      const std::string own(after(name, "."));
      const Value value = key(own);
      if (own == "gpus" && value.is_null())
        refuse("{}: does not say how many GPUs the job has; give --gpus", origin);
      return {value, own, origin};
    }
    if (name.starts_with("vocabulary."))
      return vocabulary_of(look_up(std::string(after(name, "."))));
    if (name.starts_with("words.")) {
      Term term = look_up(std::string(after(name, ".")));
      if (!term.is_null()) term.value = lowercase(as_word(term.value));
      return term;
    }
    if (name == "model_layers" || name == "model_width") {
      Warnings ignored;
      const std::string own = as_word(key("model"));
      if (own.empty()) return {};
      const Transformer model = load_model(
          given_["model"].is_null() ? model_named_in(own, job_.origin(), ignored) : own, ignored);
      return {name == "model_width" ? model.hidden : Count(model.layers.size()), name, origin};
    }
    if (const Value* formula = stack_["terms"].find(name)) return compute(*formula);
    const bool by_last_name = !stack_["by_last_name"].is_null();
    if (name.starts_with("has.")) {
      const std::string_view own = after(name, ".");
      const auto next = job_.launch_.settings.all().lower_bound(std::string(own) + ".");
      return {job_.launch_.settings.find(own, by_last_name) != nullptr ||
              (next != job_.launch_.settings.all().end() &&
               next->first.starts_with(std::string(own) + "."))};
    }
    const bool is_raw = name.starts_with("raw.");
    const std::string own(is_raw ? after(name, ".") : name);
    const StatedSetting* setting = job_.launch_.settings.find(own, by_last_name);
    if (setting == nullptr) return {compute(stack_["defaults"][own]).value, own, origin};
    Term term{setting->value, setting->spelling, setting->file};
    if (!is_raw) term.value = known(term);
    return term;
  }

  static Term vocabulary_of(Term name) {
    const std::string model =
        name.value.is<std::string>() ? catalogue_model_like(name.value.text()) : "";
    Warnings ignored;
    name.value = model.empty() ? Value() : load_model(model, ignored).vocab;
    return name;
  }

  const StackJob& job_;
  const Value& stack_;
  const Value& given_;
  Value keys_;
  Count layer_ = 0;
  bool looks_at_layer_ = false;
  int depth_ = 0;
};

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
  stack_name_ = chosen->second->name;
  stack_ = &chosen->second->file;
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
    Evaluation evaluation(*this, *stack_, none);
    const Term named = evaluation.compute((*stack_)["ds_config"]);
    if (!named.value.is<std::string>()) return;
    path = files_.locate(named.value.text(), origin());
    if (path.empty() && !(*stack_)["may_lack_ds_config"].is_null()) {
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
  if (files_.texts.contains(path) && !origin().empty()) path = origin();
  if (unknown) {
    refuse("{}: its ds_config needs {}; give --var {}=VALUE", path, unknown->described(),
           unknown->name);
  }
  ds_config_ = Value::Map{{"origin", path}, {"config", parse_hjson(text, path, warnings)}};
}

bool StackJob::is_known(const std::string& key) const {
  const auto& read = find_stack(stack_name_).read;
  if ((*stack_)["by_last_name"].is_null()) return read.contains(key);
  for (std::string_view rest = key; !rest.empty(); rest = after(rest, ".")) {
    if (read.contains(rest)) return true;
  }
  return false;
}

void StackJob::name_the_rest(Warnings& warnings) const {
  const std::vector<std::string>& harmless = find_stack(stack_name_).harmless;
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
  if (const auto& empty = files_.taken_as_empty; !empty.empty()) {
    warnings.add(Concern::assumed, "{}: tests {}, taken as empty; --var gives a value", origin(),
                 listed(shell::Words(empty.begin(), empty.end()), "and"));
  }
}

Value StackJob::keys(const Fields& flags, Warnings& warnings) const {
  Evaluation evaluation(*this, *stack_, flags.all());
  const auto applies = [&](const std::string& key, const Value& rule) {
    if (rule.is_null()) return false;
    if (!rule["if"].is_null()) return evaluation.compute(rule["if"]).truth();
    return !is_off(evaluation.compute("raw." + key).value);
  };
  for (const auto& [key, rule] : entries_of((*stack_)["refusals"])) {
    if (applies(key, rule)) refuse("{}: {} {}", origin(), key, rule["say"].text());
  }
  for (const auto& [key, rule] : entries_of((*stack_)["warnings"])) {
    if (applies(key, rule))
      warnings.add(Concern::not_priced, "{}: {} {}", origin(), key, rule["say"].text());
  }

  Value keys = files_.annotations.is_null() ? Value::Map() : files_.annotations;
  for (const auto& entry : entries_of((*stack_)["keys"])) {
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
                            !flags.has("precision") && (*stack_)["kind"].text() == "serving";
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

std::vector<SettingEdit> StackJob::edits(const Value& old_keys, const Value& new_keys) const {
  std::vector<SettingEdit> edits;
  const bool has_flags = launch_.settings.find("program") != nullptr &&
                         std::ranges::any_of(launch_.settings.all(), [&](const auto& entry) {
                           return entry.second.spelling.starts_with("--") &&
                                  entry.second.file == origin() && entry.first != "config" &&
                                  is_known(entry.first);
                         });
  // A new setting joins the config that a script names.
  const auto main_file = [&] {
    for (const auto& [key, setting] : launch_.settings.all()) {
      if (is_known(key) && !key.starts_with("launcher.") && !setting.file.ends_with(".json") &&
          setting.file != origin())
        return launch_.settings.find("program") != nullptr ? setting.file : origin();
    }
    return origin();
  };
  for (const auto& [key, formula] : entries_of((*stack_)["edits"])) {
    const Value from = Evaluation(*this, *stack_, old_keys).compute(formula).value;
    const Value to = Evaluation(*this, *stack_, new_keys).compute(formula).value;
    if (is_the_same(from, to)) continue;
    if (key.starts_with("ds_config.")) {
      const std::string path(after(key, "."));
      const Value& own = ds_config_["config"].at(path);
      if (!own.is_null() && !own.is<std::string>() && !to.is_null() && !is_the_same(own, to))
        edits.push_back({ds_config_["origin"].text(), path, own, to, true});
      continue;
    }
    const bool by_last_name = !(*stack_)["by_last_name"].is_null();
    const StatedSetting* own = launch_.settings.find(key, by_last_name);
    if (own != nullptr) {
      const bool is_on_already = to.is<bool>() && to.truth() && is_the_same(own->value, 1);
      if (!is_the_same(own->value, to) && !is_on_already)
        edits.push_back({own->file, own->spelling, own->value, to});
    } else if (const Value& home = (*stack_)["new_settings_under"]; !home.is_null()) {
      // Its defaults may be on, so that what is off has to be said too.
      if (!to.is_null())
        edits.push_back({origin(), contains(key, ".") ? key : home.text() + "." + key, {}, to});
    } else if (!is_off(to) || (!to.is_null() && !is_off((*stack_)["defaults"][key]))) {
      const bool has_hyphens = has_flags && !(*stack_)["hyphens"].is_null();
      edits.push_back({has_flags ? origin() : main_file(),
                       (has_flags ? "--" : "") + (has_hyphens ? flag_of_key(key) : key),
                       {},
                       to});
    }
  }
  return edits;
}

StackJob StackJob::with(const std::vector<SettingEdit>& edits) const {
  StackJob edited = *this;
  for (const SettingEdit& edit : edits) {
    if (edit.is_in_ds_config) {
      edited.ds_config_.merge_at("config." + edit.key, edit.to);
    } else if (edit.to.is_null()) {
      edited.launch_.settings.erase(edit.key);
    } else {
      edited.launch_.settings.set(edit.key, edit.to, edit.file);
    }
  }
  return edited;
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
  return Value::Map{{"stack", stack_name_},
                    {"origin", origin()},
                    {"annotations", files_.annotations},
                    {"ds_config", config},
                    {"settings", settings}};
}

void StackJob::restore(const Value& record) {
  const Fields keys(record, "a record's job");
  stack_name_ = keys.text("stack");
  stack_ = &find_stack(stack_name_).file;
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

}  // namespace flopcast
