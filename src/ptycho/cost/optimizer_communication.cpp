#include "ptycho/cost/optimizer_communication.h"
#include "core/hardware/probed.h"

namespace flopcast {
namespace {

constexpr Count kBucket = Count{1} << 17;  // The most numbers that are reduced in one exchange.
constexpr Count kBlock = 256;              // Numbers that share a scale.
constexpr Count kBlockBytes = kBlock / 8 + 4;

// A rank sends the others their shares of the items, and then its own share to each of them.
Count sent_items(Count items, Count ranks) {
  const Count own = ceil_div(items, ranks);
  return items - own + (ranks - 1) * own;
}

}  // namespace

Communication gather_communication(Count own_bytes, Count ranks) {
  return {(ranks - 1) * own_bytes, 1};
}

Communication exact_step_communication(Count size, Count ranks) {
  return {4 * sent_items(size, ranks), ceil_div(ceil_div(size, ranks), kBucket) + 1};
}

Communication compressed_step_communication(Count size, Count ranks) {
  return {kBlockBytes * sent_items(ceil_div(size, kBlock), ranks), 2};
}

Seconds communication_time(const Communication& sent, Count ranks, const Machine& machine) {
  if (ranks == 1) return {};
  const KernelTuning& tuning = machine.gpu.kernels;
  const std::optional<Seconds> measured =
      machine.probed ? machine.probed->link_latency : std::nullopt;
  const Seconds latency = measured.value_or(tuning.network_hop_us * kMicrosecond);
  // A probed link's bandwidth is an achieved one.
  const Bandwidth bandwidth =
      machine.fabric.tiers[1].bandwidth * (measured ? 1 : tuning.network_efficiency);
  return sent.exchanges * (ranks - 1) * latency + Bytes(sent.bytes) / bandwidth;
}

}  // namespace flopcast
