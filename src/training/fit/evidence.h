// How far published runs bear on a job: how many are like it, and what none of them checks. Only
// the width of an interval follows from this, and never a prediction.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "training/job/job.h"

namespace flopcast {

enum class EvidenceLevel {
  measured,  ///< Several like runs are on this very GPU, and every part is checked.
  near,      ///< There are like runs.
  extrapolated,
};
constexpr auto names(EvidenceLevel) { return spelt("measured", "near", "extrapolated"); }

struct Evidence {
  EvidenceLevel level = EvidenceLevel::extrapolated;
  Count runs = 0;  ///< With this architecture, software and kind of model, on about as many GPUs.
  std::vector<std::string> unchecked;
  Calibrated own;  ///< What the machine's calibration saw of this kind of job.
};

/// Such as "megatron moe": the jobs for which one calibration speaks.
std::string kind_of_calibration(const Job& job, const Layout& layout);

/// What some timed runs cover, without their measurements.
class Census {
 public:
  Census() = default;
  explicit Census(const Fields& file);
  Value to_value() const;

  void add(const Job& job);
  Evidence evidence_for(const Job& job, const Layout& layout) const;
  bool checks_graphs(const Job& job) const;

 private:
  /// By the kind of job and its architecture, then by GPU, then by their number.
  std::map<std::string, std::map<std::string, std::map<Count, Count>>> runs_;
  std::set<std::string> checked_;
  Count most_gpus_ = 0;
  Count longest_ = 0;
};

/// Of the shipped runs, from data/fitted/evidence.yaml.
const Census& shipped_census();

}  // namespace flopcast
