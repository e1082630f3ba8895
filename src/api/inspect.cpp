#include <algorithm>

#include "api/commands.h"
#include "job/job.h"
#include "machine/catalogue.h"
#include "workload/counts.h"
#include "workload/models.h"

namespace flopcast::api {
namespace {

// Its figures are for one repeat.
struct Module {
  std::string name;
  Count repeat = 1;
  Counts counts;
  Bytes activations;
  std::vector<Module> children;

  void add(std::string_view path, const Counts& more, Bytes kept) {
    counts.add(more);
    activations += kept;
    if (path.empty()) return;
    const std::string_view first = path.substr(0, path.find('.'));
    auto child = std::ranges::find(children, first, &Module::name);
    if (child == children.end()) child = children.insert(child, {std::string(first)});
    child->add(path.substr(std::min(first.size() + 1, path.size())), more, kept);
  }
};

Value describe(const Module& module, Count batch) {
  Value::List children;
  for (const Module& child : module.children) children.push_back(describe(child, batch));
  return Value::Map{{"name", module.name},
                    {"repeat", module.repeat},
                    {"parameters", module.counts.parameters},
                    {"active_parameters", module.counts.active_parameters},
                    {"forward_flops", batch * module.counts.forward.value},
                    {"profiler_macs", batch * module.counts.profiler_macs},
                    {"activation_bytes", module.activations.value},
                    {"modules", std::move(children)}};
}

// What is kept for the backward pass depends on the software, so this is a job on one GPU, and on
// one that has every precision.
Job unsharded_job(const Fields& request, std::vector<std::string>& warnings) {
  Value keys = Value::Map{{"gpus", 1}};
  for (const char* key : {"seq_len", "micro_batch", "precision", "flash_attention", "framework"}) {
    if (request.has(key)) keys.set(key, request.raw(key));
  }
  const Fields settings(keys);
  return read_job(load_model(request.text("model"), warnings), catalogue_machine("b200"),
                  load_framework(settings), settings);
}

}  // namespace

Answer inspect(const Fields& request) {
  Answer answer{"inspect"};
  const Job job = unsharded_job(request, answer.warnings);
  finish_reading(request);

  const Workload& workload = job.workload;
  const Layout& layout = job.layout;
  Module model{workload.name};
  for (std::size_t b = 0; b < workload.blocks.size(); ++b) {
    Module block{workload.blocks[b].name, workload.repeats(b)};
    for (const Operator& op : workload.blocks[b].operators) {
      block.add(op.name, count(op, layout.seq_len), operator_work(op, job.setting(layout)).kept);
    }
    model.counts.add(block.counts, block.repeat);
    model.activations += block.repeat * block.activations;
    model.children.push_back(std::move(block));
  }

  answer.document = Value::Map{
      {"model", workload.name},
      {"seq_len", layout.seq_len},
      {"micro_batch", layout.micro_batch},
      {"precision", name_of(layout.precision)},
      {"flash_attention", layout.flash_attention ? 1 : 0},
      {"framework", job.framework.key},
      {"kv_cache_bytes",
       layout.micro_batch * cache_size(workload, layout.seq_len, Precision::bf16).value}};
  const Value totals = describe(model, layout.micro_batch);
  for (const auto& [key, value] : totals.map()) {
    if (key != "name" && key != "repeat") answer.document.set(key, value);
  }
  return answer;
}

}  // namespace flopcast::api
