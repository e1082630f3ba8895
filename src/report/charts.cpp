#include "report/charts.h"

#include <algorithm>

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

}  // namespace flopcast::report
