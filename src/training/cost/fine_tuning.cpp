#include "training/cost/fine_tuning.h"

#include <algorithm>
#include <utility>

#include "core/model/trace.h"
#include "core/perf/kernels.h"

namespace flopcast {
namespace {

// One operator of a workload, and what is trained of it.
class Site {
 public:
  Site(const Workload& workload, std::size_t block, std::size_t index, const Layout& layout,
       const Implementation& software)
      : workload_(workload),
        block_(workload.blocks[block]),
        op_(block_.operators[index]),
        layout_(layout),
        software_(software),
        is_input_(block == 0),
        is_layer_(block > 0 && block + 1 < workload.blocks.size()) {}

  const Operator& op() const { return op_; }

  bool has_backward() const { return !block_.is_frozen && !(is_input_ && layout_.lora_rank > 0); }

  bool is_trained() const {
    const bool is_tied_to_frozen =
        op_.role() == Role::head && std::get<Head>(op_.what).tied && workload_.blocks[0].is_frozen;
    return layout_.lora_rank == 0 && !block_.is_frozen && !is_tied_to_frozen;
  }

  /// The embedding, the head and routers keep their 16 bits.
  bool is_quantised() const {
    return layout_.base_dtype && is_layer_ && op_.has_matrix() &&
           !(software_.stacks_experts && op_.role() == Role::experts);
  }

  /// Those of all the experts. PEFT doubles the rank on a stacked gate and up.
  Count expert_adapters() const {
    if (op_.role() != Role::experts || layout_.lora_targets != LoraTargets::all || block_.is_frozen)
      return 0;
    const auto& experts = std::get<Experts>(op_.what);
    const Count parts = experts.gated ? 2 : 1;
    const Count up =
        parts * (experts.hidden + (software_.stacks_experts ? experts.widened() : experts.ffn));
    return layout_.lora_rank * experts.count * (up + experts.ffn + experts.hidden);
  }

  /// The part of the GEMM that has adapters: one for each of its `parts`, which may be none.
  Linear adapted() const {
    const bool is_left_out = op_.in_mlp && layout_.lora_targets != LoraTargets::all;
    const bool is_stacked_router = op_.role() == Role::router && software_.stacks_experts;
    if (!is_layer_ || !(is_among(op_.role(), Role::qkv, Role::projection) || is_stacked_router) ||
        layout_.lora_rank == 0 || block_.is_frozen || is_left_out)
      return {.parts = 0};
    Linear linear = std::get<Linear>(op_.what);
    if (layout_.lora_targets != LoraTargets::qv) return linear;
    if (linear.split != Split::column) return {.parts = 0};
    linear.outputs -= linear.kv_heads * linear.key_dim;
    if (linear.role == Role::qkv) --linear.parts;
    return linear;
  }

