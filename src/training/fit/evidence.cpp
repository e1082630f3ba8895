#include "training/fit/evidence.h"

#include <fmt/core.h>
#include <algorithm>

#include "core/io/yaml.h"

namespace flopcast {
namespace {

constexpr Count kLikeScale = 8;  // Runs on up to so many times more or fewer GPUs are alike.
constexpr Count kSeveral = 3;

std::string kind_of_job(const Job& job, const Layout& layout) {
  return fmt::format("{} {}{}", job.framework.software.name,
                     job.model.has_experts() ? "moe" : "dense",
                     layout.lora_rank > 0 ? " lora" : "");
}

std::string group_of(const Job& job, const Layout& layout) {
  return kind_of_job(job, layout) + " on " + job.machine.gpu.architecture;
}

// A user's machine file has a name of its own for a GPU that is known.
std::string gpu_part(const Job& job) {
  const Gpu& gpu = job.machine.gpu;
  return fmt::format("{} with {} units and {:.0f} GB/s", gpu.architecture, gpu.compute_units,
                     gpu.memory_bandwidth / kGBPerSecond);
}

// What graphs gain depends on how long the kernels are that they launch.
std::string graphs_part(const Job& job) {
  return fmt::format("CUDA graphs for {} models on {}", job.model.has_experts() ? "MoE" : "dense",
                     job.machine.gpu.architecture);
}

// All that may have no run behind it: the hardware, kinds of layer, and the keys that are in use.
std::vector<std::string> parts_of(const Job& job, const Layout& given) {
  const EffectiveLayout layout = job.effective(given);
  std::vector<std::string> parts{gpu_part(job), fmt::format("{} on {}", name_of(layout.precision),
                                                            job.machine.gpu.architecture)};
  if (job.model.layers.count<LinearAttention>() > 0) parts.emplace_back("linear attention");
  if (job.model.first<Mamba>().heads > 0)
    parts.emplace_back(job.model.first<Mamba>().dt_rank > 0 ? "Mamba" : "Mamba-2");
  if (job.model.layers.count<ShortConvolution>() > 0) parts.emplace_back("short convolutions");
  const auto is_sparse = [](const Layer& layer) {
    return layer.has<SelfAttention>() && layer.find<SelfAttention>()->sparsity != Sparsity();
  };
  if (std::ranges::any_of(job.model.layers.distinct(), is_sparse))
    parts.emplace_back("sparse attention");
  if (job.model.images.count > 0) parts.emplace_back("vision towers");
  if (job.model.trace) parts.emplace_back("traced models");
  if (!job.model.causal || job.model.layers[0].stack != Stack::only) parts.emplace_back("encoders");
  if (layout.fp8_recipe == Fp8Recipe::mxfp8)
    parts.push_back("MXFP8 on " + job.machine.gpu.architecture);
  if (layout.cuda_graphs != CudaGraphs::none) parts.push_back(graphs_part(job));
  for (const Key key : kKeys) {
    const LayoutKey& row = row_of(key);
    if (!row.is_used(layout) ||
        is_among(key, Key::precision, Key::grad_dtype, Key::recompute_modules) ||
        (key == Key::task && layout.task == Task::sft))
      continue;
    const Value value = value_of(layout, key);
    parts.push_back(value.is<std::string>() ? fmt::format("{} {}", row.name, value.text())
                                            : row.name);
  }
  return parts;
}

}  // namespace

std::string kind_of_calibration(const Job& job, const Layout& layout) {
  return kind_of_job(job, layout) + (is_quantised(layout.precision) ? " quantised" : "");
}

Census::Census(const Fields& file)
    : most_gpus_(file.integer("most_gpus")), longest_(file.integer("longest")) {
  for (const Value& part : file.raw("checked").list()) checked_.insert(part.text());
  for (const auto& [group, gpus] : file.raw("runs").map()) {
    for (const auto& [gpu, sizes] : gpus.map()) {
      for (const auto& [size, runs] : sizes.map())
        runs_[group][gpu][std::stoll(size)] = std::stoll(runs.text());
    }
  }
}

Value Census::to_value() const {
  Value all;
  for (const auto& [group, gpus] : runs_) {
    for (const auto& [gpu, sizes] : gpus) {
      for (const auto& [size, runs] : sizes)
        all.merge(Value::Map{{group, Value::Map{{gpu, Value::Map{{std::to_string(size), runs}}}}}});
    }
  }
  return Value::Map{{"most_gpus", most_gpus_},
                    {"longest", longest_},
                    {"checked", Value::List(checked_.begin(), checked_.end())},
                    {"runs", all}};
}

void Census::add(const Job& job) {
  ++runs_[group_of(job, job.layout)][gpu_part(job)][job.layout.gpus];
  for (std::string& part : parts_of(job, job.layout)) checked_.insert(std::move(part));
  most_gpus_ = std::max(most_gpus_, job.layout.gpus);
  longest_ = std::max(longest_, job.layout.seq_len);
}

Evidence Census::evidence_for(const Job& job, const Layout& layout) const {
  Evidence evidence{.unchecked = parts_of(job, layout)};
  const std::string own_gpu = gpu_part(job);
  const auto own = job.machine.calibrated.find(kind_of_calibration(job, layout));
  if (own != job.machine.calibrated.end() &&
      (own->second.most_gpus == 0 || layout.gpus <= kLikeScale * own->second.most_gpus))
    evidence.own = own->second;
  std::erase_if(evidence.unchecked, [&](const std::string& part) {
    return checked_.contains(part) || (!job.machine.calibrated.empty() && part == own_gpu);
  });
  std::ranges::replace(evidence.unchecked, own_gpu, "the GPU " + job.machine.name);
  if (layout.gpus > most_gpus_)
    evidence.unchecked.push_back(fmt::format("more than {} GPUs", most_gpus_));
  if (layout.seq_len > longest_)
    evidence.unchecked.push_back(fmt::format("sequences of more than {} tokens", longest_));

  Count on_this_gpu = evidence.own.runs;
  if (const auto group = runs_.find(group_of(job, layout)); group != runs_.end()) {
    for (const auto& [gpu, sizes] : group->second) {
      for (const auto& [size, runs] : sizes) {
        if (std::max(size, layout.gpus) > kLikeScale * std::min(size, layout.gpus)) continue;
        evidence.runs += runs;
        if (gpu == own_gpu) on_this_gpu += runs;
      }
    }
  }
  if (evidence.runs + on_this_gpu > 0) evidence.level = EvidenceLevel::near;
  if (on_this_gpu >= kSeveral && evidence.unchecked.empty())
    evidence.level = EvidenceLevel::measured;
  return evidence;
}

bool Census::checks_graphs(const Job& job) const { return checked_.contains(graphs_part(job)); }

const Census& shipped_census() {
  static const Census shipped(Fields(embedded_yaml("fitted/evidence.yaml"), "evidence.yaml"));
  return shipped;
}

}  // namespace flopcast
