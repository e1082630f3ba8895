#include "moe/cost/pass.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/perf/attention.h"
#include "core/perf/kernels.h"
#include "moe/dispatch.h"

namespace flopcast {
namespace {

// The tensors of the model's width that the engine holds for its two stacks.
constexpr double kEngineActivations = 16;

// PyTorch's allocator takes tensors of 1 to 10 MiB out of segments of 20 MiB.
Bytes allocated_alone(Bytes tensor) {
  if (tensor <= kMiB || tensor >= 10 * kMiB) return tensor;
  return 20 * kMiB / std::floor(20 * kMiB / tensor);
}

// So many experts, each with so many rows.
struct Load {
  double experts, rows;
};

class PassPricer {
 public:
  PassPricer(const Gpu& device, const SparseStrategy& strategy, const PaddedBatch& batch,
             const SparseTuning& tuning)
      : device_(device),
        strategy_(strategy),
        batch_(batch),
        tuning_(tuning),
        length_(strategy.computes_padding ? batch.length : batch.real_length),
        tokens_(1.0 * batch.sequences * length_),
        weight_(size_of(batch.precision)),
        activation_(device.is_cpu ? Bytes(4) : weight_) {}

  void add(const Operator& op, Count repeats) {
    repeats_ = repeats;
    if (op.role() != Role::head) estimate_.weights += repeats_ * op.counts(1).parameters * weight_;
    std::visit(*this, op.what);
  }

  SparseEstimate done(Count width) {
    Seconds& host = estimate_.time[SparsePart::host];
    if (!device_.is_cpu) host += batch_.sequences * tuning_.sequence_us * kMicrosecond;
    if (!loops())
      host = host - tuning_.host_overlap * std::min(host, estimate_.time.total() - host);
    const Bytes stream = tokens_ * width * activation_;
    estimate_.memory = estimate_.weights + waste_ +
                       (device_.is_cpu ? kEngineActivations : tuning_.live_activations) * stream +
                       buffers_;
    if (!device_.is_cpu) {
      // A 16-bit model is converted on the device, and the allocator keeps part of what that frees.
      const double leftover =
          weight_ < Bytes(4)
              ? (strategy_.stacks_weights ? tuning_.stacked_leftover_gib : tuning_.leftover_gib)
              : 0;
      estimate_.memory += (tuning_.runtime_gib + leftover) * kGiB;
    }
    return estimate_;
  }

  void operator()(const Linear& linear) {
    spend(SparsePart::products,
          linear.parts * gemm_of({1, tokens_}, linear.inputs, 1.0 * linear.outputs / linear.parts));
    launch(linear.parts);
  }

  void operator()(const Pointwise& op) {
    if (op.kind == Elementwise::dropout) return;
    // The engine applies activations as it stores a GEMM.
    if (device_.is_cpu && op.sharded) return;
    stream(SparsePart::pointwise, 3 * tokens_ * op.width);
    launch(1);
  }

  void operator()(const Attention& attention) {
    if (device_.is_cpu) {
      spend(SparsePart::attention,
            batch_.sequences * attention.counts(length_).forward / device_.attention_rate);
      return;
    }
    const AttentionCall call{attention, 1.0 * batch_.sequences,   length_,
                             length_,   AttentionKernel::unfused, batch_.precision};
    spend(SparsePart::attention, attention_forward_cost(call, device_).time);
    launch(4);
  }

  void operator()(const Recurrence& scan) {
    spend(SparsePart::attention, tokens_ * scan.counts(1).forward / device_.peak[DataType::fp32]);
    launch(4);
  }

  void operator()(const Indexer& indexer) { (*this)(indexer.scores()); }
  void operator()(const OneOf<Embedding, Head, Traced> auto& /*outside*/) {}

  void operator()(const Experts& experts) {
    const double matrices = experts.gated ? 3 : 2;
    double rows = 0;
    for (const Load load : loads(experts)) {
      spend(SparsePart::experts, (matrices - 1) * gemm_of(load, experts.hidden, experts.ffn) +
                                     gemm_of(load, experts.ffn, experts.hidden));
      rows += load.experts * load.rows;
    }
    // The engine never stores the rows between an expert's GEMMs.
    const double buffered = rows * (2 * experts.hidden + (device_.is_cpu ? 0 : experts.ffn));
    const bool moves_by_gemms = !device_.is_cpu && strategy_.padding == PaddingPolicy::capacity;
    if (strategy_.launch != ExpertLaunch::fused && !moves_by_gemms)
      stream(SparsePart::experts, (device_.is_cpu ? 3 : tuning_.dispatch_passes) * buffered);
    if (strategy_.launch == ExpertLaunch::library) {
      buffers_ = std::max(buffers_,
                          (device_.is_cpu ? 1 : tuning_.dispatch_copies) * buffered * activation_);
    }
    if (device_.is_cpu) {
      // Each expert's masked input is scanned whole.
      if (strategy_.converts)
        stream(SparsePart::conversion, experts.count * tokens_ * experts.hidden, true);
      return;
    }
    if (moves_by_gemms) {
      // DeepSpeed moves tokens by GEMMs with a dense fp32 mask of tokens × slots.
      spend(SparsePart::experts, gemm_of({1, rows}, tokens_, experts.hidden) +
                                     gemm_of({1, tokens_}, rows, experts.hidden));
      stream(SparsePart::experts, tuning_.mask_passes * tokens_ * rows * (Bytes(4) / activation_));
    }
    if (strategy_.converts) spend(SparsePart::conversion, tuning_.conversion_ms * kMillisecond);
    spend(SparsePart::host, host_time(experts));
    const Bytes matrix = experts.hidden * experts.ffn * weight_;
    if (!strategy_.stacks_weights)
      waste_ += repeats_ * experts.count * matrices * (allocated_alone(matrix) - matrix);
  }

