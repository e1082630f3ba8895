#include "records/import/megatron_timers.h"

#include <fmt/core.h>
#include <algorithm>

namespace flopcast::records {

std::string timer_metric(Timer timer, bool is_least) {
  return fmt::format("{}{}{}_s", kTimerPrefix, snake_case(name_of(timer)), is_least ? "_min" : "");
}

void MegatronTimers::read(std::string_view line) {
  // Until 2022 one rank printed all its timers on one line.
  if (const std::string_view timers = after(line, "time (ms) |"); !timers.empty()) {
    for (const std::string_view timer : split(timers, '|'))
      add(before(timer, ":"), after(timer, ":"));
  } else if (contains(line, "..: ")) {
    const std::string_view label = before(line, " ..");
    add(label.substr(label.rfind(' ') + 1), after(line, "..: "));
  }
}

void MegatronTimers::add(std::string_view name, std::string_view milliseconds) {
  constexpr auto kOfGradients =
      spelt("backward-params-all-reduce", "grads-all-reduce", "grads-reduce-scatter");
  if (std::ranges::count(kOfGradients, name) > 0) name = name_of(Timer::gradients);
  constexpr auto kNames = names(Timer{});
  const auto* known = std::ranges::find(kNames, name);
  if (known == kNames.end()) return;
  const auto keep = [&](bool is_least, std::string_view label) {
    const auto timer = static_cast<Timer>(known - kNames.begin());
    if (const auto time = number_after(milliseconds, label); time >= 0)
      seconds_[timer_metric(timer, is_least)].add(scaled(time, 1e-3));
  };
  const bool is_range = milliseconds.starts_with('(');
  keep(false, is_range ? "," : "");
  if (is_range) keep(true, "(");
}

void MegatronTimers::add_metrics(Record& record) const {
  for (const auto& [name, readings] : seconds_) record.add(name, readings.median());
}

}  // namespace flopcast::records
