#include <algorithm>

#include "core/base/error.h"
#include "core/command/command.h"
#include "core/hardware/catalogue.h"
#include "core/model/catalogue.h"
#include "core/model/vision.h"
#include "training/commands/views.h"
#include "training/frameworks/deepspeed/config.h"
#include "training/job/rules.h"

namespace flopcast {
namespace {

constexpr Count kAllDepths = 99;
constexpr Range kRecomputed{0, 100};

struct Figures {
  Counts counts;  ///< For one sequence.
  Bytes activations;
  Seconds forward;
  Seconds backward;

  void add(const Figures& other, Count times = 1) {
    counts.add(other.counts, times);
    activations += times * other.activations;
    forward += times * other.forward;
    backward += times * other.backward;
  }
};

// Its figures are for one repeat.
struct Module {
  std::string name;
  Count repeat = 1;
  Figures figures;
  std::vector<Module> children;

  void add(std::string_view path, const Figures& more) {
    figures.add(more);
    if (path.empty()) return;
    const std::string_view first = path.substr(0, path.find('.'));
    auto child = std::ranges::find(children, first, &Module::name);
    if (child == children.end()) child = children.insert(child, {std::string(first)});
    child->add(path.substr(std::min(first.size() + 1, path.size())), more);
  }
};

// What the request asks to see.
struct Detail {
  Count batch = 1;
  bool has_latency = false;
  Count depth = kAllDepths;
  Count top = 3;
  bool is_detailed = true;
};

Module module_tree(const Workload& workload, const EffectiveLayout& layout, const Job& job,
                   Count sequences = 1) {
  const Setting setting = job.setting(layout);
  Module model{workload.name};
  const auto adopt = [&](Module child) {
    model.figures.add(child.figures, child.repeat);
    model.children.push_back(std::move(child));
  };
  for (const Stem& stem : workload.stems)
    adopt(module_tree(stem.workload, layout_of(stem, layout), job, stem.sequences));
  for (std::size_t b = 0; b < workload.blocks.size(); ++b) {
    Module block{workload.blocks[b].name, workload.repeats(b)};
    for (const Operator& op : workload.blocks[b].operators) {
      BlockWork work = operator_work(op, setting);
      work.recompute = {};
      const BlockTime time = block_times({work}, setting, job.machine.run).front();
      const Counts once = op.counts(layout.seq_len);
      Counts counts;
      counts.add(once, sequences);
      counts.parameters = once.parameters;
      counts.active_parameters = once.active_parameters;
      if (!layout.flash_attention) counts.pointwise_flops += counts.softmax_flops;
      block.add(op.name, {counts, work.saved, time.forward.gpu, time.backward.gpu});
    }
    if (!workload.blocks[b].operators.empty()) adopt(std::move(block));
  }
  return model;
}

Value describe(const Figures& figures, const Detail& detail) {
  const Counts& counts = figures.counts;
  Value out = Value::Map{
      {"parameters", counts.parameters},
      {"active_parameters", counts.active_parameters},
      {"forward_flops", detail.batch * counts.forward.value},
      {"profiler_macs", detail.batch * counts.profiler_macs},
      {"profiler_flops", detail.batch * (2 * counts.profiler_macs + counts.pointwise_flops)},
      {"activation_bytes", figures.activations.value}};
  if (detail.has_latency)
    out.merge(
        Value::Map{{"forward_s", figures.forward.value}, {"backward_s", figures.backward.value}});
  return out;
}

Value::List describe_children(const Module& parent, const Detail& detail, Count depth) {
  Value::List children;
  if (depth > detail.depth || !detail.is_detailed) return children;
  for (const Module& child : parent.children) {
    Value entry = Value::Map{{"name", child.name}, {"repeat", child.repeat}};
    entry.merge(describe(child.figures, detail));
    entry.set("modules", describe_children(child, detail, depth + 1));
    children.push_back(std::move(entry));
  }
  return children;
}

// The modules one level down, each under its path and with all its repeats.
std::vector<Module> next_level(const std::vector<Module>& level, bool is_root) {
  std::vector<Module> below;
  for (const Module& parent : level) {
    for (const Module& child : parent.children) {
      below.push_back({is_root ? child.name : parent.name + "." + child.name,
                       parent.repeat * child.repeat, child.figures, child.children});
    }
  }
  return below;
}

Value::List top_modules(const Module& model, const Detail& detail) {
  Value::List depths;
  std::vector<Module> level{model};
  for (Count depth = 0; depth <= detail.depth && !level.empty(); ++depth) {
    Value entry = Value::Map{{"depth", depth}};
    for (const char* key : {"parameters", "profiler_macs", "forward_s"}) {
      Value::List ranked;
      for (const Module& module : level) {
        Figures all;
        all.add(module.figures, module.repeat);
        const Value value = describe(all, detail)[key];
        if (!value.is_null() && value.number() > 0)
          ranked.emplace_back(Value::Map{{"name", module.name}, {"value", value}});
      }
      std::ranges::stable_sort(ranked, std::greater(),
                               [](const Value& each) { return each["value"].number(); });
      ranked.resize(std::min<std::size_t>(ranked.size(), detail.top));
      if (detail.has_latency || key != std::string_view("forward_s"))
        entry.set(key, std::move(ranked));
    }
    depths.push_back(std::move(entry));
    level = next_level(level, depth == 0);
  }
  return depths;
}

// A ds_config gives the profiler's options, the micro-batch and the precision.
void add_config(Fields& request, Count hidden, Warnings& warnings) {
  const DsConfig config = read_ds_config(request.text("deepspeed"), warnings);
  // Nothing is priced here but the model's own modules.
  std::erase_if(warnings.all, [](const Warning& each) { return each.code == Concern::not_priced; });
  ConfiguredPins configured{LayoutPins(), Fields(Value())};
  add_settings(config, hidden, configured);
  if (!configured.refusal.empty()) throw InputError(configured.refusal);
  warnings.add(configured.warnings);
  const Value settings = configured.pins.to_value();
  const Fields profiler = config.keys.child("flops_profiler");
  const Count depth = profiler.integer("module_depth", {-1, kAllDepths}, -1);
  request.fall_back_on(Fields(
      Value::Map{{"depth", depth < 0 ? kAllDepths : depth},
                 {"top", profiler.integer("top_modules", {1, 1000}, 1)},
                 {"recompute_fwd_factor", profiler.number("recompute_fwd_factor", kRecomputed, 0)},
                 {"detailed", profiler.flag("detailed", true)},
                 {"micro_batch", config.keys.raw("train_micro_batch_size_per_gpu")},
                 {"precision", settings["precision"]},
                 {"seq_len", settings["seq_len"]},
                 {"model_code", request.has("framework") ? Value() : settings["model_code"]},
                 {"framework", "deepspeed"}},
      config.keys.origin()));
}

// What is saved for the backward pass depends on the software, so this is a job on one GPU: without
// one named, on one that has every precision.
Job unsharded_job(Transformer model, const Fields& request) {
  Value keys = Value::Map{{"gpus", 1}};
  for (const char* key :
       {"seq_len", "micro_batch", "precision", "flash_attention", "framework", "model_code"}) {
    if (request.has(key)) keys.set(key, request.raw(key));
  }
  if (model.trace && !request.has("framework")) keys.set("framework", "transformers");
  const Fields settings(keys);
  Job job = read_job(std::move(model),
                     request.has("gpu") ? load_machine(request) : catalogue_machine("b200"),
                     load_framework(settings), settings);
  if (const auto problem = setting_problem(job)) request.fail(problem->key, problem->message);
  return job;
}

Answer inspect(const Fields& given) {
  Answer answer;
  Fields request = given;
  Transformer shape = load_model_or_trace(request.text("model"), answer.warnings);
  read_images(request, shape, answer.warnings);
  if (request.has("deepspeed")) add_config(request, shape.hidden, answer.warnings);
  const Job job = unsharded_job(std::move(shape), request);
  const Layout& layout = job.layout;
  const Detail detail{
      layout.micro_batch, request.has("gpu"), request.integer("depth", {0, kAllDepths}, kAllDepths),
      request.integer("top", {1, 1000}, Detail().top), request.flag("detailed", true)};
  const double recomputed = request.number("recompute_fwd_factor", kRecomputed, 0);
  finish_reading(request);

  const Module model = module_tree(job.workload, job.effective(layout), job);
  answer.document = Value::Map{
      {"model", job.workload.name},
      {"seq_len", layout.seq_len},
      {"micro_batch", layout.micro_batch},
      {"precision", name_of(layout.precision)},
      {"flash_attention", layout.flash_attention ? 1 : 0},
      {"framework", job.framework.key},
      {"kv_cache_bytes",
       layout.micro_batch * cache_size(job.workload, layout.seq_len, DataType::bf16).value}};
  if (detail.has_latency) {
    Layout one_pass = layout;
    one_pass.global_batch = layout.micro_batch;
    const Estimate step = job.estimate(one_pass);
    answer.document.merge(Value::Map{{"gpu", job.machine.name},
                                     {"update_s", step.time[TimePart::optimizer].value},
                                     {"step_time_s", step.step.value}});
  }
  answer.document.merge(describe(model.figures, detail));
  if (job.model.vision) answer.document.set("vision_parameters", job.model.vision->parameters());
  if (job.model.images.count > 0) {
    answer.document.merge(image_keys(job.model));
    answer.document.set("image_tokens", image_tokens(job.model));
  }
  Value::List layers;
  for (const int block : job.workload.layers) layers.emplace_back(job.workload.blocks[block].name);
  answer.document.set("layers", std::move(layers));
  answer.document.set("profiler_backward_flops",
                      (2 + recomputed) * answer.document["profiler_flops"].number());
  answer.document.set("top_modules", top_modules(model, detail));
  answer.document.set("modules", describe_children(model, detail, 1));
  return answer;
}

const std::vector<FlagGroup> kInspectFlags{
    {"The pass",
     {flag::count("seq-len", "Tokens in a sequence"),
      flag::count("micro-batch", "Sequences in a pass; by default 1"),
      flag::images("In each sequence, for a model with a vision tower"),
      flag::image_size(),
      flag::any_gpu("Gives each module's latency on it"),
      {flag::text, "precision", "TYPE", "Of the activations; by default bf16"},
      {flag::boolean, "flash-attention", "0|1", "Fused attention; by default 1"},
      {flag::file, "framework", "NAME", "Whose kernels decide what is saved; by default megatron"},
      {flag::text, "model-code", "NAME",
       "Under deepspeed: megatron, or transformers for Hugging Face's"},
      {flag::file, "deepspeed", "FILE",
       "A ds_config.json: its flops_profiler, micro-batch and precision"}}},
    {"What to show",
     {flag::count("depth", "Levels of modules; by default all"),
      flag::count("top", "Modules to rank at each depth; by default 3")}}};

const RegisteredCommand kInspect({
    .name = "inspect",
    .position = 30,
    .summary = "Count a model's parameters, FLOPs, activation bytes and latency, module by module",
    .example = "flopcast inspect mixtral-8x7b --seq-len 4096",
    .arguments = {flag::any_model()},
    .needs_argument = true,
    .flags = kInspectFlags,
    .function = inspect,
    .view = render::inspect_view,
    .drawing = Drawing::page,
    .recording = {.metrics = {"parameters", "active_parameters", "forward_flops", "profiler_macs"},
                  .techniques =
                      [](const Value&) {
                        return std::vector<std::string>{"flop_profiling", "memory_profiling"};
                      }},
});

}  // namespace
}  // namespace flopcast
