// Whether a run is as fast as it should be, and which one cause would explain it if not.
//
// A cause's weight is the likelihood of the measurement, summed over all its plausible settings.
// Every cause starts with the same weight, and a mild setting is likelier than a harsh one. The
// weights only order the suspects: nobody has counted how often each cause occurs.
#pragma once

#include "explain/mechanisms.h"

namespace flopcast::explain {

enum class Verdict { as_expected, slow, fast };
constexpr auto names(Verdict) { return spelt("as_expected", "slow", "fast"); }

struct Suspect {
  Cause cause = Cause::network;
  std::vector<std::string> settings;  ///< Any one of them would do; the likeliest first.
  Prediction predicted;               ///< With the first.
  double mismatch = 0;                ///< The share of the whole that then lies in other parts.
};

enum class Objection { too_small, too_large, other_parts };
constexpr auto names(Objection) { return spelt("too_small", "too_large", "other_parts"); }

struct Diagnosis {
  Verdict verdict = Verdict::as_expected;
  Range interval{1, 1};  ///< The prediction's, widened by the run's own scatter.
  /// Whether the run is slower than predicted by more than its noise, even inside the interval.
  bool has_gap = false;
  std::vector<Suspect> suspects;  ///< The likeliest first; none without a gap.
  std::map<Cause, Objection> unlikely;
};

Diagnosis diagnose(const Expectation& expected, const Measurement& measured);

}  // namespace flopcast::explain
