// Prices every layout that a job's framework can launch.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "training/job/job.h"

namespace flopcast {

/// Predictions cannot tell layouts apart whose times are closer than this share.
inline constexpr double kTie = 0.01;

struct Candidate {
  Layout layout;
  Estimate estimate;

  /// What candidates are ranked by, which suits a range of batches too.
  Seconds per_sequence() const { return estimate.step / layout.global_batch; }
};

struct Space {
  KeySet pinned;              ///< The keys that keep the job's value.
  Count least_batch = 0;      ///< If not 0, any global batch from this to the job's may be used.
  Count accumulation = 0;     ///< If not 0, the micro-batches that a step must have.
  bool last_resorts = false;  ///< Whether it chooses the keys of last resort too.
  bool needs_pipeline = false;
  /// For a sequence. Layouts whose layers alone take longer are passed over, and not counted.
  std::optional<Seconds> slowest;
};

inline bool has_last_resorts(const Job& job) {
  return job.framework.launches.features[Feature::zero_engine];
}

/// The largest global batch up to `most` that suits the layout and the space; 0 if none does.
Count batch_for(const Layout& layout, Count most, const Space& space);

/// A share of the space that is searched on one thread: these degrees, and all that goes with them.
std::vector<Layout> slices(const Job& job, const Space& space);

struct Coverage {
  Count too_large = 0;  ///< Layouts not priced, since they did not fit with a smaller micro-batch.
  std::string_view obstacle;  ///< Why the framework refused some other layout, if it did.
};

/// Calls `visit` for each launchable layout of a slice that is priced, until it returns false.
Coverage for_each_candidate(const Job& job, const Space& space, const Layout& degrees,
                            const std::function<bool(const Candidate&)>& visit);

}  // namespace flopcast
