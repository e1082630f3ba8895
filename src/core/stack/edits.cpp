#include <algorithm>

#include "core/stack/evaluation.h"

namespace flopcast {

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
  for (const auto& [key, formula] : entries_of(rules_->file["edits"])) {
    const Value from = Evaluation(*this, rules_->file, old_keys).compute(formula).value;
    const Value to = Evaluation(*this, rules_->file, new_keys).compute(formula).value;
    if (is_the_same(from, to)) continue;
    if (key.starts_with("ds_config.")) {
      const std::string path(after(key, "."));
      const Value& own = ds_config_["config"].at(path);
      if (!own.is_null() && !own.is<std::string>() && !to.is_null() && !is_the_same(own, to))
        edits.push_back({ds_config_["origin"].text(), path, own, to, true});
      continue;
    }
    const bool by_last_name = !rules_->file["by_last_name"].is_null();
    const StatedSetting* own = launch_.settings.find(key, by_last_name);
    if (own != nullptr) {
      const bool is_on_already = to.is<bool>() && to.truth() && is_the_same(own->value, 1);
      if (!is_the_same(own->value, to) && !is_on_already)
        edits.push_back({own->file, own->spelling, own->value, to});
    } else if (const Value& home = rules_->file["new_settings_under"]; !home.is_null()) {
      // Its defaults may be on, so that what is off has to be said too.
      if (!to.is_null())
        edits.push_back({origin(), contains(key, ".") ? key : home.text() + "." + key, {}, to});
    } else if (!is_off(to) || (!to.is_null() && !is_off(rules_->file["defaults"][key]))) {
      const bool has_hyphens = has_flags && !rules_->file["hyphens"].is_null();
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

}  // namespace flopcast
