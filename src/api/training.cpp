#include "api/training.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "io/json.h"
#include "launch/commands.h"
#include "launch/limits.h"
#include "machine/catalogue.h"
#include "search/intervals.h"
#include "workload/models.h"

namespace flopcast::api {
namespace {

// "15T" and "300B" as well as 15e12.
double read_tokens(const Fields& request) {
  constexpr Range kTokens{1, 1e18};
  if (!request.raw("tokens").is<std::string>()) return request.number("tokens", kTokens);
  const std::string text = lowercase(request.text("tokens"));
  const std::size_t suffix = text.empty() ? text.npos : std::string_view("kmbt").find(text.back());
  if (suffix == text.npos) return request.number("tokens", kTokens);
  const std::string spelt_out =
      fmt::format("{}e{}", text.substr(0, text.size() - 1), 3 * (suffix + 1));
  return Fields(Value::Map{{"tokens", spelt_out}}).number("tokens", kTokens);
}

void describe_horizon(Value& out, const Job& job, const Layout& layout, Seconds step,
                      const Horizon& horizon) {
  const double gpu_hours_per_step = layout.gpus * (step / kHour);
  if (horizon.dollars_per_gpu_hour) {
    out.set("dollars_per_billion_tokens",
            *horizon.dollars_per_gpu_hour * gpu_hours_per_step * 1e9 / layout.tokens_per_step());
  }
  if (!horizon.tokens && !horizon.steps) return;
  const double steps = horizon.tokens ? std::ceil(*horizon.tokens / layout.tokens_per_step())
                                      : horizon.steps.value_or(0);
  const double tokens = steps * layout.tokens_per_step();
  const double gpu_hours = steps * gpu_hours_per_step;
  out.set("steps", static_cast<Count>(steps));
  out.set("total_tokens", tokens < 9e18 ? Value(static_cast<Count>(tokens)) : Value(tokens));
  out.set("days", steps * (step / kDay));
  out.set("gpu_hours", gpu_hours);
  out.set("kwh", gpu_hours * (job.machine.gpu.watts + job.machine.host_watts_per_gpu) / 1e3);
  if (horizon.dollars_per_gpu_hour) out.set("dollars", gpu_hours * *horizon.dollars_per_gpu_hour);
}

}  // namespace

Fields with_layout_file(const Fields& request) {
  Fields merged = request;
  if (!merged.has("layout")) return merged;
  const std::string path = merged.text("layout");
  const Value file = read_json(path);
  // What `predict --json` or `plan --json` printed will do.
  const Value& plans = file["plans"];
  const Value& prediction =
      plans.is<Value::List>() && !plans.list().empty() ? plans.list().front() : file;
  const Fields keys(prediction["layout"].is_null() ? prediction : prediction["layout"], path);
  if (keys.has("layout")) keys.fail("layout", "stands inside a layout; remove it");
  merged.fall_back_on(keys);
  return merged;
}

Job requested_job(const Fields& request, std::vector<std::string>& warnings) {
  Transformer model = load_model(request.text("model"), warnings);
  model.mtp_layers = request.integer("mtp_layers", {0, 16}, model.mtp_layers);
  Machine machine = load_machine(request);
  Job job = read_job(std::move(model), std::move(machine), load_framework(request), request);
  const Count context = job.workload.context_length;
  if (context > 0 && job.layout.seq_len > context) {
    warnings.push_back(fmt::format("a length of {} is past the {} positions that {} was made for",
                                   job.layout.seq_len, context, job.workload.name));
  }
  return job;
}

Horizon read_horizon(const Fields& request) {
  Horizon horizon;
  if (request.has("tokens")) horizon.tokens = read_tokens(request);
  if (request.has("steps")) horizon.steps = request.integer("steps", {1, 1e12});
  if (request.has("price")) horizon.dollars_per_gpu_hour = request.number("price", {0, 1e4});
  if (horizon.tokens && horizon.steps)
    request.fail("steps", "and --tokens both say how long to train; keep one");
  return horizon;
}

Value describe(const Job& job, const Layout& layout, const Estimate& estimate,
               const Horizon& horizon) {
  const Memory& memory = estimate.memory;
  const Range interval = shipped_intervals()[regime_of(job, estimate)];
  Value out = Value::Map{{"step_time_s", estimate.step.value},
                         {"step_time_low_s", estimate.step.value * interval.least},
                         {"step_time_high_s", estimate.step.value * interval.most},
                         {"tokens_per_s", layout.tokens_per_step() / estimate.step.value},
                         {"mfu", time_at_peak(job, layout) / estimate.step},
                         {"fits", estimate.fits},
                         {"peak_memory_gib", memory.allocated / kGiB},
                         {"reserved_memory_gib", memory.reserved / kGiB},
                         {"device_memory_gib", memory.device / kGiB},
                         {"headroom_gib", (job.machine.gpu.memory - memory.needed) / kGiB},
                         {"fullest_stage", memory.stage}};
  describe_horizon(out, job, layout, estimate.step, horizon);
  out.set("layout", layout_keys(job, layout));
  out.set("time_breakdown_s", to_value(estimate.time, Seconds(1)));
  out.set("memory_breakdown_gib", to_value(memory.parts, kGiB));
  return out;
}

Value describe_launch(const Job& job, const Layout& layout) {
  const std::string_view obstacle = launch_obstacle(job.framework, job.model, layout);
  if (!obstacle.empty())
    return Value::Map{{"obstacle", fmt::format("{} {}", job.framework.software.name, obstacle)}};
  const Launch launch = launch_command(job, layout);
  Value::List files;
  for (const LaunchFile& file : launch.files)
    files.emplace_back(Value::Map{{"name", file.name}, {"text", file.text}});
  return Value::Map{{"command", launch.command}, {"files", files}, {"notes", launch.notes}};
}

Value assumed_keys(const Job& job, const Layout& layout, const Fields& request,
                   const std::vector<std::string>& chosen) {
  const Value keys = layout_keys(job, layout);
  Value::Map assumed = keys.map();
  std::erase_if(assumed, [&](const auto& entry) {
    return request.has(entry.first) || std::ranges::count(chosen, entry.first) > 0;
  });
  return assumed;
}

Value timeline(const Job& job, const Layout& layout) {
  // A longer step is drawn with fewer micro-batches: its middle only repeats.
  constexpr Count kMostSlots = 100'000;
  std::vector<StageTime> stages;
  const Estimate whole =
      estimate(job.workload, job.machine, job.framework.software, layout, &stages);
  Pipeline pipeline = Pipeline::of(layout);
  const Count groups =
      std::max<Count>(kMostSlots / (3 * pipeline.stages * pipeline.stages * pipeline.chunks), 1);
  pipeline.micro_batches = std::min(pipeline.micro_batches, groups * pipeline.stages);

  // Stragglers stretch everything alike.
  const double stretch = whole.step / (whole.step - whole.time[TimePart::stragglers]);
  Value::List slots;
  for (const Slot& slot : simulate(pipeline, stages)) {
    slots.emplace_back(Value::List{slot.stage, name_of(slot.phase), slot.micro_batch, slot.chunk,
                                   stretch * slot.start.value, stretch * slot.end.value});
  }
  const Seconds update = whole.step - stretch * pipeline_time(Pipeline::of(layout), stages);
  return Value::Map{{"stages", pipeline.stages},
                    {"micro_batches", layout.micro_batches()},
                    {"micro_batches_drawn", pipeline.micro_batches},
                    {"update_s", update.value},
                    // Each is [stage, phase, micro-batch, chunk, start in s, end in s].
                    {"slots", std::move(slots)}};
}

}  // namespace flopcast::api
