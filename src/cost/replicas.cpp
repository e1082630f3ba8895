#include "cost/replicas.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cost/block_time.h"

namespace flopcast {

Replicas::Groups Replicas::place(Group all, Count shards, const Setting& setting,
                                 const RunTuning& run) {
  const auto communicator = [&](Group group) {
    if (group.ranks == 1) return Communicator();
    return Communicator(group, setting.fabric, setting.gpu.kernels, contention(run));
  };
  return {communicator(all), communicator({shards, all.stride}),
          communicator({all.ranks / shards, all.stride * shards})};
}

Replicas::Replicas(const Setting& setting, const RunTuning& run) {
  const Layout& layout = setting.layout;
  const Implementation& software = setting.software;
  const Count shards = layout.zero_stage > 0 ? layout.shard_group : 1;
  dense_ = place({layout.replicas(), layout.tp}, shards, setting, run);

  // The experts' shards lie on the same GPUs as the others'.
  const Count span = layout.ep * layout.expert_tp;
  const Count copies = layout.expert_replicas();
  const Count expert_shards =
      layout.zero_stage > 0 ? std::gcd(copies, ceil_div(shards * layout.tp, span)) : 1;
  expert_ = span == layout.tp ? dense_ : place({copies, span}, expert_shards, setting, run);

  const bool keeps_whole = layout.pp > 1 && software.pipeline_keeps_gathered;
  gathers_each_pass_ = layout.zero_stage == 3 && !keeps_whole;
  reduces_each_pass_ =
      layout.zero_stage >= 2 && !keeps_whole && (!layout.no_sync || layout.micro_batches() == 1);
  // FSDP's form of ZeRO-2 lets go of the weights after each backward pass.
  gathers_forward_ =
      gathers_each_pass_ || (reduces_each_pass_ && !software.separate_master_weights);
  reduces_whole_ = software.reduces_whole && layout.zero_stage < 3;
  gathered_ = layout.number_size();
  const bool pure = layout.fsdp_mixed_precision == FsdpPrecision::pure;
  reduced_ = pure ? layout.number_size() : size_of(layout.grad_dtype);
  bucket_ = std::max(software.bucket, software.bucket_per_replica * layout.replicas());
}

double Replicas::shard(const Parameters& parameters) const {
  return parameters.dense / dense_.shards.ranks() + parameters.expert / expert_.shards.ranks();
}

double Replicas::buckets(const Parameters& parameters) const {
  return std::max(1.0, parameters.total() / bucket_);
}

template <class Time>
Seconds Replicas::in_pieces(const Parameters& parameters, double pieces, Time time) const {
  const auto part = [&](const Groups& groups, double numbers) {
    if (numbers == 0) return Seconds();
    const double calls = std::max(1.0, pieces * numbers / parameters.total());
    return calls * time(groups, numbers / calls);
  };
  return part(dense_, parameters.dense) + part(expert_, parameters.expert);
}

Seconds Replicas::gather_time(const Parameters& parameters, double pieces) const {
  return in_pieces(parameters, pieces, [&](const Groups& groups, double numbers) {
    return groups.shards.time(Collective::all_gather, numbers * gathered_);
  });
}

Seconds Replicas::reduce_time(const Parameters& parameters, double pieces) const {
  return in_pieces(parameters, pieces, [&](const Groups& groups, double numbers) {
    const Bytes size = numbers * reduced_;
    if (reduces_whole_) return groups.all.time(Collective::all_reduce, size);
    return groups.shards.time(Collective::reduce_scatter, size) +
           groups.copies.time(Collective::all_reduce, size / groups.shards.ranks());
  });
}

}  // namespace flopcast
