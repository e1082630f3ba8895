#include "serving/fit/runs.h"

#include "core/base/error.h"
#include "core/model/catalogue.h"
#include "core/model/readers.h"
#include "core/model/vision.h"
#include "serving/engines/releases.h"

namespace flopcast::serving {
namespace {

constexpr Range kRequests{1, 1 << 14};
constexpr Count kMostRequests = 1 << 18;
constexpr Range kTokens{1, 1 << 20};
constexpr Range kGpus{1, 1 << 16};
// A saturated engine is given so many times the requests that it can run at once.
constexpr Count kWaves = 3;

enum class Mode { latency, static_batch, fixed_concurrency, max_throughput, fixed_rate };
constexpr auto names(Mode) {
  return spelt("latency", "static_batch", "fixed_concurrency", "max_throughput", "fixed_rate");
}

// Published checkpoints have block scales if they have experts.
DataType read_format(const Fields& row, const Transformer& shape) {
  const auto format = row.among("precision", kServedWeightTypes, DataType::bf16);
  return format == DataType::fp8 && shape.has_experts() ? DataType::fp8_block : format;
}

// Packaged servers that do not name their engine, as NIM, mostly run TensorRT-LLM's C++ runtime.
EngineFile engine_of(const Fields& row) {
  row.allow({"year"});
  return EngineFile(row.has("engine") ? row : lone_flag("year", 2024), "tensorrt-llm");
}

Pool read_pool(const Fields& row, Replica replica) {
  ServingLayout& layout = replica.layout;
  layout.pp = row.integer("pp", {1, 1.0 * replica.model->layer_count()}, 1);
  const Count gpus = row.integer("gpus", kGpus, row.integer("tp", kGpus, 1) * layout.pp);
  layout.tp = row.integer("tp", kGpus, std::max<Count>(gpus / layout.pp, 1));
  layout.ep = row.integer("ep", {1, std::max<double>(replica.model->shape.moe().experts, 1)}, 1);
  layout.attention_dp = row.flag("attention_dp", layout.tp == 1 && layout.ep > 1);
  if (layout.attention_dp) layout.tp = std::max(layout.tp, layout.ep);
  if (layout.tp % layout.ep != 0) row.fail("ep", "does not divide tp; use a divisor");
  if (const Count parts = layout.tp / layout.ep; row.integer("expert_tp", kGpus, parts) != parts)
    row.fail("expert_tp", fmt::format("is not tp / ep; use {}", parts));
  if (gpus % layout.gpus() != 0)
    row.fail("gpus", fmt::format("is no multiple of a replica's {}; check tp", layout.gpus()));
  return {replica, gpus / layout.gpus()};
}

// Without that column, the one that gives the load tells.
Mode read_mode(const Fields& row) {
  if (row.has("mode")) return row.choice<Mode>("mode");
  if (row.has("concurrency")) return Mode::fixed_concurrency;
  if (row.has("request_rate")) return Mode::fixed_rate;
  return row.has("batch") ? Mode::static_batch : row.choice<Mode>("mode");
}

Benchmark read_benchmark(const Fields& row, const Benchmark& usual) {
  const Benchmark run{row.integer("concurrency", kRequests),
                      row.integer("rounds", {1, 100}, usual.rounds),
                      row.integer("warmup_rounds", {0, 100}, usual.warmup_rounds)};
  if (run.users * (run.rounds + run.warmup_rounds) > kMostRequests)
    row.fail("rounds", fmt::format("makes a run of over {} requests; use fewer", kMostRequests));
  return run;
}

Load read_load(const Fields& row, Mode mode, const Release& release, const ServingCase& what) {
  row.allow({"batch", "concurrency", "request_rate", "rounds", "warmup_rounds"});
  switch (mode) {
    case Mode::latency:
      return Batch{row.integer("batch", kRequests, 1)};
    case Mode::static_batch:
      return Batch{row.integer("batch", kRequests)};
    case Mode::fixed_concurrency:
      return read_benchmark(row, release.benchmark);
    case Mode::fixed_rate:
      return Poisson{row.number("request_rate", {1e-6, 1e7})};
    case Mode::max_throughput:
      break;
  }
  const SchedulerInstance instance(what.pool.replica, what.traffic, unfitted<ServingTuning>());
  return Batch{kWaves * instance.most_running() * what.pool.instances()};
}

ServingFigures read_figures(const Fields& row) {
  ServingFigures figures;
  for (std::size_t i = 0; i < figures.values.size(); ++i)
    figures.values[i] = row.number(names(Measure{})[i], {1e-7, 1e9}, 0);
  double& per_token = figures[Measure::inter_token];
  if (!row.flag("inter_token_counts_first", false) || per_token == 0) return figures;
  const double output = row.number("output_len", {2, kTokens.most});
  if (figures[Measure::ttft] == 0 || figures[Measure::ttft] >= per_token * output) {
    row.fail("inter_token_s",
             "counts the first token, which cannot be taken out without a ttft_s below the "
             "whole request's time; add that, or flag the row");
  }
  per_token = (per_token * output - figures[Measure::ttft]) / (output - 1);
  return figures;
}

}  // namespace

ServingFigures figures_of(const Service& service) {
  return {{mean(service.ttft), service.inter_token.empty() ? 0 : mean(service.inter_token),
           service.output_tokens_per_second}};
}

Service ServingCase::service(const ServingTuning& tuning) const {
  return service_of({pool}, traffic, tuning);
}

ServingCase read_serving_case(const Fields& row, RowReader& reader) {
  const Machine& machine = reader.machine(row);
  check_serves(machine, row);
  Warnings none;
  Transformer shape =
      row.has("config") ? load_model(row.text("config"), none) : read_shape(row, "the model");
  const ModelCheckpoint* checkpoint = reader.checkpoint(row);
  if (checkpoint != nullptr) shape = checkpoint->shape;
  const DataType format = read_format(row, shape);
  const Quantisation quantisation = checkpoint != nullptr && !row.has("precision")
                                        ? read_quantisation(*checkpoint)
                                        : quantised_to(format, shape.has_experts());
  read_images(row, shape, none);
  ServingCase what{std::make_shared<ServedModel>(serve(std::move(shape), quantisation, none))};

  const auto mode = read_mode(row);
  const bool is_served = mode == Mode::fixed_concurrency || mode == Mode::fixed_rate;
  const Release release = engine_of(row).on(machine);
  ServingLayout usual = release.defaults;
  if (is_served) usual.max_batch_tokens = release.benchmark_batch_tokens;
  if (mode == Mode::max_throughput) {
    usual.max_batch =
        row.integer("batch", kRequests, row.integer("concurrency", kRequests, usual.max_batch));
  } else if (!is_served) {
    usual.max_batch = std::max(usual.max_batch, row.integer("batch", kRequests, 1));
  }
  Replica replica{what.model.get(), &machine, release.engine, read_limits(row, usual)};
  // Benchmarks that multiply in 8 bits or fewer keep their cache in fp8.
  replica.layout.cache = read_cache_precision(row, usual_type(format).with_inputs);
  what.pool = read_pool(row, replica);

  what.traffic = summarised(
      {.lengths = {{row.integer("input_len", kTokens), row.integer("output_len", kTokens)}},
       .length_spread = row.number("length_spread", {0, 1}, is_served ? release.length_spread : 0),
       .prefix_hit_rate = row.number("prefix_hit_rate", {0, 1}, 0)});
  what.traffic.load = read_load(row, mode, release, what);
  what.waits_for_room = mode == Mode::max_throughput;
  row.allow({"inter_token_counts_first"});
  return what;
}

std::vector<ServingRun> read_serving_runs(const Table& table, RowReader& reader) {
  std::vector<ServingRun> runs;
  for (const Fields& row : unflagged(table)) {
    ServingRun run{row.text("id", row.origin()), row.text("source", "unnamed"),
                   read_serving_case(row, reader), read_figures(row)};
    if (run.what.traffic.summary.output == 1 && run.measured[Measure::inter_token] > 0)
      row.fail("inter_token_s", "leaves out the first token, so needs an output_len of 2 or more");
    SchedulerInstance instance(run.what.pool.replica, run.what.traffic, unfitted<ServingTuning>());
    run.is_saturated = load_on(instance, run.what.traffic.load, run.what.pool.instances()) > 1;
    if (run.measured.total() > 0) runs.push_back(std::move(run));
  }
  if (runs.empty()) {
    refuse(
        "{}: no unflagged row holds a measurement; add a column ttft_s, inter_token_s or "
        "output_tokens_per_s",
        table.origin);
  }
  return runs;
}

}  // namespace flopcast::serving
