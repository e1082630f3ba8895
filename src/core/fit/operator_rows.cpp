#include "core/fit/operator_rows.h"

#include <fmt/core.h>
#include <algorithm>

#include "core/base/text.h"
#include "core/hardware/catalogue.h"
#include "core/perf/attention.h"
#include "core/perf/collectives.h"
#include "core/perf/experts.h"
#include "core/perf/kernels.h"

namespace flopcast {
namespace {

constexpr Range kSize{1, 1e9};
constexpr Range kBytes{0, 1e15};

OperatorTime read_gemm(const Fields& row, const Machine& machine) {
  const Gemm gemm{.m = row.number("m", kSize),
                  .n = row.number("n", kSize),
                  .k = row.number("k", kSize),
                  .precision = read_precision(row, machine),
                  .repeated = true};
  return [=](const Gpu& gpu) {
    return gemm_cost(gemm, gpu).time + cast_time(gemm.m * gemm.k, gemm.precision, gpu);
  };
}

enum class AttentionPhase { prefill, backward, decode };
constexpr auto names(AttentionPhase) { return spelt("prefill", "backward", "decode"); }

enum class KernelName {
  cudnn,
  transformer_engine,
  flash3,
  flashinfer_trtllm,
  trtllm,
  flash2,
  aiter,
  unfused
};
constexpr auto names(KernelName) {
  return spelt("cudnn", "transformer_engine", "flash3", "flashinfer_trtllm", "trtllm", "flash2",
               "aiter", "unfused");
}

constexpr PerName<KernelName, AttentionKernel> kKernelOfName{
    {AttentionKernel::cudnn, AttentionKernel::cudnn, AttentionKernel::flash3,
     AttentionKernel::flashinfer, AttentionKernel::trtllm, AttentionKernel::flash2,
     AttentionKernel::flash3, AttentionKernel::unfused}};

OperatorTime read_attention(const Fields& row, const Machine& machine) {
  const KernelName kernel = row.choice("kernel", KernelName::cudnn);
  const Count heads = row.integer("heads", kSize);
  const Count dim = row.integer("head_dim", kSize);
  const Count queries = row.integer("query_len", kSize);
  const AttentionCall call{.shape = {heads, row.integer("kv_heads", {1, 1.0 * heads}, heads), dim,
                                     dim, row.flag("causal", true)},
                           .batch = row.number("batch", kSize),
                           .queries = queries,
                           .keys = row.integer("kv_len", kSize, queries),
                           .kernel = kKernelOfName[kernel],
                           .precision = read_precision(row, machine),
                           .repeated = true};
  const AttentionPhase phase = row.choice("phase", AttentionPhase::prefill);
  return [=](const Gpu& gpu) {
    if (phase == AttentionPhase::decode) return attention_decode_cost(call, gpu).time;
    if (phase == AttentionPhase::backward) return attention_backward_cost(call, gpu).time;
    // TensorRT-LLM's operator applies the rotary embedding as it fills the cache.
    return attention_forward_cost(call, gpu).time +
           (kernel == KernelName::trtllm ? cache_write_time(call, gpu) : Seconds());
  };
}

double read_routing(const Fields& row) {
  constexpr std::string_view kPowerLaw = "power_law_";
  const std::string routing = lowercase(row.text("routing", "balanced"));
  if (routing == "balanced") return 0;
  if (!routing.starts_with(kPowerLaw)) {
    row.fail("routing",
             fmt::format("{} is unknown; use balanced or, say, power_law_1.2", in_quotes(routing)));
  }
  return Fields(Value::Map{{"routing", routing.substr(kPowerLaw.size())}}, row.origin())
      .number("routing", {0, 10});
}

OperatorTime read_experts(const Fields& row, const Machine& machine) {
  const Count experts = row.integer("experts", {1, 1 << 16});
  const Experts shape{
      .count = experts,
      .top_k = row.integer("top_k", {1, 1.0 * experts}),
      .hidden = row.integer("hidden", kSize),
      .ffn = ceil_div(row.integer("expert_ffn_hidden", kSize), row.integer("tp", kSize, 1))};
  const double tokens = row.number("tokens", kSize);
  const ExpertLoad load =
      busiest_load(shape, tokens, row.integer("ep", {1, 1.0 * experts}, 1), read_routing(row));
  const DataType precision = read_precision(row, machine);
  return
      [=](const Gpu& gpu) { return expert_layer_cost(shape, tokens, load, precision, gpu).time; };
}

OperatorTime read_collective(const Fields& row, const Machine& machine) {
  const Count ranks = row.integer("ranks", {2, 1 << 20});
  const Count node = row.integer("ranks_per_node", kGpusPerNode,
                                 std::min<Count>(ranks, machine.fabric.gpus_per_node));
  // A GPU uses its own network card, however few of its neighbours take part.
  const double whole_node =
      std::max(node, row.integer("gpus_per_node", kGpusPerNode, machine.fabric.gpus_per_node));
  const double usual_gbit = whole_node * machine.fabric.tiers[1].bandwidth / kGbitPerSecond;
  const double gbit = row.number("internode_gbit_per_node", kNetworkGbit, usual_gbit);
  Fabric fabric =
      machine.fabric.with_nodes(static_cast<int>(node), gbit * node / whole_node * kGbitPerSecond);
  // And the node has its switch, or shares its links among all its GPUs, all the same.
  if (!machine.fabric.is_switched() && node > 1)
    fabric.tiers[0].bandwidth *= (node - 1) / (whole_node - 1);
  fabric.switchless_gpus = 0;
  const auto collective = row.choice<Collective>("op");
  const Bytes size(row.number("bytes", kBytes));
  return [=](const Gpu& gpu) {
    return Communicator({ranks, 1}, fabric, gpu.kernels).time(collective, size);
  };
}

// The time of a large message over a network of unknown speed says nothing about the machine.
bool is_described(const Fields& collective) {
  constexpr Bytes kBoundByLatency = kMiB / 4;
  const Count ranks = collective.integer("ranks", kSize);
  return collective.has("internode_gbit_per_node") ||
         collective.integer("ranks_per_node", kSize, ranks) >= ranks ||
         Bytes(collective.number("bytes", kBytes)) <= kBoundByLatency;
}

}  // namespace

OperatorTable kind_of(const Table& operators) {
  const auto* telltale = std::ranges::find_if(
      kOperatorTelltales, [&](std::string_view column) { return operators.has_column(column); });
  return kOperatorTables.at(telltale - kOperatorTelltales.begin());
}

OperatorTime read_operator(OperatorTable kind, const Fields& row, const Machine& machine) {
  if (kind == OperatorTable::gemm) return read_gemm(row, machine);
  if (kind == OperatorTable::attention) return read_attention(row, machine);
  if (kind == OperatorTable::experts) return read_experts(row, machine);
  return read_collective(row, machine);
}

std::vector<Timing> read_timings(const Table& table, RowReader& reader) {
  const OperatorTable kind = kind_of(table);
  std::vector<Timing> timings;
  for (const Fields& row : unflagged(table)) {
    const Machine& machine = reader.machine(row);
    timings.push_back({row.text("source", "unnamed"), at_power_limit(machine),
                       read_operator(kind, row, machine),
                       Seconds(row.number("seconds", {1e-9, 1e6})),
                       kind != OperatorTable::collectives || is_described(row)});
  }
  return timings;
}

}  // namespace flopcast
