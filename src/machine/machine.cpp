#include "machine/machine.h"

namespace flopcast {

Fabric Fabric::with_nodes(int gpus, Bandwidth network) const {
  Fabric changed = *this;
  changed.gpus_per_node = gpus;
  // Links that join a whole rack go on doing so.
  if (tiers[0].gpus == gpus_per_node || tiers[0].gpus < gpus) changed.tiers[0].gpus = gpus;
  const double scale = network / gpus / tiers[1].bandwidth;
  for (std::size_t i = 1; i < tiers.size(); ++i) changed.tiers[i].bandwidth *= scale;
  return changed;
}

}  // namespace flopcast
