#include "training/fit/intervals.h"

#include <algorithm>
#include <cmath>

#include "core/io/yaml.h"

namespace flopcast {
namespace {

constexpr double kConfidence = 0.9;

double dot(const Doubts& a, const Doubts& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.values.size(); ++i) sum += a.values[i] * b.values[i];
  return sum;
}

// Least where the widths hold kConfidence of the misses, for jobs of every kind.
double quantile_loss(const Doubts& widths, const std::vector<Miss>& misses) {
  double loss = 0;
  for (const Miss& miss : misses) {
    const double excess = std::abs(std::log(miss.ratio)) - dot(widths, miss.doubts);
    loss += miss.weight * excess * (excess > 0 ? kConfidence : kConfidence - 1);
  }
  return loss;
}

// Moves width into or out of one doubt, or from one to another, in ever smaller steps.
Doubts fit_widths(const std::vector<Miss>& misses) {
  // Too few runs are unlike all others to show what that costs, so these are floors.
  Doubts least;
  least[Doubt::not_measured] = 0.02;
  least[Doubt::extrapolated] = 0.1;
  Doubts widths = least;
  double loss = quantile_loss(widths, misses);
  const std::size_t outside = widths.values.size();
  for (double step = 0.128; step > 1e-3;) {
    const double before = loss;
    for (std::size_t from = 0; from <= outside; ++from) {
      for (std::size_t to = 0; to <= outside; ++to) {
        Doubts tried = widths;
        if (from != outside)
          tried.values[from] = std::max(tried.values[from] - step, least.values[from]);
        if (to != outside) tried.values[to] += step;
        if (const double own = quantile_loss(tried, misses); own < loss)
          std::tie(widths, loss) = std::tie(tried, own);
      }
    }
    if (loss == before) step /= 2;
  }
  return widths;
}

// Half of a logistic law lies within ln 3 times its scale.
double logistic_scale(std::vector<Miss>& misses) {
  const auto size = [](const Miss& miss) { return std::abs(std::log(miss.ratio)); };
  std::ranges::sort(misses, {}, size);
  double half = 0;
  for (const Miss& miss : misses) half += miss.weight / 2;
  for (const Miss& miss : misses) {
    half -= miss.weight;
    if (half <= 0) return size(miss) / std::log(3);
  }
  return 0;
}

}  // namespace

Doubts doubts_of(const Job& job, const Layout& layout, const Estimate& estimate,
                 const Evidence& evidence) {
  using enum TimePart;
  Seconds sending;
  for (const TimePart part : {tensor_parallel, context_parallel, expert_parallel, pipeline_transfer,
                              data_parallel, offload})
    sending += estimate.time[part];
  const auto flag = [](bool holds) { return holds ? 1.0 : 0.0; };
  return {{1, estimate.time[attention] / estimate.step, estimate.time[pointwise] / estimate.step,
           estimate.time[host] / estimate.step, sending / estimate.step,
           flag(job.model.has_experts()), flag(layout.freezes()),
           flag(evidence.level != EvidenceLevel::measured),
           flag(evidence.level == EvidenceLevel::extrapolated)}};
}

// Symmetric in ratio: a few sources cannot tell which way the next one will err.
Range Intervals::around(const Doubts& doubts, const Calibrated& own) const {
  // The published runs count as so many of the cluster's own. Nine in ten normal errors lie within
  // about twice their mean size.
  constexpr double kWorth = 1;
  const double width = std::sqrt(
      (kWorth * std::pow(dot(widths, doubts), 2) + own.runs * std::pow(2 * own.error, 2)) /
      (kWorth + own.runs));
  return {std::exp(-width), std::exp(width)};
}

Intervals fit_intervals(const std::vector<Miss>& of_time, std::vector<Miss> of_memory) {
  return {fit_widths(of_time), logistic_scale(of_memory)};
}

const Intervals& shipped_intervals() {
  static const Intervals shipped = [] {
    const Fields file(embedded_yaml("fitted/intervals.yaml"), "intervals.yaml");
    Intervals intervals{.memory = file.number("memory", {1e-3, 1})};
    for (std::size_t i = 0; i < intervals.widths.values.size(); ++i)
      intervals.widths.values[i] = file.number(names(Doubt{})[i], {0, 10});
    return intervals;
  }();
  return shipped;
}

Value to_value(const Intervals& intervals) {
  Value file;
  for (std::size_t i = 0; i < intervals.widths.values.size(); ++i)
    file.set(names(Doubt{})[i], rounded_constant(intervals.widths.values[i]));
  file.set("memory", rounded_constant(intervals.memory));
  return file;
}

Range interval_of(const Job& job, const Layout& layout, const Estimate& estimate,
                  const Evidence& evidence) {
  return shipped_intervals().around(doubts_of(job, layout, estimate, evidence), evidence.own);
}

double fit_probability(const Job& job, const Estimate& estimate) {
  const double fullness = estimate.memory.needed / job.machine.gpu.memory;
  if (!estimate.fits && fullness <= 1) return 0;  // It is the host that is too small.
  return 1 / (1 + std::pow(fullness, 1 / shipped_intervals().memory));
}

bool fits_safely(const Job& job, const Estimate& estimate) {
  static const double fullest = std::pow(1 / kSafeProbability - 1, shipped_intervals().memory);
  return estimate.fits && estimate.memory.needed <= fullest * job.machine.gpu.memory;
}

}  // namespace flopcast