 private:
  const Workload& workload_;
  const Block& block_;
  const Operator& op_;
  const Layout& layout_;
  const Implementation& software_;
  bool is_input_;
  bool is_layer_;
};

void stream(Pass& pass, Bytes moved, double kernels, const Gpu& gpu) {
  pass.run(Kernel::pointwise, stream_time(moved, kernels, gpu), kernels);
}

// A frozen weight has no gradient, so its GEMM need not keep its input.
void freeze(BlockWork& work, const Operator& op, const Layout& layout) {
  for (const Kernel kernel : {Kernel::matmul, Kernel::fp8_matmul, Kernel::expert_matmul}) {
    Seconds& gemms = work.backward.kernels[kernel];
    gemms = std::max(gemms - work.weight_gradients, Seconds());
  }
  if (work.weight_gradients > Seconds()) --work.backward.launches;
  work.weight_gradients = work.orthogonalising = Seconds();
  work.frozen = std::exchange(work.parameters, {});
  work.largest_weight = work.cached = Bytes();
  work.saved =
      op.ask([](const Linear&) { return Bytes(); },
             [&](const Head& head) {
               return work.saved - layout.stream_tokens() * head.width * layout.number_size();
             },
             [&](const OneOf<Embedding, Pointwise, Attention, Indexer, Recurrence, Experts,
                             Traced> auto&) { return work.saved - work.saved_inputs; });
}

// Each pass first unpacks a matrix to the type that it is multiplied in.
void quantise(BlockWork& work, const Setting& setting) {
  const Bytes number = setting.layout.number_size();
  const Bytes stored = size_of(setting.layout.base_dtype.value_or(setting.layout.precision));
  for (Pass* pass : {&work.forward, &work.backward})
    stream(*pass, work.frozen.total() * (stored + number), 2 * work.tensors, setting.gpu);
  work.largest_weight = work.frozen.total() / work.tensors * number;
  work.frozen = {work.frozen.dense * (stored / number), work.frozen.expert * (stored / number)};
  work.largest_module *= stored / number;
}

// Two thin GEMMs beside each matrix: down to the rank, and up again.
void add_adapters(BlockWork& work, const Linear& linear, const Setting& setting) {
  const Layout& layout = setting.layout;
  const double rank = layout.lora_rank;
  const double parts = linear.parts;
  const double rows = linear.split == Split::none ? layout.stream_tokens() : layout.tokens();
  const double inputs = 1.0 * linear.inputs / (linear.split == Split::row ? layout.tp : 1);
  const double outputs = 1.0 * linear.outputs / (linear.split == Split::column ? layout.tp : 1);
  const auto gemms = [&](double m, double n, double k) {
    return parts * gemm_cost({m, n, k, unquantised(layout.precision)}, setting.gpu).time;
  };
  const double each = outputs / parts;
  work.weight_gradients = gemms(rank, inputs, rows) + gemms(each, rank, rows);
  work.forward.run(Kernel::matmul, gemms(rows, rank, inputs) + gemms(rows, each, rank), 2 * parts);
  work.backward.run(Kernel::matmul,
                    gemms(rows, rank, each) + gemms(rows, inputs, rank) + work.weight_gradients,
                    4 * parts);

  // Eager code scales an adapter's output in one kernel and adds it in another. The compiler joins
  // both to the kernel that follows.
  const Bytes column = rows * layout.number_size();
  const double kernels = layout.compile ? 0 : 2 * parts;
  stream(work.forward, (layout.compile ? 1 : 5) * outputs * column, kernels, setting.gpu);
  stream(work.backward,
         (layout.compile ? parts * inputs : 2 * outputs + 3 * parts * inputs) * column, kernels,
         setting.gpu);

  work.parameters.dense = rank * (parts * inputs + outputs);
  work.tensors += 2 * parts;
  if (work.parameters.dense < 2 * parts * layout.persistence_threshold)
    work.persistent += work.parameters.dense;
  // PEFT's adapters are fp32, so each casts the input for itself.
  if (setting.software.autocasts && !layout.compile) {
    work.saved = parts * inputs * column + work.parameters.dense * layout.number_size();
    for (Pass* pass : {&work.forward, &work.backward})
      stream(*pass, 2 * (2 + 1) * parts * inputs * column, 2 * parts, setting.gpu);
  }
  work.saved += parts * rank * column;
}

// PEFT adds a stacked expert's adapter to its weights for each pass, and so takes the whole
// weights' gradient. Elsewhere the adapters' thin GEMMs cost about a pass over the experts'
// activations.
void add_expert_adapters(BlockWork& work, const BlockWork& trained, double adapters,
                         const Setting& setting) {
  const Layout& layout = setting.layout;
  work.parameters.expert = adapters / layout.ep;
  work.saved = trained.saved;
  const Bytes weights = trained.parameters.expert * layout.number_size();
  const bool merges = setting.software.stacks_experts;
  for (Pass* pass : {&work.forward, &work.backward})
    stream(*pass, 4 * (merges ? weights : trained.gradients), 6, setting.gpu);
  if (!merges) return;
  work.backward.run(Kernel::expert_matmul, trained.weight_gradients);
  work.saved += weights;
  work.largest_weight = weights;
}

}  // namespace

void fine_tune(BlockWork& work, const Workload& workload, std::size_t block, std::size_t index,
               const Setting& setting) {
  const Site site(workload, block, index, setting.layout, setting.software);
  if (site.is_trained()) return;
  const BlockWork trained = work;
  freeze(work, site.op(), setting.layout);
  if (site.is_quantised()) quantise(work, setting);
  if (const Linear adapted = site.adapted(); adapted.parts > 0) {
    work.saved = trained.saved;
    add_adapters(work, adapted, setting);
  }
  if (const Count adapters = site.expert_adapters(); adapters > 0)
    add_expert_adapters(work, trained, adapters, setting);
  if (site.has_backward()) return;
  work.has_backward = false;
  work.backward = {};
  work.saved = Bytes();
}

TrainingCounts count_training(const Workload& workload, const EffectiveLayout& layout,
                              const Implementation& software) {
  TrainingCounts total;
  for (std::size_t b = 0; b < workload.blocks.size(); ++b) {
    for (std::size_t i = 0; i < workload.blocks[b].operators.size(); ++i) {
      const Site site(workload, b, i, layout, software);
      if (const auto* traced = std::get_if<Traced>(&site.op().what)) {
        total.parameters += workload.repeats(b) * traced->block->trained;
        total.flops += workload.repeats(b) * traced->block->both_passes;
        continue;
      }
      // A recurrence costs the same for each token, however its sequence is cut.
      const bool mixes = site.op().role() == Role::mixer;
      const Count span = mixes ? layout.attended_len() : layout.seq_len;
      const Counts counts = site.op().counts(span);
      const Linear adapted = site.adapted();
      const Count adapters = layout.lora_rank * (adapted.parts * adapted.inputs + adapted.outputs) +
                             site.expert_adapters();
      total.parameters += workload.repeats(b) * (site.is_trained() ? counts.parameters : adapters);
      // Both operands of attention's GEMMs need their gradients, whatever is frozen.
      const bool has_both = site.is_trained() || mixes;
      const double passes = !site.has_backward() ? 1 : (has_both ? 3 : 2);
      // A pair has two sequences, and the reference model sees both.
      total.flops += (layout.task == Task::dpo ? 2 * (passes + 1) : passes) * workload.repeats(b) *
                     (1.0 * layout.seq_len / span) * counts.forward;
    }
  }
  for (const Stem& stem : workload.stems) {
    const TrainingCounts own = count_training(stem.workload, layout_of(stem, layout), software);
    total.parameters += own.parameters;
    total.flops += stem.sequences * own.flops;
  }
  return total;
}

}  // namespace flopcast
