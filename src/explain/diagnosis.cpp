#include "explain/diagnosis.h"

#include <algorithm>
#include <cmath>

namespace flopcast::explain {
namespace {

// Nine in ten normal errors lie within so many standard errors.
constexpr double kNormal90 = 1.645;
// A smaller gap is the model's mean error, and not worth a search however steady the run.
constexpr double kLeastGap = 0.1;
// The model's error on a part: a share of that part, and of the whole.
constexpr double kPartError = 0.1;
constexpr double kPartFloor = 0.01;
// A cause that the parts make so much less likely than another is no suspect.
constexpr double kLeastOdds = 1e-3;
// The settings that are tried between two points of a curve.
constexpr int kSubsteps = 8;

// One form of a cause, set against the measurement.
struct Trial {
  const Mechanism* mechanism = nullptr;
  double weight = 0;
  double position = 0;  // That comes closest to the whole.
  double leftover = 0;  // The logarithm of the measured whole over the one at that position.
};

// Measured less predicted, once the prediction is scaled to the measured whole: what the model gets
// wrong of all parts alike says nothing of the cause.
TimedParts residuals(const Measurement& measured, const Prediction& predicted) {
  TimedParts parts = beside(measured, predicted);
  for (auto& [part, time] : parts)
    time = measured.parts.at(part) - time * (measured.whole / predicted.whole);
  return parts;
}

// The whole errs by a Laplace law with 90% inside the width, and each part by Student's law with
// three degrees of freedom. Both have the long tails of real errors.
double likelihood(const Measurement& measured, const Prediction& predicted, double width) {
  double density = std::pow(0.1, std::abs(std::log(measured.whole / predicted.whole)) / width);
  for (const auto& [part, residual] : residuals(measured, predicted)) {
    const double t =
        residual / (kPartError * measured.parts.at(part) + kPartFloor * measured.whole);
    density /= std::pow(1 + t * t / 3, 2);
  }
  return density;
}

Trial try_out(const Mechanism& mechanism, const Measurement& measured, double width) {
  const auto leftover = [&](double position) {
    return std::log(measured.whole / mechanism.at(position).whole);
  };
  if (mechanism.is_switch())
    return {&mechanism, likelihood(measured, mechanism.at(0), width), 0, leftover(0)};

  Trial trial{&mechanism};
  const auto last = static_cast<double>(mechanism.curve.size() - 1);
  for (int i = 0; i < last * kSubsteps; ++i) {
    const double position = (i + 0.5) / kSubsteps;
    // The prior falls in a straight line, to nothing at the worst setting.
    const double prior = 2 * (1 - position / kCurveSteps) / (kCurveSteps * kSubsteps);
    trial.weight += prior * likelihood(measured, mechanism.at(position), width);
  }

  double below = 0;
  trial.position = last;
  while (trial.position - below > 1e-4) {
    const double middle = (below + trial.position) / 2;
    (leftover(middle) > 0 ? below : trial.position) = middle;
  }
  trial.leftover = leftover(trial.position);
  return trial;
}

double mismatch(const Measurement& measured, const Prediction& predicted) {
  double sum = 0;
  for (const auto& [part, residual] : residuals(measured, predicted))
    sum += std::abs(residual / measured.whole);
  // Time that is missing from one part is also too much in another.
  return std::min(sum / 2, 1.0);
}

void rank_suspects(std::vector<Trial> trials, const Measurement& measured, Diagnosis& diagnosis) {
  PerName<Cause, double> weights;
  for (const Trial& trial : trials) weights[trial.mechanism->fault.cause] += trial.weight;
  const double least = measured.parts.empty() ? 0 : kLeastOdds * std::ranges::max(weights.values);
  std::ranges::stable_sort(trials, std::greater(), [&](const Trial& trial) {
    return std::pair(weights[trial.mechanism->fault.cause], trial.weight);
  });
  std::vector<Suspect>& suspects = diagnosis.suspects;
  for (const Trial& trial : trials) {
    const Mechanism& mechanism = *trial.mechanism;
    const Cause cause = mechanism.fault.cause;
    auto suspect = std::ranges::find(suspects, cause, &Suspect::cause);
    if (trial.weight < least) {
      diagnosis.unlikely[cause] = Objection::other_parts;
      continue;
    }
    if (suspect == suspects.end()) {
      const Prediction predicted = mechanism.at(trial.position);
      suspect = suspects.insert(suspect, {cause, {}, predicted, mismatch(measured, predicted)});
    }
    std::string setting = mechanism.fault.setting(mechanism.factor_at(trial.position));
    if (std::ranges::count(suspect->settings, setting) == 0)
      suspect->settings.push_back(std::move(setting));
  }
  for (const Suspect& suspect : suspects) diagnosis.unlikely.erase(suspect.cause);
}

}  // namespace

Diagnosis diagnose(const Expectation& expected, const Measurement& measured) {
  const double gap = std::log(measured.whole / expected.healthy.whole);
  const double noise = kNormal90 * measured.error;
  const double width = std::hypot(std::log(expected.interval.most), noise);
  Diagnosis diagnosis{.verdict = gap > width    ? Verdict::slow
                                 : gap < -width ? Verdict::fast
                                                : Verdict::as_expected,
                      .interval = {std::exp(-width), std::exp(width)}};
  diagnosis.has_gap = gap > std::min(std::max(noise, kLeastGap), width);
  if (!diagnosis.has_gap) return diagnosis;

  // A cause must explain most of the gap, and leave no more than the model itself may be off.
  const double tolerance = std::min(gap / 2, width);
  PerName<Cause, double> shares;
  for (const Mechanism& each : expected.mechanisms) shares[each.fault.cause] += each.fault.share;
  std::vector<Trial> trials;
  for (const Mechanism& mechanism : expected.mechanisms) {
    Trial trial = try_out(mechanism, measured, width);
    trial.weight *= mechanism.fault.share / shares[mechanism.fault.cause];
    if (std::abs(trial.leftover) <= tolerance) {
      trials.push_back(trial);
    } else {
      diagnosis.unlikely[mechanism.fault.cause] =
          trial.leftover > 0 ? Objection::too_small : Objection::too_large;
    }
  }
  rank_suspects(std::move(trials), measured, diagnosis);
  return diagnosis;
}

}  // namespace flopcast::explain
