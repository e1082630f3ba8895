#include "training/job/gpu_support.h"

namespace flopcast {
namespace {

bool is_hopper_or_blackwell(const Gpu& gpu) {
  return gpu.architecture == "hopper" || gpu.architecture == "blackwell";
}

bool has_nvlink(const Machine& machine) {
  return machine.fabric.tiers[0].bandwidth > 100 * kGBPerSecond &&
         !machine.gpu.architecture.starts_with("cdna");
}

// The two GEMMs write to each other's memory.
bool can_overlap_tp(const Machine& machine, const Layout& layout) {
  return layout.tp <= machine.fabric.tiers[0].gpus;
}

std::string_view flash_obstacle(const Job& job, const Layout& layout) {
  using enum AttentionChoice;
  const Gpu& gpu = job.machine.gpu;
  if (!layout.flash_attention) return {};
  if (layout.attention_kernel == flash3 && gpu.architecture != "hopper")
    return "has FlashAttention-3 only on Hopper";
  if (layout.attention_kernel == flash4 && !is_hopper_or_blackwell(gpu))
    return "has FlashAttention-4 only on Hopper and Blackwell";
  if (has_flash_attention(gpu)) return {};
  // PyTorch has a fused kernel of its own for older GPUs.
  const bool is_sdpa =
      layout.attention_kernel == sdpa ||
      (layout.attention_kernel == usual && job.framework.defaults.flash_attention.value_or(false));
  return is_sdpa ? "" : "has flash attention only from Ampere on";
}

std::string_view scaling_obstacle(const Job& job, const Layout& layout) {
  const Gpu& gpu = job.machine.gpu;
  if (layout.precision == DataType::fp8_block && !is_hopper_or_blackwell(gpu) &&
      !gpu.supports(DataType::fp4))
    return "has fp8_block only from Hopper on";
  if (layout.fp8_recipe != Fp8Recipe::mxfp8) return {};
  if (!gpu.supports(DataType::fp4))
    return "needs tensor cores with block scales, as Blackwell has, for MXFP8";
  // Transformer Engine lacks some layouts of its GEMMs there.
  const bool is_rtx = gpu.architecture != "blackwell" && !gpu.architecture.starts_with("cdna");
  return is_rtx && job.framework.software.fused_casts ? "has no MXFP8 on RTX GPUs" : "";
}

}  // namespace

bool has_multicast(const Machine& machine) {
  return is_hopper_or_blackwell(machine.gpu) && has_nvlink(machine) && machine.fabric.is_switched();
}

std::string_view deepep_obstacle(const Job& job, const Layout& layout) {
  const Machine& machine = job.machine;
  if (!has_nvlink(machine) || !machine.gpu.supports(DataType::bf16))
    return "has DeepEP only over NVLink, from Ampere on";
  const bool is_recent = is_hopper_or_blackwell(machine.gpu);
  if (layout.dispatcher == Dispatcher::hybridep)
    return is_recent ? "" : "has HybridEP only on Hopper and Blackwell";
  if (job.framework.launches.features[Feature::deepep_v2])
    return is_recent ? "" : "has DeepEP only on Hopper and Blackwell";
  if (layout.ep == 1) return {};

  // The first version has its kernels' settings for these sizes only.
  constexpr Count kSizes[] = {2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 144, 160};
  const Count ranks = layout.ep * layout.expert_tp;
  if (std::ranges::count(kSizes, ranks) == 0)
    return "has DeepEP only for an ep × expert_tp of 2, 4, 8, 16, 24, 32, 48, 64, 96, 128, 144 or "
           "160";
  const int node = machine.fabric.gpus_per_node;
  if (ranks > std::min(node, 8) && (node != 8 || !is_recent))
    return "has DeepEP between nodes only from Hopper on, with 8 GPUs in each";
  return {};
}

std::string_view machine_obstacle(const Job& job, const Layout& layout) {
  if (layout.tp_overlap && !can_overlap_tp(job.machine, layout))
    return "has no tp_overlap between nodes";
  std::string_view found = flash_obstacle(job, layout);
  if (found.empty()) found = scaling_obstacle(job, layout);
  return found.empty() && layout.deepep ? deepep_obstacle(job, layout) : found;
}

Layout without_unsupported_defaults(const Job& job, const KeySet& pinned, Layout layout) {
  if (layout.tp_overlap && !pinned.has(Key::tp_overlap))
    layout.tp_overlap = has_multicast(job.machine) && can_overlap_tp(job.machine, layout);
  if (layout.deepep && !pinned.has(Key::deepep) && !pinned.has(Key::dispatcher) &&
      !deepep_obstacle(job, layout).empty()) {
    layout.deepep = false;
    layout.dispatcher = Dispatcher::alltoall;
  }
  return layout;
}

}  // namespace flopcast
