#include "training/search/crossover.h"

#include <algorithm>
#include <cmath>

#include "core/base/threads.h"
#include "training/search/climb.h"

namespace flopcast {
namespace {

// The same kind of model, with heads of the same size. Nothing if its heads do not divide so.
std::optional<Transformer> resized(const Transformer& model, double width, double depth) {
  if (model.trace || std::fmod(width * model.attention().kv_heads, 1) != 0 ||
      depth * model.layers.size() < 2)
    return {};
  Transformer other = model;
  const auto scale = [&](auto&... sizes) { ((sizes = std::llround(width * sizes)), ...); };
  scale(other.hidden);
  other.layers = {};
  const Layers layers = model.layers.resampled(std::llround(depth * model.layers.size()));
  for (Count i = 0; i < layers.size(); ++i) {
    Layer layer = layers[i];
    for (Sublayer& sublayer : layer.sublayers) {
      std::visit(
          Overloaded{[&](SelfAttention& own) { scale(own.heads, own.kv_heads); },
                     [&](CrossAttention& own) { scale(own.sizes.heads, own.sizes.kv_heads); },
                     [](OneOf<LinearAttention, Mamba, ShortConvolution, LayerEmbedding> auto&) {},
                     [&](Mlp& own) { scale(own.ffn_hidden); },
                     [&](Moe& own) { scale(own.expert.ffn_hidden, own.shared.ffn_hidden); }},
          sublayer);
    }
    other.layers.push_back(layer);
  }
  return other;
}

std::vector<Job> variations(const Job& job, Sweep kind) {
  std::vector<Job> jobs;
  const auto another = [&]() -> Job& { return jobs.emplace_back(job); };
  const Fabric& fabric = job.machine.fabric;
  switch (kind) {
    case Sweep::internode_gbit_per_node:
      if (job.layout.gpus <= fabric.tiers[0].gpus) break;
      for (const double gbit : {10, 25, 50, 100, 200, 400, 800, 1600, 3200, 6400}) {
        if (std::abs(gbit * kGbitPerSecond / fabric.network_per_node() - 1) > 0.1)
          another().machine.fabric = fabric.with_nodes(fabric.gpus_per_node, gbit * kGbitPerSecond);
      }
      break;
    case Sweep::gpus:
      for (const double factor : {0.125, 0.25, 0.5, 2.0, 4.0, 8.0, 16.0}) {
        const double gpus = factor * job.layout.gpus;
        if (gpus >= 2 && gpus <= 1 << 17 && std::fmod(gpus, 1) == 0)
          another().layout.gpus = static_cast<Count>(gpus);
      }
      break;
    case Sweep::parameters:
      for (const auto& [width, depth] :
           {std::pair(0.5, 0.5), {0.5, 1}, {1, 0.5}, {1, 2}, {2, 1}, {2, 2}}) {
        const std::optional<Transformer> model = resized(job.model, width, depth);
        if (!model) continue;
        another().model = *model;
        jobs.back().workload = build_workload(*model);
      }
      break;
  }
  if (!jobs.empty()) jobs.push_back(job);
  return jobs;
}

std::optional<ZeroComparison::Side> best_of(Job job, const Space& space) {
  job.layout.tp = job.layout.pp = job.layout.cp = 1;
  const std::optional<Candidate> found = climb(job, space, {.tp = 4, .ep = 8}, 2);
  if (!found) return {};
  return ZeroComparison::Side{*found, time_at_peak(job, found->layout) / found->estimate.step};
}

}  // namespace

std::vector<ZeroComparison> sweep(const Job& job, Sweep kind, int threads) {
  const std::vector<Job> jobs = variations(job, kind);
  std::vector<ZeroComparison> comparisons(jobs.size());
  parallel_for(jobs.size(), threads, [&](std::size_t i) {
    const Job& own = jobs[i];
    const PerName<Sweep, double> at{{own.machine.fabric.network_per_node() / kGbitPerSecond,
                                     1.0 * own.layout.gpus,
                                     1.0 * count(own.workload, 1).parameters}};
    comparisons[i] = {at[kind], i + 1 == jobs.size(),
                      best_of(own, {.pinned = {Key::tp, Key::pp, Key::cp}}),
                      best_of(own, {.pinned = {Key::cp}, .needs_pipeline = true})};
  });
  std::ranges::sort(comparisons, {}, &ZeroComparison::at);
  return comparisons;
}

std::vector<Crossing> crossings(const std::vector<ZeroComparison>& comparisons) {
  std::vector<Crossing> found;
  for (std::size_t i = 1; i < comparisons.size(); ++i) {
    const ZeroComparison& below = comparisons[i - 1];
    const ZeroComparison& above = comparisons[i];
    if (below.zero_lead() * above.zero_lead() >= 0) continue;
    const double share = below.zero_lead() / (below.zero_lead() - above.zero_lead());
    found.push_back({below.at * std::pow(above.at / below.at, share), above.zero_lead() > 0});
  }
  return found;
}

}  // namespace flopcast
