// PyTorch's FSDP is a library, so the layout becomes steps for the user's own script.
#include "training/frameworks/adapter.h"

namespace flopcast {
namespace {

const char* torch_type(DataType type) {
  if (type == DataType::fp32) return "torch.float32";
  return type == DataType::fp16 ? "torch.float16" : "torch.bfloat16";
}

std::string sharding_step(const Layout& layout) {
  const DataType weights = unquantised(layout.precision);
  const bool pure = layout.fsdp_mixed_precision == FsdpPrecision::pure;
  return fmt::format(
      R"(Call fully_shard on each layer and then on the model, with mesh["replicate", "shard"], )"
      "reshard_after_forward={} and MixedPrecisionPolicy(param_dtype={}, reduce_dtype={}).",
      layout.zero_stage == 3 ? "True" : "False", torch_type(weights),
      torch_type(pure ? weights : layout.grad_dtype));
}

Launch fsdp_launch(const Job& job, const Layout& layout) {
  Launch launch;
  CommandLine line;
  add_torchrun(line, job, layout, launch.notes);
  line.add_unquoted(R"("$TRAINING_SCRIPT")");
  launch.command = line.text();

  const auto step = [&](bool wanted, std::string text) {
    if (wanted) launch.notes.push_back(std::move(text));
  };
  step(true, fmt::format(R"(In your script (TRAINING_SCRIPT), make init_device_mesh("cuda", )"
                         R"(({}, {}, {}), mesh_dim_names=("replicate", "shard", "tp")).)",
                         layout.replicas() / layout.shard_group, layout.shard_group, layout.tp));
  step(layout.cp > 1, fmt::format("Divide each sequence among {} of the sharding ranks, which "
                                  "exchange keys and values by {}.",
                                  layout.cp, name_of(layout.cp_comm)));
  step(true, !layout.flash_attention ? "Attend without flash attention."
             : layout.attention_kernel == AttentionChoice::usual
                 ? "Attend with a flash attention kernel."
                 : fmt::format("Attend with {}.", name_of(layout.attention_kernel)));
  step(layout.master_dtype != DataType::fp32, "Hold the weights in 16 bits, with no master copy.");
  step(layout.packed_documents, "Give attention the bounds of the packed documents.");
  step(layout.fused_loss, job.framework.software.uses_liger
                              ? "Apply Liger's kernels to the model."
                              : "Use a fused cross-entropy, on chunks of the logits.");
  step(layout.capacity_factor > 0,
       fmt::format("Pad each expert to a capacity factor of {}.", layout.capacity_factor));
  add_fine_tuning_steps(job.model, layout, launch.notes);
  step(layout.optimizer != Optimizer::adam,
       fmt::format("Train with {}.", row_of(layout.optimizer).title));
  step(layout.precision == DataType::fp8,
       fmt::format("Convert the layers' GEMMs to fp8, with the recipe {}.",
                   name_of(layout.fp8_recipe)));
  step(layout.tp > 1,
       R"(Call parallelize_module on mesh["tp"], with SequenceParallel on the norms.)");
  step(layout.recompute == Recompute::full,
       layout.recompute_layers == 0
           ? "Checkpoint every layer."
           : fmt::format("Checkpoint the first {} layers.", layout.recompute_layers));
  step(layout.recomputes(SelectiveKind::layer), "Checkpoint every second layer.");
  step(layout.compile, "Compile each layer.");
  step(true, sharding_step(layout));
  const bool defers = layout.no_sync || layout.zero_stage == 0;
  step(true, fmt::format("In each step, accumulate {} micro-batches of {} × {} tokens{}.",
                         layout.micro_batches(), layout.micro_batch, layout.seq_len,
                         defers ? ", with set_requires_gradient_sync(False) until the last" : ""));
  return launch;
}

Obstacle fsdp_obstacle(const Transformer& /*model*/, const Layout& layout) {
  if (layout.cp > 1 && !layout.flash_attention)
    return "needs flash attention for context parallelism";
  return divides(layout.cp, layout.shard_group) ? "" : "needs a shard_group that cp divides";
}

const RegisteredAdapter kFsdp({.name = "fsdp", .check = fsdp_obstacle, .write = fsdp_launch});

}  // namespace
}  // namespace flopcast
