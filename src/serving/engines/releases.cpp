#include "serving/engines/releases.h"

#include <fmt/core.h>
#include <algorithm>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/io/yaml.h"
#include "serving/engines/adapter.h"

namespace flopcast::serving {
namespace {

constexpr Count kEngineFormat = 1;
constexpr Range kBatchTokens{64, 1 << 24};
constexpr Range kFraction{0.01, 1};
constexpr Count kUnlimited = Count{1} << 40;
constexpr Range kYears{2015, 2100};

Engine read_engine(const Fields& file, std::string name) {
  const auto is = [&](std::string_view key) { return file.flag(key, false); };
  const auto mebibytes = [&](std::string_view key) {
    return file.number(key, {0, 1 << 20}, 0) * kMiB;
  };
  return {.name = std::move(name),
          .attention = file.choice<AttentionKernel>("attention"),
          .kernels = file.choice<KernelSet>("kernels"),
          .host = file.choice<HostLoop>("host"),
          .groups_heads = file.flag("groups_heads", true),
          .mixes_prefill = is("mixes_prefill"),
          .reserves_output = is("reserves_output"),
          .graphed_tokens = file.integer("graphed_tokens", {0, kBatchTokens.most}, 0),
          .plans_ahead = is("plans_ahead"),
          .fixed_batches = is("fixed_batches"),
          .fraction_covers = file.choice<FractionCovers>("fraction_covers"),
          .least_margin = mebibytes("margin_mib"),
          .gathers_tokens = is("gathers_tokens"),
          .graphs_per_sequence = mebibytes("graph_mib_per_sequence"),
          .graphs_per_gathered_sequence = mebibytes("graph_mib_per_gathered_sequence")};
}

std::vector<std::string> read_model_types(const Fields& file, std::string_view key) {
  const Fields items = file.items(key);
  std::vector<std::string> types = items.keys();
  for (std::string& each : types) each = items.text(each);
  return types;
}

}  // namespace

EngineFile::EngineFile(const Fields& keys, const std::string& fallback)
    : name_(keys.text("engine", fallback)), origin_(name_) {
  if (name_.ends_with(".yaml") || name_.ends_with(".yml")) {
    keys_ = read_yaml(name_);
  } else {
    name_ = lowercase(name_);
    if (name_ == "trtllm" || name_ == "tensorrt_llm") name_ = "tensorrt-llm";
    if (const auto known = embedded_names("engines"); std::ranges::count(known, name_) == 0)
      keys.fail("engine",
                fmt::format("{} is unknown; {}", in_quotes(origin_), suggestion(name_, known)));
    keys_ = embedded_yaml("engines/" + name_ + ".yaml");
  }
  const Fields file(keys_, origin_);
  check_format(file, kEngineFormat);
  const double year = keys.number("year", kYears, kYears.most);
  const Fields releases = file.items("earlier");
  for (const std::string& position : releases.keys()) {
    const Fields release = releases.child(position);
    if (year <= release.number("until", kYears)) keys_.merge(release.all());
  }
}

Release EngineFile::on(const Machine& machine) const {
  Value keys = keys_;
  const Fields general(keys_, origin_);
  keys.merge(general.child("architectures").child(machine.gpu.architecture).all());
  // A machine's file takes its description from its base, so a calibrated GPU is known too.
  std::string called = lowercase(machine.name + ' ' + machine.description);
  std::ranges::replace(called, '-', ' ');
  const std::vector<std::string_view> words = split(called, ' ');
  const Fields gpus = general.child("gpus");
  for (const std::string& gpu : gpus.keys()) {
    if (std::ranges::count(words, gpu) > 0) keys.merge(gpus.child(gpu).all());
  }
  const Fields file(keys, origin_);
  const Fields defaults = file.child("defaults");
  const Fields replica = file.child("attention_dp_defaults");
  const Fields benchmark = file.child("benchmark");
  const std::vector<std::string_view> launchers = engine_adapters();
  Release release{.engine = read_engine(file, name_),
                  .launcher = launchers[file.index_among("launcher", launchers)],
                  .version = file.text("release", ""),
                  .note = file.text("note", ""),
                  .runs_here = file.flag("runs", true),
                  .defaults = read_limits(defaults, {.max_batch = 256, .max_batch_tokens = 8192}),
                  .replica_batch = replica.integer("max_batch", {1, kUnlimited}, kUnlimited),
                  .replica_batch_tokens = replica.integer(
                      "max_batch_tokens", {kBatchTokens.least, kUnlimited}, kUnlimited),
                  .refuses_fp16 = read_model_types(file, "refuses_fp16"),
                  .skips_tower = read_model_types(file, "skips_tower"),
                  .mixes_tp_and_ep = file.flag("mixes_tp_and_ep", true),
                  .vocabulary_padding = file.integer("vocabulary_padding", {0, 1 << 16}, 0),
                  .benchmark = {1, benchmark.integer("rounds", {1, 100}, 10),
                                benchmark.integer("warmup_rounds", {0, 100}, 0)},
                  .length_spread = benchmark.number("length_spread", {0, 1}, 0)};
  release.benchmark_batch_tokens =
      benchmark.integer("max_batch_tokens", kBatchTokens, release.defaults.max_batch_tokens);
  release.disaggregated_fraction =
      defaults.number("disaggregated_fraction", kFraction, release.defaults.memory_fraction);
  file.allow({"format", "earlier", "until", "architectures", "gpus"});
  for (const Fields* each : {&file, &defaults, &replica, &benchmark}) each->refuse_unread();
  return release;
}

ServingLayout read_limits(const Fields& keys, ServingLayout layout) {
  layout.memory_fraction = keys.number("memory_fraction", kFraction, layout.memory_fraction);
  layout.max_batch = keys.integer("max_batch", {1, 1 << 14}, layout.max_batch);
  layout.max_batch_tokens = keys.integer("max_batch_tokens", kBatchTokens, layout.max_batch_tokens);
  layout.chunked_prefill = keys.flag("chunked_prefill", layout.chunked_prefill);
  return layout;
}

DataType read_cache_precision(const Fields& keys, bool usually_fp8) {
  return keys.among("kv_cache_precision", kKvCacheTypes,
                    usually_fp8 ? DataType::fp8 : DataType::bf16);
}

void check_serves(const Machine& machine, const Fields& keys) {
  const Gpu& gpu = machine.gpu;
  if (gpu.is_cpu)
    keys.fail("gpu", machine.name + " is a CPU, and serving is priced on GPUs alone; name one");
  if (!gpu.supports(DataType::bf16) && !gpu.supports(DataType::fp16))
    keys.fail("gpu", machine.name + " has no 16-bit rate; add peak_tflops.fp16 to its file");
}

ServingTuning serving_tuning(const Machine& machine) {
  static const ServingTuning fitted = read_tuning(
      Fields(embedded_yaml("fitted/serving.yaml"), "serving.yaml"), unfitted<ServingTuning>());
  const Fields file(Value::Map{{"serving_constants", machine.serving_constants}}, machine.name);
  return read_tuning(file.child("serving_constants"), fitted);
}

}  // namespace flopcast::serving
