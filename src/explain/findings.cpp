#include "explain/findings.h"

#include <fmt/core.h>
#include <algorithm>

namespace flopcast::explain {
namespace {

const RankProfile& slowest_rank(const std::vector<RankProfile>& ranks) {
  return *std::ranges::max_element(ranks, {}, &RankProfile::computing);
}

}  // namespace

Measurement measure_ranks(const std::vector<RankProfile>& ranks) {
  const RankProfile& slowest = slowest_rank(ranks);
  Measurement step = slowest.step;
  if (ranks.size() > 1) {
    step.parts[Part::rank_spread] =
        slowest.computing() -
        std::ranges::min_element(ranks, {}, &RankProfile::computing)->computing();
  }
  return step;
}

std::vector<Finding> findings_of(const std::vector<RankProfile>& ranks, const Prediction& healthy) {
  const RankProfile& slowest = slowest_rank(ranks);
  const Measurement step = measure_ranks(ranks);
  std::vector<Finding> found;
  // `least` is the share of a step that a well-tuned run may spend so.
  const auto note = [&](Cause cause, Part part, double least, const std::string& what,
                        std::string_view meaning) {
    if (!step.parts.contains(part)) return;
    const double share = step.parts.at(part) / step.whole;
    const double excess = share - healthy.parts[part] / step.whole;
    if (excess > least)
      found.push_back(
          {cause, excess, fmt::format("{} {:.0f}% of a step.{}", what, 100 * share, meaning)});
  };
  note(Cause::data_loader, Part::data_loader, 0.05, "The GPU waits for the data loader for", "");
  note(Cause::host, Part::idle, 0.1, "The GPU is idle for",
       " The host does not keep up, though the profiler itself slows it.");
  note(Cause::network, Part::communication, 0.1, "Communication that no compute hides takes",
       " That includes waits for other ranks, so it may be a slow network, lost overlap, a slow "
       "rank or a pipeline's bubble.");
  note(Cause::unfused_pointwise, Part::other_kernels, 0.3,
       "Kernels other than GEMMs and fused attention take", "");
  note(Cause::slow_rank, Part::rank_spread, 0.05,
       fmt::format("{} computes longer than the fastest rank, by",
                   slowest.rank ? fmt::format("Rank {}", *slowest.rank) : slowest.path),
       " Its GPU is slower, or it has more work.");
  const double softmax = slowest.softmax / step.whole;
  if (softmax > 0.02 && slowest.softmax > step.parts.at(Part::attention)) {
    found.push_back({Cause::unfused_attention, softmax,
                     fmt::format("Softmax kernels take {:.0f}% of a step, so attention is probably "
                                 "not fused.",
                                 100 * softmax)});
  }
  std::ranges::stable_sort(found, std::greater(), &Finding::share);
  return found;
}

}  // namespace flopcast::explain
