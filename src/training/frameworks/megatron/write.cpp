// Megatron-LM's pretrain_gpt.py.
#include <fmt/format.h>
#include <algorithm>
#include <span>

#include <optional>
#include <regex>
#include "training/cost/stages.h"
#include "training/frameworks/megatron/constants.h"
#include "training/frameworks/megatron/gpt_script.h"
#include "training/job/gpu_support.h"

namespace flopcast {
namespace {

// Each run of equal items once, as `write(item, length)` gives it.
template <class T, class Write>
std::vector<std::string> runs_of(std::span<const T> items, Write write) {
  std::vector<std::string> runs;
  for (auto first = items.begin(); first != items.end();) {
    const auto last = std::find_if(first, items.end(), [&](const T& x) { return x != *first; });
    runs.push_back(write(*first, last - first));
    first = last;
  }
  return runs;
}

// A Python list with 1 for the layers that pass the test, such as ([1]*3+[0])*12.
template <class Test>
std::string layer_pattern(const Transformer& model, Test test) {
  std::vector<int> marks(model.layers.size());
  for (Count i = 0; i < model.layers.size(); ++i) marks[i] = (model.layers[i].*test)() ? 1 : 0;
  const auto first = [&](Count layers) {
    const auto runs = runs_of(std::span<const int>(marks).first(layers), [](int mark, Count n) {
      return n > 1 ? fmt::format("[{}]*{}", mark, n) : fmt::format("[{}]", mark);
    });
    return fmt::format("{}", fmt::join(runs, "+"));
  };
  const Count layers = std::ssize(marks);
  for (Count period = 1; 2 * period <= layers; ++period) {
    if (!std::equal(marks.begin() + period, marks.end(), marks.begin())) continue;
    const Count rest = layers % period;
    return fmt::format("({})*{}{}{}", first(period), layers / period, rest > 0 ? "+" : "",
                       first(rest));
  }
  return first(layers);
}

// Such as Et*3|(t*4|)*14t*2mL: the embedding, layers, MTP layers and the loss.
std::string stage_pattern(const Transformer& model, std::span<const int> chunks) {
  const auto letters = [](char letter, Count n) {
    return n > 2 ? fmt::format("{}*{}", letter, n) : std::string(n, letter);
  };
  const auto middle = runs_of(chunks.subspan(1, chunks.size() - 2), [&](int layers, Count n) {
    const std::string stage = letters('t', layers) + '|';
    return n > 1 ? fmt::format("({})*{}", stage, n) : stage;
  });
  return fmt::format("E{}|{}{}{}L", letters('t', chunks.front()), fmt::join(middle, ""),
                     letters('t', chunks.back() - model.mtp_layers),
                     letters('m', model.mtp_layers));
}

// The letter of a layer that is one sublayer, in pretrain_hybrid.py; else 0.
char hybrid_letter(const Layer& layer) {
  if (layer.sublayers.size() != 1) return 0;
  if (layer.has<Mamba>()) return layer.find<Mamba>()->dt_rank == 0 ? 'M' : 0;
  return layer.has<SelfAttention>() ? '*' : (layer.has<Mlp>() ? '-' : (layer.has<Moe>() ? 'E' : 0));
}

bool is_hybrid(const Transformer& model) {
  return std::ranges::all_of(model.layers.distinct(), hybrid_letter);
}

// Such as MEM*|EME/*E: a bar between pipeline chunks, and a slash before each MTP layer.
std::string hybrid_pattern(const Transformer& model, std::span<const int> chunks) {
  std::string pattern;
  Count layer = 0;
  for (std::size_t chunk = 0; chunk < chunks.size(); ++chunk) {
    if (chunk > 0) pattern += '|';
    for (int i = 0; i < chunks[chunk] && layer < model.layers.size(); ++i)
      pattern += hybrid_letter(model.layers[layer++]);
  }
  for (Count i = 0; i < model.mtp_layers; ++i)
    pattern += fmt::format("/*{}", hybrid_letter(model.layers[layer - 1]));
  return pattern;
}

// One layer in `period` has an indexer, after the first few, which all have.
struct IndexerPattern {
  Count period = 1;
  Count offset = 0;
};

std::optional<IndexerPattern> indexer_pattern(const Transformer& model) {
  std::vector<bool> has(model.layers.size());
  for (Count i = 0; i < model.layers.size(); ++i) {
    const SelfAttention* own = model.layers[i].find<SelfAttention>();
    has[i] = own != nullptr && own->sparsity.index_heads > 0;
  }
  const auto gap = std::find(has.begin(), has.end(), false);
  if (gap == has.end()) return IndexerPattern();
  const IndexerPattern pattern{std::find(gap, has.end(), true) - gap + 1, gap - has.begin()};
  for (Count i = pattern.offset; i < std::ssize(has); ++i) {
    if (has[i] != ((i + 1 - pattern.offset) % pattern.period == 0)) return {};
  }
  return pattern;
}

bool has_dsa(const Transformer& model) {
  const SelfAttention& own = model.attention();
  return own.sparsity.index_heads > 0 && own.sparsity.compression == 0 && own.kv_lora_rank > 0 &&
         indexer_pattern(model);
}

std::vector<std::string> traits_beyond_megatron(const Transformer& model) {
  std::vector<std::string> traits = traits_beyond_gpt(model);
  if (is_hybrid(model)) std::erase(traits, kHybridLayers);
  if (has_dsa(model)) std::erase(traits, kSparseAttention);
  return traits;
}

void add_dsa(CommandLine& line, const Transformer& model) {
  const Sparsity& sparsity = model.attention().sparsity;
  const IndexerPattern pattern = indexer_pattern(model).value_or(IndexerPattern());
  line.add("--experimental-attention-variant dsa --no-rope-fusion");
  line.add("--dsa-indexer-n-heads", sparsity.index_heads);
  line.add("--dsa-indexer-head-dim", sparsity.index_dim);
  line.add("--dsa-indexer-topk", sparsity.top_k);
  line.add_if(pattern.period > 1, "--dsa-indexer-topk-freq", pattern.period);
  line.add_if(pattern.period > 1, "--dsa-indexer-skip-topk-offset", pattern.offset);
  line.add("--dsa-indexer-loss-coeff 0.001 --dsa-indexer-use-sparse-loss");
}

void add_mamba(CommandLine& line, const Mamba& mamba) {
  line.add("--mamba-num-heads", mamba.heads);
  line.add("--mamba-head-dim", mamba.head_dim);
  line.add("--mamba-num-groups", mamba.groups);
  line.add("--mamba-state-dim", mamba.state);
}

void add_attention(CommandLine& line, const Transformer& model) {
  if (has_dsa(model)) add_dsa(line, model);
  if (model.first<Mamba>().heads > 0 && model.first<Mamba>().dt_rank == 0)
    add_mamba(line, model.first<Mamba>());
  const bool latent = model.attention().kv_lora_rank > 0;
  if (latent) {
    line.add("--multi-latent-attention");
    line.add_if(model.attention().q_lora_rank > 0, "--q-lora-rank", model.attention().q_lora_rank);
    line.add("--kv-lora-rank", model.attention().kv_lora_rank);
    line.add("--qk-head-dim", model.attention().head_dim - model.attention().rope_head_dim);
    line.add("--qk-pos-emb-head-dim", model.attention().rope_head_dim);
    line.add("--v-head-dim", model.attention().v_head_dim);
  } else if (model.attention().kv_heads != model.attention().heads) {
    line.add("--group-query-attention --num-query-groups", model.attention().kv_heads);
  }
  line.add_if(latent || model.attention().qk_norm == QkNorm::shared, "--qk-layernorm");
  line.add_if(model.attention().qkv_bias && !has_linear_biases(model), "--add-qkv-bias");
  line.add_if(model.attention().sinks, "--softmax-type", "learnable");
  line.add_if(model.attention().gated, "--attention-output-gate");

  if (model.sliding_window() > 0) {
    // The window is given as the tokens before and after the one that attends.
    line.add("--window-size", fmt::format("{},0", model.sliding_window() - 1));
    line.add_if(std::ranges::count(model.layers.distinct(), 0, &Layer::window) > 0,
                "--window-attn-skip-freq", layer_pattern(model, &Layer::window));
  }
  if (model.first<LinearAttention>().key_heads > 0 &&
      model.first<LinearAttention>().update == Update::gated_delta) {
    const LinearAttention& rule = model.first<LinearAttention>();
    line.add("--experimental-attention-variant", "gdn");
    line.add("--linear-attention-freq", layer_pattern(model, &Layer::has<LinearAttention>));
    line.add("--linear-num-key-heads", rule.key_heads);
    line.add("--linear-num-value-heads", rule.value_heads);
    line.add("--linear-key-head-dim", rule.key_dim);
    line.add("--linear-value-head-dim", rule.value_dim);
    line.add("--linear-conv-kernel-dim", rule.convolution);
  }
}

void add_megatron_model(CommandLine& line, const Transformer& model, const Layout& layout) {
  add_gpt_shape(line, model, layout);
  line.add_if(model.norms.rms, "--normalization", "RMSNorm");
  line.add_if(model.input.positions == Positions::none, "--position-embedding-type", "none");
  add_attention(line, model);
  line.add_if(model.mtp_layers > 0, "--mtp-num-layers", model.mtp_layers);
  if (!model.has_experts()) return;

  line.start_line();
  line.add("--num-experts", model.moe().experts);
  line.add("--moe-router-topk", model.moe().top_k);
  line.add("--moe-ffn-hidden-size", model.moe().expert.ffn_hidden);
  line.add_if(model.moe().shared.ffn_hidden > 0, "--moe-shared-expert-intermediate-size",
              model.moe().shared.ffn_hidden);
  line.add_if(model.moe().shared_gate, "--moe-shared-expert-gate");
  line.add_if(model.moe().latent > 0, "--moe-latent-size", model.moe().latent);
  line.add_if(model.has_dense_mlp() && !is_hybrid(model), "--moe-layer-freq",
              layer_pattern(model, &Layer::has<Moe>));
}

void add_parallelism(CommandLine& line, const Job& job, const Layout& layout) {
  line.start_line();
  add_flags(line, kGptDegreeFlags, layout);
  const std::vector<int> chunks =
      chunk_layers(job.workload, layout, job.framework.software.stage_split);
  if (is_hybrid(job.model)) {
    line.add("--spec megatron.core.models.hybrid.hybrid_layer_specs hybrid_stack_spec");
    line.add("--hybrid-layer-pattern", hybrid_pattern(job.model, chunks));
  } else if (layout.pp > 1) {
    if (job.model.mtp_layers > 0 || std::ranges::min(chunks) != std::ranges::max(chunks)) {
      line.add("--pipeline-model-parallel-layout", stage_pattern(job.model, chunks));
    } else if (layout.virtual_stages > 1) {
      line.add("--num-layers-per-virtual-pipeline-stage", chunks.front());
    }
  }
  line.add_if(layout.cp > 1, "--context-parallel-size", layout.cp);
  line.add_if(layout.cp > 1, "--cp-comm-type", name_of(layout.cp_comm));
}

// The grouped kernels need Ampere or later, as bf16 does.
bool groups_experts(const Job& job) {
  return job.model.has_experts() && job.machine.gpu.supports(DataType::bf16);
}

void add_expert_parallelism(CommandLine& line, const Job& job, const Layout& layout) {
  line.start_line();
  add_flags(line, kMegatronMoeFlags, layout);
  line.add(groups_experts(job) ? "--moe-grouped-gemm" : "--no-moe-grouped-gemm");
  line.add("--moe-permute-fusion");
  line.add("--moe-token-dispatcher-type", layout.deepep ? "flex" : name_of(layout.dispatcher));
  line.add_if(layout.routing == Routing::forced_balance, "--moe-router-force-load-balancing");
  if (layout.deepep) {
    line.add("--moe-flex-dispatcher-backend", name_of(layout.dispatcher));
    line.add("--moe-router-dtype", "fp32");
  }
  line.add_if(layout.capacity_factor > 0, "--moe-pad-expert-input-to-capacity");
}

void add_sharding(CommandLine& line, const Layout& layout) {
  line.start_line();
  line.add_if(layout.zero_stage > 0, "--use-distributed-optimizer");
  if (layout.zero_stage >= 2) {
    line.add("--use-megatron-fsdp");
    line.add("--data-parallel-sharding-strategy",
             layout.zero_stage == 3 ? "optim_grads_params" : "optim_grads");
    line.add("--megatron-fsdp-main-grads-dtype", name_of(layout.grad_dtype));
    line.add("--ckpt-format", "fsdp_dtensor");
  }
  if (layout.shards_partly())
    line.add("--num-distributed-optimizer-instances", layout.replicas() / layout.shard_group);
  add_flags(line, kMegatronFlags, layout);
  line.add_if(layout.grad_overlap && layout.zero_stage > 0, "--overlap-param-gather");
}

void add_types(CommandLine& line, const Layout& layout) {
  if (layout.precision == DataType::fp4) {
    line.add("--fp4-format e2m1 --fp4-recipe nvfp4");
  } else if (layout.fp8_recipe == Fp8Recipe::mxfp8) {
    line.add("--fp8-format e4m3 --fp8-recipe mxfp8");
  } else if (is_quantised(layout.precision)) {
    const bool blockwise = layout.precision == DataType::fp8_block;
    // Delayed scaling cannot recompute a norm's or an activation's output.
    const Submodules modules = layout.recomputed_modules();
    const char* whole = modules.has(Submodule::layernorm) || modules.has(Submodule::moe_act)
                            ? "tensorwise"
                            : "delayed";
    line.add("--fp8-format", blockwise ? "e4m3" : "hybrid");
    line.add("--fp8-recipe", blockwise ? "blockwise" : whole);
  }
  // Unless told otherwise, bf16 gradients are summed in fp32, and fp16 gradients in fp16.
  line.add_if(layout.grad_dtype == DataType::bf16, "--grad-reduce-in-bf16");
  line.add_if(layout.precision == DataType::fp16 && layout.grad_dtype == DataType::fp32,
              "--accumulate-allreduce-grads-in-fp32");
  const bool offloads = layout.offload_optimizer != Offload::none;
  line.add_if(layout.optimizer != Optimizer::adam, "--optimizer", name_of(layout.optimizer));
  line.add_if(offloads, "--optimizer-cpu-offload --optimizer-offload-fraction 1.0");
  line.add_if(offloads || layout.optimizer_dtype != DataType::fp32,
              "--use-precision-aware-optimizer");
  if (layout.optimizer_dtype != DataType::fp32) {
    line.add("--exp-avg-dtype", name_of(layout.optimizer_dtype));
    line.add("--exp-avg-sq-dtype", name_of(layout.optimizer_dtype));
  }
}

// Those that the model has.
std::string recomputed_modules(const Job& job, const Layout& layout) {
  using enum Submodule;
  const Transformer& model = job.model;
  Submodules found;
  for (const auto& [module, is_there] : {std::pair(core_attn, true),
                                         {layernorm, true},
                                         {moe_act, groups_experts(job)},
                                         {mla_up_proj, model.attention().kv_lora_rank > 0},
                                         {mlp, model.has_dense_mlp()},
                                         {moe, model.has_experts()}}) {
    if (is_there && layout.recomputed_modules().has(module)) found.add(module);
  }
  return spelt_with_spaces(found);
}

void add_graphs(CommandLine& line, const Transformer& model, const Layout& layout) {
  if (layout.cuda_graphs == CudaGraphs::none) return;
  line.add("--te-rng-tracker");
  if (layout.cuda_graphs == CudaGraphs::full_iteration) {
    line.add("--cuda-graph-impl full_iteration --no-check-for-nan-in-loss-and-grad");
    // The counts of tokens stay on the GPU, so a rank's buffers need a bound.
    line.add_if(model.has_experts() && layout.capacity_factor == 0,
                "--moe-expert-rank-capacity-factor 1.5 --use-transformer-engine-op-fuser");
    return;
  }
  line.add("--cuda-graph-impl", "transformer_engine");
  // The experts' own GEMMs have sizes that change from pass to pass.
  line.add_unquoted(fmt::format("--cuda-graph-modules attn{}{}",
                                model.has_dense_mlp() && !layout.a2a_overlap ? " mlp" : "",
                                model.has_experts() ? " moe_router moe_preprocess" : ""));
}

void add_kernels(CommandLine& line, const Job& job, const Layout& layout) {
  line.start_line();
  // By itself, Transformer Engine chooses between cuDNN's and flash-attn's fused kernels.
  constexpr PerName<AttentionChoice, const char*> kBackends{
      {"auto", "flash --flash-attention-version 2", "flash --flash-attention-version 3",
       "flash --flash-attention-version 4", "fused"}};
  line.add_unquoted(fmt::format("--attention-backend {}", layout.flash_attention
                                                              ? kBackends[layout.attention_kernel]
                                                              : "unfused"));
  const bool is_recent = is_among(job.machine.gpu.architecture, "hopper", "blackwell");
  line.add_if(has_dsa(job.model), "--dsa-kernel-backend", is_recent ? "cudnn" : "tilelang");
  add_graphs(line, job.model, layout);
  // The last layer's activations are needed at once.
  line.add_if(layout.offload_activations, "--cpu-offloading-num-layers",
              job.model.layers.size() - 1);
  line.add_if(layout.packed_documents, "--dataloader-inter-document-masking");
  if (layout.recompute == Recompute::none) return;
  line.add("--recompute-granularity", name_of(layout.recompute));
  if (layout.recompute == Recompute::full) {
    line.add("--recompute-method", layout.recompute_layers > 0 ? "block" : "uniform");
    line.add(
        "--recompute-num-layers",
        std::clamp<Count>(layout.recompute_layers, 1,
                          ceil_div(job.model.layers.size(), layout.pp * layout.virtual_stages)));
  } else {
    line.add_unquoted("--recompute-modules " + recomputed_modules(job, layout));
  }
}

// One queue to the GPU keeps a collective ahead of the GEMM that hides it, which Blackwell
// does not need. FSDP and overlapped all-to-alls need many queues.
void add_environment(CommandLine& line, const Job& job, const Layout& layout) {
  if (layout.zero_stage >= 2 || layout.a2a_overlap) {
    line.add("CUDA_DEVICE_MAX_CONNECTIONS=32");
  } else if (layout.tp * layout.cp > 1 && job.machine.gpu.architecture != "blackwell") {
    line.add("CUDA_DEVICE_MAX_CONNECTIONS=1");
  }
  line.add_if(layout.tp_overlap && !has_multicast(job.machine), "UB_SKIPMC=1");
}

Launch megatron_launch(const Job& job, const Layout& layout) {
  Launch launch;
  CommandLine line;
  add_environment(line, job, layout);
  add_torchrun(line, job, layout, launch.notes);
  add_gpt_script(line, traits_beyond_megatron(job.model), launch.notes,
                 is_hybrid(job.model) ? "pretrain_hybrid.py" : kGptScript);
  add_megatron_model(line, job.model, layout);
  add_megatron_constants(line, job.model, launch.notes);
  add_parallelism(line, job, layout);
  if (job.model.has_experts()) add_expert_parallelism(line, job, layout);
  add_sharding(line, layout);
  add_gpt_batch(line, layout);
  add_types(line, layout);
  add_kernels(line, job, layout);

  line.start_line();
  line.add("--mock-data --tokenizer-type NullTokenizer --vocab-size", job.model.vocab);
  line.add("--lr 1e-4 --train-iters", kTrialSteps);
  line.add("--log-interval 1 --eval-iters 0 --eval-interval", kTrialSteps);
  launch.command = line.text();
  launch.notes.emplace_back(
      "From --mock-data on, the flags make a short trial. The data, tokenizer and learning rate "
      "are yours to set.");
  if (has_dsa(job.model))
    launch.notes.emplace_back("The kernels of --dsa-kernel-backend are a separate install.");
  if (job.machine.gpu.architecture.starts_with("cdna")) {
    launch.notes.emplace_back(
        "On AMD's GPUs it needs ROCm's forks of Megatron-LM and Transformer Engine, which may lack "
        "the newest flags.");
  }
  if (layout.cuda_graphs == CudaGraphs::full_iteration &&
      layout.dispatcher == Dispatcher::hybridep && layout.capacity_factor == 0)
    launch.notes.emplace_back("Tokens beyond a rank's capacity factor are dropped.");
  if (layout.lora_rank == 0) return launch;
  // pretrain_gpt.py would train all the weights.
  constexpr PerName<LoraTargets, const char*> kModules{
      {R"("linear_qkv", "linear_proj", "linear_fc1", "linear_fc2")",
       R"("linear_qkv", "linear_proj")", R"("linear_qkv")"}};
  return {
      .notes = {fmt::format("Only Megatron-Bridge has adapters: set its recipe's peft to "
                            "LoRA(dim={}, target_modules=[{}]).",
                            layout.lora_rank, kModules[layout.lora_targets]),
                "Its config names its fields after these flags of Megatron-LM: " +
                    std::regex_replace(launch.command.substr(launch.command.find("--num-layers")),
                                       std::regex(R"(\\\n *)"), "")}};
}

const RegisteredAdapter kMegatron({.name = "megatron",
                                   .check = megatron_obstacle,
                                   .write = megatron_launch});

}  // namespace
}  // namespace flopcast
