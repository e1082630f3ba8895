// Computes a stack's formulas over the settings of one job.
#pragma once

#include <fmt/format.h>
#include <algorithm>

#include "core/base/error.h"
#include "core/io/scan.h"
#include "core/model/catalogue.h"
#include "core/model/limits.h"
#include "core/stack/stack_job.h"

namespace flopcast {

inline std::optional<shell::Unknown> unknown_in(const Value& value) {
  if (value.is<std::string>()) return shell::Unknown::in(value.text());
  for (const Value& item : value.is<Value::List>() ? value.list() : Value::List()) {
    if (auto unknown = unknown_in(item)) return unknown;
  }
  return {};
}

inline bool is_the_same(const Value& a, const Value& b) { return as_word(a) == as_word(b); }

inline bool is_off(const Value& value) {
  return value.is_null() || (value.is<bool>() && !value.truth());
}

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

}  // namespace flopcast
