#include "core/model/workload.h"

#include <fmt/core.h>
#include <algorithm>

namespace flopcast {

Count Workload::repeats(std::size_t block) const {
  if (block == 0 || block + 1 == blocks.size()) return 1;
  return std::ranges::count(layers, static_cast<int>(block));
}

std::vector<const Operator*> Workload::with_role(Role role) const {
  std::vector<const Operator*> found;
  for (const Block& block : blocks) {
    for (const Operator& op : block.operators) {
      if (op.role() == role) found.push_back(&op);
    }
  }
  return found;
}

std::vector<Heads> Workload::split_heads() const {
  std::vector<Heads> all;
  for (const Block& block : blocks) {
    for (const Operator& op : block.operators)
      std::ranges::copy(op.split_heads(), std::back_inserter(all));
  }
  return all;
}

Counts count(const Block& block, Count seq_len) {
  Counts total;
  for (const Operator& op : block.operators) total.add(op.counts(seq_len));
  return total;
}

Counts count(const Workload& workload, Count seq_len) {
  Counts total;
  for (std::size_t i = 0; i < workload.blocks.size(); ++i)
    total.add(count(workload.blocks[i], seq_len), workload.repeats(i));
  return total;
}

Bytes cache_size(const Workload& workload, Count seq_len, DataType type) {
  double numbers = 0;
  for (const int layer : workload.layers) {
    for (const Operator& op : workload.blocks[layer].operators) {
      const Cache cache = op.cache();
      numbers += cache.per_token * seq_len +
                 cache.per_windowed_token * std::min(seq_len, cache.window) + cache.state;
    }
  }
  return numbers * size_of(type);
}

std::string tp_obstacle(const std::vector<Heads>& heads, Count tp, const std::string& model) {
  for (const Heads& each : heads) {
    if (each.allows(tp)) continue;
    return fmt::format("{} does not divide the {} {} of {}{}", tp, each.count, each.what, model,
                       each.may_be_copied ? ", nor is it a multiple of them" : "");
  }
  return "";
}

Workload with_frozen_layers(Workload workload, Count layers) {
  if (layers == 0) return workload;
  std::vector<Block> blocks{workload.blocks.front()};
  blocks.front().is_frozen = true;
  for (Stem& stem : workload.stems) {
    for (Block& block : stem.workload.blocks) block.is_frozen = true;
  }
  for (int& layer : workload.layers) {
    const Block& own = workload.blocks[layer];
    const bool is_frozen = layers-- > 0;
    const std::string name = (is_frozen ? "frozen_" : "") + own.name;
    const auto found = std::ranges::find(blocks, name, &Block::name);
    layer = static_cast<int>(found - blocks.begin());
    if (found == blocks.end()) blocks.push_back({name, own.operators, is_frozen});
  }
  blocks.push_back(workload.blocks.back());
  workload.blocks = std::move(blocks);
  return workload;
}

}  // namespace flopcast