 private:
  void spend(SparsePart part, Seconds time) { estimate_.time[part] += repeats_ * time; }

  void stream(SparsePart part, double numbers, bool is_cached = false) {
    spend(part, stream_time(numbers * activation_, 1, device_) /
                    (is_cached ? device_.kernels.cache_speedup : 1));
  }

  // A loop waits for the GPU at every expert, so the host's time adds to the GPU's.
  bool loops() const {
    return strategy_.launch == ExpertLaunch::loop || strategy_.launch == ExpertLaunch::sparse_loop;
  }

  void launch(double operators) {
    if (!device_.is_cpu) spend(SparsePart::host, operators * tuning_.operator_us * kMicrosecond);
  }

  Seconds host_time(const Experts& experts) const {
    switch (strategy_.launch) {
      case ExpertLaunch::loop:
        return experts.count * tuning_.loop_us * kMicrosecond +
               tuning_.loop_layer_ms * kMillisecond;
      case ExpertLaunch::sparse_loop:
        return experts.count * tuning_.sparse_loop_us * kMicrosecond;
      case ExpertLaunch::library:
        return tuning_.library_layer_ms * kMillisecond +
               (strategy_.stacks_weights ? 0 : experts.count) * tuning_.library_expert_us *
                   kMicrosecond;
      case ExpertLaunch::fused:
        break;
    }
    return {};
  }

  Seconds gemm_of(Load load, double inputs, double outputs) const {
    const Seconds time =
        (loops() ? load.experts : 1) *
        gemm_cost({load.rows, outputs, inputs, batch_.precision, loops() ? 1 : load.experts},
                  device_)
            .time;
    if (device_.is_cpu)
      return time +
             stream_time(load.experts * load.rows * (inputs + outputs) * activation_, 0, device_);
    const double speed = batch_.precision == DataType::fp32 ? tuning_.fp32_speed : 1;
    return time / speed / (strategy_.sparse_kernels ? tuning_.sparse_speed : 1);
  }

  // Real tokens choose at random. Padding is one token many times over, so it all goes one way.
  std::vector<Load> loads(const Experts& experts) const {
    const double real = 1.0 * batch_.sequences * batch_.real_length;
    const double padding = tokens_ - real;
    // `moe bench` has random weights, which favour no expert.
    const double popular =
        device_.is_cpu ? experts.count
                       : std::min<double>(experts.count, experts.top_k * tuning_.popular_experts);
    const double used = popular * (1 - std::pow(1 - experts.top_k / popular, real));
    const double each = real * experts.top_k / used;
    const double crowded = experts.top_k;
    switch (strategy_.padding) {
      case PaddingPolicy::tokens:
        return {{used - crowded, each}, {crowded, each + padding}};
      case PaddingPolicy::blocks: {
        const auto filled = [](double rows) {
          return std::ceil(rows / kMegaBlocksBlock) * kMegaBlocksBlock;
        };
        return {{used - crowded, filled(each)}, {crowded, filled(each + padding)}};
      }
      case PaddingPolicy::fullest:
        return {{1.0 * experts.count,
                 padding + (device_.is_cpu ? each : std::max(each, tuning_.crowding * real))}};
      case PaddingPolicy::capacity:
        break;
    }
    const double even =
        std::max<double>(kLeastCapacity, std::ceil(tokens_ * experts.top_k / experts.count));
    return {{1.0 * experts.count, device_.is_cpu ? even : std::max(even, tuning_.capacity_rows)}};
  }

  const Gpu& device_;
  const SparseStrategy& strategy_;
  const PaddedBatch& batch_;
  const SparseTuning& tuning_;
  Count length_;
  double tokens_;
  Bytes weight_;
  Bytes activation_;
  double repeats_ = 1;
  SparseEstimate estimate_;
  Bytes waste_;
  Bytes buffers_;
};

}  // namespace

SparseEstimate estimate_sparse_pass(const Workload& workload, const Gpu& device,
                                    const SparseStrategy& strategy, const PaddedBatch& batch,
                                    const SparseTuning& tuning) {
  PassPricer pricer(device, strategy, batch, tuning);
  for (std::size_t b = 0; b < workload.blocks.size(); ++b) {
    for (const Operator& op : workload.blocks[b].operators) pricer.add(op, workload.repeats(b));
  }
  return pricer.done(workload.width);
}

}  // namespace flopcast
