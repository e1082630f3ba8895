// nanotron reads one YAML file, of which the layout is a part.
#include "core/io/yaml.h"
#include "training/frameworks/megatron/gpt_script.h"

namespace flopcast {
namespace {

Value layout_config(const Layout& layout) {
  using Map = Value::Map;
  const bool scatters = layout.sequence_parallel;
  return Map{{"model", Map{{"dtype", layout.precision == DataType::fp16 ? "float16" : "bfloat16"}}},
             {"parallelism", Map{{"dp", layout.dp},
                                 {"pp", layout.pp},
                                 {"tp", layout.tp},
                                 {"pp_engine", "1f1b"},
                                 {"tp_mode", scatters ? "REDUCE_SCATTER" : "ALL_REDUCE"},
                                 {"tp_linear_async_communication", scatters},
                                 {"recompute_layer", layout.recompute == Recompute::full}}},
             {"tokens", Map{{"sequence_length", layout.seq_len},
                            {"micro_batch_size", layout.micro_batch},
                            {"batch_accumulation_per_replica", layout.micro_batches()}}},
             {"optimizer", Map{{"zero_stage", layout.zero_stage},
                               {"accumulate_grad_in_fp32", layout.grad_dtype == DataType::fp32}}}};
}

Obstacle nanotron_obstacle(const Transformer& /*model*/, const Layout& layout) {
  if (layout.micro_batches() < layout.pp - 1) return "needs at least pp - 1 micro-batches";
  return scattering_obstacle(layout);
}

Launch nanotron_launch(const Job& job, const Layout& layout) {
  Launch launch{.files = {{"layout.yaml", to_yaml(layout_config(layout))}}};
  CommandLine line;
  line.add("CUDA_DEVICE_MAX_CONNECTIONS=1");
  add_torchrun(line, job, layout, launch.notes);
  line.add_unquoted(R"(run_train.py --config-file "${CONFIG:-layout.yaml}")");
  launch.command = line.text();
  launch.notes.emplace_back(
      "Merge layout.yaml into your config (CONFIG). The model, data, tokenizer and learning rate "
      "are yours to set there.");
  return launch;
}

const RegisteredAdapter kNanotron({.name = "nanotron",
                                   .check = nanotron_obstacle,
                                   .write = nanotron_launch});

}  // namespace
}  // namespace flopcast
