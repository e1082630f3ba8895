#include "core/model/trace.h"

#include <algorithm>

#include "core/model/limits.h"

namespace flopcast {
namespace {

constexpr Range kSize{1, 1e12};
constexpr Range kSide{1e-6, 1e12};  // An expert may get less than a token.
constexpr Range kAmount{0, 1e15};

std::vector<Fields> entries_of(const Fields& parent, std::string_view key) {
  const Fields list = parent.items(key);
  std::vector<Fields> entries;
  for (const std::string& position : list.keys()) entries.push_back(list.child(position));
  return entries;
}

TracedAttention read_traced_attention(const Fields& keys) {
  const Count heads = keys.integer("heads", kWidth);
  return {{heads, keys.integer("kv_heads", {1, 1.0 * heads}), keys.integer("qk_dim", kWidth),
           keys.integer("v_dim", kWidth), keys.flag("causal")},
          keys.number("batch", kSize),
          keys.integer("queries", kLength),
          keys.integer("keys", kLength),
          keys.number("calls", kSize),
          keys.flag("backward")};
}

TracedPass read_pass(const Fields& keys) {
  TracedPass pass{.streamed = Bytes(keys.number("streamed_bytes", kAmount)),
                  .kernels = keys.number("kernels", kAmount)};
  for (const Fields& gemm : entries_of(keys, "gemms")) {
    pass.gemms.push_back({gemm.number("m", kSide), gemm.number("n", kSide), gemm.number("k", kSide),
                          gemm.number("batch", kSize), gemm.number("calls", kSize),
                          gemm.flag("fp32"), gemm.flag("grouped")});
  }
  for (const Fields& call : entries_of(keys, "attention"))
    pass.attention.push_back(read_traced_attention(call));
  return pass;
}

Recording read_recording(const Fields& keys) {
  const auto bytes = [&](const char* key) { return Bytes(keys.number(key, kAmount)); };
  return {keys.integer("micro_batch", kWidth),
          keys.choice<Numerics>("numerics"),
          read_pass(keys.child("forward")),
          read_pass(keys.child("recompute")),
          read_pass(keys.child("backward")),
          bytes("saved_bytes"),
          bytes("output_bytes"),
          bytes("working_bytes"),
          bytes("frozen_bytes"),
          bytes("cached_bytes")};
}

Counts work_of(const TracedPass& pass, double sequences) {
  Counts counts;
  for (const TracedGemm& gemm : pass.gemms) {
    const double macs = gemm.calls * gemm.batch * gemm.m * gemm.n * gemm.k / sequences;
    counts.add({.forward = Flops(2 * macs)});
  }
  for (const TracedAttention& call : pass.attention) {
    const Attention& shape = call.shape;
    const double macs = (call.is_backward ? 2 : 1) * call.calls * call.batch * call.queries *
                        shape.heads * (shape.qk_dim + shape.v_dim) / sequences;
    counts.add({.forward = Flops(2 * macs * shape.keys_seen(call.keys, shape.causal)),
                .profiler_macs = macs * call.keys});
  }
  return counts;
}

Block read_block(const Fields& keys) {
  const auto block = std::make_shared<TracedBlock>(TracedBlock{
      keys.integer("trained_parameters", kAmount), keys.integer("largest_module", kAmount),
      keys.integer("tied_parameters", kAmount), keys.integer("tensors", kAmount)});
  for (const Fields& each : entries_of(keys, "recordings"))
    block->recordings.push_back(read_recording(each));
  if (block->recordings.empty()) keys.fail("recordings", "is empty; trace the model again");
  const Recording& first = block->recordings.front();
  Counts counts = work_of(first.forward, first.micro_batch);
  block->both_passes = counts.forward + work_of(first.backward, first.micro_batch).forward;
  counts.parameters = keys.integer("parameters", kAmount);
  counts.active_parameters = keys.integer("active_parameters", kAmount);
  return {keys.text("name"), {{"", Traced{counts, block}}}};
}

const TracedBlock& traced(const Block& block) {
  return *std::get<Traced>(block.operators.front().what).block;
}

}  // namespace

const Recording* TracedBlock::find(Count micro_batch, Numerics numerics) const {
  const auto found = std::ranges::find_if(recordings, [&](const Recording& each) {
    return each.micro_batch == micro_batch && each.numerics == numerics;
  });
  return found == recordings.end() ? nullptr : &*found;
}

bool is_trace(const Fields& file) { return file.all().find("traced_with") != nullptr; }

Transformer read_trace(const Fields& file, Warnings& warnings) {
  check_format(file, 1);
  const auto trace = std::make_shared<Trace>(
      Trace{{.name = file.text("model"), .width = file.integer("width", kSize)},
            file.integer("seq_len", kLength),
            file.choice<Numerics>("numerics"),
            file.flag("checkpointed", false)});
  Workload& workload = trace->workload;
  for (const Fields& block : entries_of(file, "blocks"))
    workload.blocks.push_back(read_block(block));
  if (workload.blocks.size() < 3) file.fail("blocks", "holds no layer; trace the model again");
  for (const Recording& each : traced(workload.blocks.front()).recordings) {
    for (const Block& block : workload.blocks) {
      if (traced(block).find(each.micro_batch, each.numerics) == nullptr)
        file.fail("blocks", "differ in their recordings; trace the model again");
    }
    if (std::ranges::count(trace->micro_batches, each.micro_batch) == 0)
      trace->micro_batches.push_back(each.micro_batch);
  }
  std::ranges::sort(trace->micro_batches);

  Transformer model{.name = workload.name, .hidden = workload.width, .trace = trace};
  const Fields layers = file.items("layers");
  for (const std::string& position : layers.keys()) {
    const Range between_the_ends{1, workload.blocks.size() - 2.0};
    workload.layers.push_back(static_cast<int>(layers.integer(position, between_the_ends)));
    model.layers.push_back({});
  }
  if (workload.layers.empty()) file.fail("layers", "is empty; trace the model again");
  const Fields doubts = file.items("doubts");
  for (const std::string& position : doubts.keys())
    warnings.add(Concern::assumed, "{}: {}", model.name, doubts.text(position));
  return model;
}

}  // namespace flopcast
