#include "report/charts.h"

#include <fmt/core.h>

#include <algorithm>

#include "report/format.h"

namespace flopcast::report {

Timeline Timeline::of(const Value& picture) {
  Timeline timeline{picture["stages"].integer(), picture["micro_batches"].integer(),
                    picture["micro_batches_drawn"].integer()};
  for (const Value& each : picture["slots"].list()) {
    const Value::List& slot = each.list();
    timeline.passes.push_back({slot[0].integer(), slot[1].text(), slot[2].integer(),
                               slot[3].integer(), slot[4].number(), slot[5].number()});
    timeline.update_start_s = std::max(timeline.update_start_s, timeline.passes.back().end_s);
  }
  timeline.end_s = timeline.update_start_s + std::max(picture["update_s"].number(), 0.0);
  return timeline;
}

std::string Timeline::summary() const {
  std::string text = counted(micro_batches, "micro-batch", "micro-batches");
  if (stages > 1) text += fmt::format(" through {} stages", whole(stages));
  if (micro_batches_drawn < micro_batches)
    text +=
        fmt::format(", cut to {} here since the middle only repeats", whole(micro_batches_drawn));
  return text;
}

}  // namespace flopcast::report
