#include "training/cost/stages.h"

#include <algorithm>
#include <cmath>

#include "core/model/workload.h"

namespace flopcast {
namespace {

std::vector<int> split_evenly(Count units, Count chunks, bool light_ends) {
  std::vector<int> sizes(chunks, static_cast<int>(ceil_div(units, chunks)));
  const Count missing = sizes.front() * chunks - units;
  for (Count i = 0; i < missing; ++i) {
    const Count from_both_ends = i % 2 == 0 ? chunks - 1 - i / 2 : i / 2;
    --sizes[light_ends ? from_both_ends : chunks - 1 - i];
  }
  return sizes;
}

// Where layers do not divide evenly, the last chunk sheds them first, up to the cost of its head.
std::vector<int> split_with_light_ends(const Workload& workload, Count chunks) {
  const Count layers = std::ssize(workload.layers);
  const Count fullest = ceil_div(layers, chunks);
  const Flops layer = count(workload, 1).forward / layers;
  const Flops heads =
      count(workload.blocks.back(), 1).forward * std::ssize(workload.with_role(Role::head));
  const Count shed = std::min(
      {fullest * chunks - layers, fullest - 1, static_cast<Count>(std::lround(heads / layer))});
  if (shed <= 1) return split_evenly(layers, chunks, true);
  std::vector<int> sizes = split_evenly(layers - (fullest - shed), chunks - 1, true);
  sizes.push_back(static_cast<int>(fullest - shed));
  return sizes;
}

// A chunk takes layers until their running cost has passed its share of the whole.
std::vector<int> split_by_cost(const Workload& workload, Count chunks) {
  std::vector<Flops> costs;
  costs.reserve(workload.blocks.size());
  for (const Block& block : workload.blocks) costs.push_back(count(block, 1).forward);
  const Flops share = count(workload, 1).forward / chunks;
  std::vector<int> sizes(chunks);
  Flops so_far;
  Count chunk = 0;
  for (const int layer : workload.layers) {
    ++sizes[chunk];
    so_far += costs[layer];
    if (so_far > (chunk + 1) * share && chunk + 1 < chunks) ++chunk;
  }
  return sizes;
}

std::vector<int> split_freely(const Workload& workload, const Layout& layout, StageSplit split) {
  const Count chunks = layout.pp * layout.virtual_stages;
  const Count layers = std::ssize(workload.layers);
  if (split == StageSplit::by_cost && !layout.embedding_as_layer)
    return split_by_cost(workload, chunks);
  const bool light_ends = split == StageSplit::light_ends;
  // With more chunks than layers, the two ends must hold only the embeddings.
  if (!layout.embedding_as_layer && chunks <= layers)
    return light_ends ? split_with_light_ends(workload, chunks)
                      : split_evenly(layers, chunks, false);
  std::vector<int> sizes = split_evenly(layers + 2, chunks, light_ends);
  --sizes.front();
  --sizes.back();
  return sizes;
}

// It takes an earlier layer's keys and values, or the keys that an earlier indexer chose.
bool reads_earlier_layer(const Block& block) {
  bool reads = false;
  for (const Operator& op : block.operators) {
    if (std::holds_alternative<Indexer>(op.what)) return false;
    if (const auto* core = std::get_if<Attention>(&op.what))
      reads = !core->owns_cache || core->top_k > 0;
  }
  return reads;
}

}  // namespace

std::vector<int> chunk_layers(const Workload& workload, const Layout& layout, StageSplit split) {
  std::vector<int> sizes = split_freely(workload, layout, split);
  if (std::ranges::none_of(workload.blocks, reads_earlier_layer)) return sizes;
  // Such a layer cannot be the first of a chunk, so each cut moves back until it is not.
  auto first = workload.layers.end();
  for (std::size_t chunk = sizes.size() - 1; chunk > 0; --chunk) {
    first -= sizes[chunk];
    while (first != workload.layers.begin() && first != workload.layers.end() &&
           reads_earlier_layer(workload.blocks[*first])) {
      --first;
      ++sizes[chunk];
      --*std::find_if(sizes.rend() - chunk, sizes.rend(), [](int size) { return size > 0; });
    }
  }
  return sizes;
}

std::vector<StageRun> stage_runs(const Workload& workload, const Layout& layout, StageSplit split) {
  std::vector<StageRun> stages(layout.pp, {.blocks = std::vector<int>(workload.blocks.size())});
  stages.front().blocks.front() = 1;
  stages.back().blocks.back() = 1;
  auto layer = workload.layers.begin();
  Count chunk = 0;
  for (const int size : chunk_layers(workload, layout, split)) {
    StageRun& stage = stages[chunk++ % layout.pp];
    stage.layers += size;
    for (int i = 0; i < size; ++i) ++stage.blocks[*layer++];
  }

  std::vector<StageRun> runs;
  for (Count i = 0; i < layout.pp; ++i) {
    if (i > 0 && stages[i].blocks == runs.back().blocks) {
      ++runs.back().stages;
    } else {
      stages[i].first = i;
      runs.push_back(std::move(stages[i]));
    }
  }
  return runs;
}

}  // namespace flopcast
