// Data parallelism: how the replicas of a stage share its state, and what they send each other.
#pragma once

#include "cost/block_work.h"

namespace flopcast {

class Replicas {
 public:
  Replicas(const Setting& setting, const RunTuning& run);

  /// Whether a block's weights are gathered for each forward pass, and again for each backward.
  [[nodiscard]] bool gathers_forward() const { return gathers_forward_; }
  [[nodiscard]] bool gathers_each_pass() const { return gathers_each_pass_; }
  /// Whether gradients are reduced, and so sharded, after every micro-batch.
  [[nodiscard]] bool reduces_each_pass() const { return reduces_each_pass_; }
  [[nodiscard]] bool is_sharded() const { return dense_.shards.ranks() > 1; }

  /// How many of the parameters one GPU updates.
  [[nodiscard]] double shard(const Parameters& parameters) const;

  /// The collectives that a stage's gradients are reduced in.
  [[nodiscard]] double buckets(const Parameters& parameters) const;
  [[nodiscard]] double bucket() const { return bucket_; }
  [[nodiscard]] Bytes reduced_number_size() const { return reduced_; }

  [[nodiscard]] Seconds gather_time(const Parameters& parameters, double pieces) const;
  [[nodiscard]] Seconds reduce_time(const Parameters& parameters, double pieces) const;

 private:
  // Experts have fewer replicas than the rest.
  struct Groups {
    Communicator all;
    Communicator shards;
    Communicator copies;  ///< The GPUs that hold the same shard.
  };

  static Groups place(Group all, Count shards, const Setting& setting, const RunTuning& run);
  template <class Time>
  Seconds in_pieces(const Parameters& parameters, double pieces, Time time) const;

  Groups dense_;
  Groups expert_;
  Bytes gathered_;
  Bytes reduced_;
  double bucket_;
  bool reduces_whole_;
  bool gathers_forward_;
  bool gathers_each_pass_;
  bool reduces_each_pass_;
};

}  // namespace flopcast
