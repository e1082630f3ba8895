#include "training/job/framework.h"

#include <fmt/core.h>
#include <filesystem>

#include "core/base/embedded.h"
#include "core/base/text.h"
#include "core/io/files.h"
#include "core/io/yaml.h"
#include "training/frameworks/adapter.h"

namespace flopcast {
namespace {

constexpr Count kFrameworkFormat = 1;
constexpr Count kNewestYear = 2026;
constexpr Range kYears{2015, 2100};

template <class T>
std::vector<T> read_list(const Fields& fields, std::string_view key) {
  const Fields items = fields.items(key);
  std::vector<T> list;
  for (const std::string& position : items.keys()) {
    if constexpr (NamedEnum<T>) {
      list.push_back(items.choice<T>(position));
    } else {
      list.push_back(items.integer(position, {0, 3}));
    }
  }
  return list;
}

Implementation read_implementation(const Fields& file) {
  constexpr Range kBytes{0, 1e3};
  const Fields loss = file.child("loss");
  const auto is = [&](std::string_view key) { return file.flag(key, false); };
  Implementation software{
      .attention = file.choice<AttentionKernel>("attention"),
      .whole_waves = is("whole_waves"),
      .fuses_qkv = is("joins_products"),
      .fused_casts = is("fused_casts"),
      .fused_accumulation = is("fused_accumulation"),
      .stops_recomputing_early = is("stops_recomputing_early"),
      .loss = {Bytes(loss.number("kept", kBytes)),
               Bytes(loss.number("peak", {loss.number("kept", kBytes), kBytes.most})),
               Bytes(loss.number("traffic", kBytes))},
      .compiles_loss = is("compiles_loss"),
      .uses_liger = is("uses_liger"),
      .chunks_loss = is("chunks_loss"),
      .autocasts = is("autocasts"),
      .widens_quantised = is("widens_quantised"),
      .masks_windows = is("masks_windows"),
      .loops_experts = is("loops_experts"),
      .stacks_experts = is("stacks_experts"),
      .pads_experts = is("pads_experts"),
      .wraps_kernels = file.flag(
          "wraps_kernels", is("joins_products") && file.flag("separate_master_weights", true)),
      .waits_for_gpu = is("waits_for_gpu"),
      .async_input_gradient = is("async_input_gradient"),
      .exchanges_per_gemm = is("exchanges_per_product"),
      .keeps_gathered_input = is("keeps_gathered_input"),
      .whole_logits = is("whole_logits"),
      .stage_split = file.choice<StageSplit>("stage_split"),
      .scatters_pipeline_tensors = is("scatters_pipeline_tensors"),
      .overlaps_pipeline = is("overlaps_pipeline"),
      .unbatched_pipeline = is("unbatched_pipeline"),
      .keeps_stage_outputs = is("keeps_stage_outputs"),
      .pipeline_keeps_gathered = is("pipeline_keeps_gathered"),
      .separate_master_weights = file.flag("separate_master_weights", true),
      .keeps_autograd_gradients = is("keeps_autograd_gradients"),
      .reduces_whole = is("reduces_whole"),
      .overlaps_gather = is("overlaps_gather"),
      .gathers_per_tensor = is("gathers_per_tensor"),
      .gathers_modules = file.flag("gathers_modules", is("follows_buckets")),
      .sized_buckets = file.flag("sized_buckets", is("follows_buckets")),
      .widens_for_update = file.flag("widens_for_update", is("follows_buckets")),
      .precision_aware = is("precision_aware"),
      .copies_in_update = is("copies_in_update"),
      .mirrors_gradients = is("mirrors_gradients"),
      .blocks_on_offload = file.flag("blocks_on_offload", is("follows_buckets")),
      .bucket = file.number("bucket", {1, 1e15}),
      .bucket_per_replica = file.number("bucket_per_replica", {0, 1e15}, 0),
      .bucket_buffers = file.number("bucket_buffers", {0, 16}, 0),
      .optimizer_traffic = Bytes(file.number("optimizer_traffic", kBytes))};
  loss.refuse_unread();
  for (const Elementwise kind : read_list<Elementwise>(file, "fused")) software.fused[kind] = true;
  return software;
}

Launches read_launches(const Fields& fields) {
  Launches launches{.adapter = &read_adapter(fields),
                    .zero_stages = read_list<Count>(fields, "zero_stages"),
                    .pipeline_zero_stages = read_list<Count>(fields, "pipeline_zero_stages"),
                    .hybrid_zero_stages = read_list<Count>(fields, "hybrid_zero_stages"),
                    .overlapped_zero_stages = read_list<Count>(fields, "overlapped_zero_stages"),
                    .serial_zero_stages = read_list<Count>(fields, "serial_zero_stages"),
                    .selective_kinds = read_list<SelectiveKind>(fields, "selective_kinds"),
                    .schedules = read_list<Schedule>(fields, "schedules"),
                    .cp_comms = read_list<ContextExchange>(fields, "cp_comms"),
                    .precisions = read_list<DataType>(fields, "precisions"),
                    .fp8_recipes = read_list<Fp8Recipe>(fields, "fp8_recipes"),
                    .sequence_parallel = read_list<Count>(fields, "sequence_parallel"),
                    .interleaves = fields.flag("interleaves", false),
                    .hybrid_needs_code = fields.flag("hybrid_needs_code", false),
                    .expert_parallel = fields.flag("expert_parallel", false),
                    .release = fields.text("release", "")};
  constexpr auto kFeatures = names(Feature{});
  std::vector<std::string_view> known(kFeatures.begin(), kFeatures.end());
  for (const Key key : kKeys) {
    if (row_of(key).lacking != nullptr) known.emplace_back(row_of(key).name);
  }
  std::vector<std::string_view> listed;
  const Fields features = fields.items("features");
  for (const std::string& position : features.keys())
    listed.push_back(known[features.index_among(position, known)]);
  for (std::size_t i = 0; i < kFeatures.size(); ++i)
    launches.features.values[i] = std::ranges::count(listed, kFeatures[i]) > 0;
  for (const Key key : kKeys) {
    const LayoutKey& row = row_of(key);
    if (row.lacking != nullptr && std::ranges::count(listed, row.name) == 0)
      launches.lacked.push_back({key, row.is_used});
  }
  if (fields.has("unwritten")) {
    const Fields unwritten = fields.child("unwritten");
    Value::Map keys = fields.all().map();
    std::erase_if(keys, [](const auto& entry) { return entry.first == "unwritten"; });
    Value whole = keys;
    for (const std::string& key : unwritten.keys()) {
      Value::List items;
      for (const Fields& list : {fields.items(key), unwritten.items(key)}) {
        for (const std::string& position : list.keys()) items.push_back(list.raw(position));
      }
      whole.set(key, items);
    }
    launches.whole_release =
        std::make_shared<const Launches>(read_launches(Fields(whole, fields.origin())));
  }
  fields.refuse_unread();
  return launches;
}

// The first of the file's `model_codes` is its default.
std::string chosen_model_code(const Fields& file, const Fields& settings, const LayoutPins& pins) {
  const std::vector<std::string> known = file.child("model_codes").keys();
  std::string chosen = pins.model_code.value_or(known.empty() ? "" : known.front());
  // Hugging Face's Trainer has no other code than its own.
  if (known.empty() && chosen == file.origin()) return "";
  if (chosen.empty() || std::ranges::count(known, chosen) > 0) return chosen;
  settings.fail(
      "model_code",
      known.empty()
          ? fmt::format("does not go with {}; use --framework deepspeed or fsdp", file.origin())
          : fmt::format("{} is unknown; use {}", in_quotes(chosen), listed(known)));
}

// The file describes the newest release, and under `earlier` what was different, newest first.
Fields release(const Fields& file, Count year, const std::string& model_code) {
  Value keys = file.all();
  const auto go_back = [&](const Fields& newest) {
    const Fields earlier = newest.items("earlier");
    for (const std::string& position : earlier.keys()) {
      const Fields changes = earlier.child(position);
      if (year <= changes.integer("until", kYears)) keys.merge(changes.all());
    }
  };
  const Fields code = file.child("model_codes").child(model_code);
  if (!model_code.empty()) keys.merge(code.all());
  go_back(file);
  go_back(code);
  Fields merged(keys, file.origin());
  merged.allow({"earlier", "until", "model_codes"});
  return merged;
}

}  // namespace

std::vector<std::string> catalogue_frameworks() { return embedded_names("frameworks"); }

bool suits_trainer(const LayoutPins& pins, bool is_on_one_gpu) {
  const Layout asked = pins.applied_to({});
  if (asked.lora_rank == 0 && !is_on_one_gpu) return false;
  static const Launches trainer = load_framework(lone_flag("framework", "transformers")).launches;
  const auto is_used = [&](const LackedKey& lacked) { return lacked.is_used(asked); };
  return asked.tp * asked.pp * asked.cp * asked.ep == 1 && asked.zero_stage == 0 &&
         !pins.model_code && !pins.hpz_group && !asked.offloads() && !asked.uses_zero_plus_plus() &&
         !is_quantised(asked.precision) && !row_of(asked.optimizer).sends_signs &&
         asked.recompute != Recompute::selective && std::ranges::none_of(trainer.lacked, is_used);
}

Framework load_framework(const Fields& settings) {
  return load_framework(settings, read_pins(settings));
}

Framework load_framework(const Fields& settings, const LayoutPins& pins) {
  const std::string given = pins.framework.value_or("megatron");
  const std::vector<std::string> known = catalogue_frameworks();
  const bool is_known = std::ranges::find(known, lowercase(given)) != known.end();
  std::error_code ignored;
  if (!is_known && !std::filesystem::is_regular_file(input_path(given), ignored)) {
    settings.fail("framework", fmt::format("{} is unknown; use {}, or a file like theirs",
                                           in_quotes(given), listed(known)));
  }
  Framework framework;
  framework.key = is_known ? lowercase(given) : given;
  framework.year = settings.integer("year", kYears, kNewestYear);
  const Value keys =
      is_known ? embedded_yaml("frameworks/" + framework.key + ".yaml") : read_yaml(given);
  const Fields whole(keys, framework.key);
  framework.model_code = chosen_model_code(whole, settings, pins);
  const Fields file = release(whole, framework.year, framework.model_code);
  check_format(file, kFrameworkFormat);
  framework.software = read_implementation(file);
  framework.software.name = std::filesystem::path(framework.key).stem();
  framework.launches = read_launches(file.child("launches"));
  const Fields defaults = file.child("defaults");
  for (const Key key : kKeys) framework.defaults.read(defaults, key);
  defaults.refuse_unread();
  framework.narrow_gradients = read_list<DataType>(file, "narrow_gradients");
  framework.dropout = file.flag("dropout", false);
  file.refuse_unread();
  return framework;
}

}  // namespace flopcast
