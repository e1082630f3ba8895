// Each limit is a check in the framework's source, which the comments name.
#include "training/frameworks/adapter.h"

#include "support.h"
#include "training/frameworks/settings.h"

namespace flopcast {
namespace {

std::string obstacle(const Job& job) {
  return std::string(launch_obstacle(job, job.effective(job.layout)));
}

struct Limit {
  const char* model;
  const char* accepted;
  const char* change;
  const char* words;
};

void expect_limits(const std::string& framework, std::initializer_list<Limit> limits) {
  for (const Limit& limit : limits) {
    const std::string accepted = fmt::format("framework={} {}", framework, limit.accepted);
    SCOPED_TRACE(fmt::format("{} {}, then {}", limit.model, accepted, limit.change));
    EXPECT_EQ(obstacle(job_with(limit.model, accepted)), "");
    EXPECT_THAT(obstacle(job_with(limit.model, accepted + " " + limit.change)),
                HasSubstr(limit.words));
  }
}

TEST(LaunchLimits, AreMegatrons) {
  expect_limits(
      "megatron",
      {// validate_args and TransformerConfig.
       {"llama-3-8b", "cp=2", "seq_len=1022", "2 × cp"},
       {"llama-3-8b", "tp=16", "compile=1", "compile"},
       {"gpt-oss-20b", "tp=2 ep=2", "expert_tp=2", "biases"},
       {"mixtral-8x7b", "ep=8 pp=2 virtual_stages=2 a2a_overlap=1", "virtual_stages=1",
        "interleaved"},
       {"mixtral-8x7b", "ep=8 a2a_overlap=1", "recompute=full", "recompute"},
       {"mixtral-8x7b", "ep=8 deepep=1", "capacity_factor=1", "capacity"},
       {"qwen3-next-80b-a3b", "tp=2 cp=8", "cp=16", "linear attention"},
       // MoELayer, parallel_state, the interleaved schedule and the scatter of a sequence.
       {"mixtral-8x7b", "tp=2", "sequence_parallel=0", "sequence parallelism"},
       {"mixtral-8x7b", "ep=8 shard_group=8", "shard_group=4", "shard group"},
       {"llama-3-8b", "pp=4 virtual_stages=2", "global_batch=96", "multiple of pp"},
       {"llama-3-8b", "tp=8", "seq_len=1028", "tp × cp"},
       {"llama-3-8b", "zero_stage=3", "pp=2", "no pipeline"},
       // Transformer Engine's context parallelism.
       {"llama-3-8b", "tp=4 cp=2 cp_comm=a2a", "cp=4", "key-value heads"},
       {"llama-3-8b", "cp=2", "flash_attention=0", "flash attention"},
       {"gemma-2-9b", "cp=2 cp_comm=all_gather", "cp_comm=p2p", "sliding"},
       {"gpt-oss-20b", "cp=2 cp_comm=a2a", "cp_comm=all_gather", "sinks"}});
}

// Transformer Engine's initialize_ub, get_attention_backend and quantization; DeepEP's Buffer.
TEST(LaunchLimits, DefaultsFollowTheMachineAndPinsAreRefused) {
  const auto expect = [](const char* gpu, const std::string& settings, const char* pin,
                         const char* words) {
    SCOPED_TRACE(fmt::format("{} {} {}", gpu, settings, pin));
    EXPECT_EQ(obstacle(job_with("deepseek-v3", settings, gpu)), "");
    EXPECT_THAT(obstacle(job_with("deepseek-v3", settings + " " + pin, gpu)), HasSubstr(words));
  };
  expect("v100-sxm-32gb", "ep=8", "flash_attention=1", "from Ampere on");
  expect("h100", "tp=16", "tp_overlap=1", "between nodes");
  expect("l40s", "precision=fp8", "precision=fp8_block", "from Hopper on");
  expect("rtx-pro-6000-96gb", "precision=fp8", "fp8_recipe=mxfp8", "RTX");
  expect("mi300x", "ep=8", "deepep=1", "NVLink");
  expect("l40s", "ep=8", "deepep=1", "NVLink");
  expect("a100", "ep=16", "deepep=1", "between nodes");
  expect("gh200-96gb", "ep=8", "deepep=1", "between nodes");
  expect("gb200-nvl72", "ep=32 deepep=1", "dispatcher=deepep", "between nodes");
  expect("h100", "gpus=256 ep=256", "deepep=1", "160");
  EXPECT_TRUE(job_with("deepseek-v3", "gpus=256 ep=128").layout.deepep);
}

TEST(LaunchLimits, AreTorchtitans) {
  expect_limits(
      "torchtitan",
      {// Decoder.Config, ParallelDims, CompileConfig, TrainingConfig and Trainer.
       {"llama-3.2-1b", "", "pp=2", "tied"},
       {"llama-3-8b", "tp=8", "tp=16", "key-value heads"},
       {"qwen3-30b-a3b", "shard_group=8 tp=2 ep=16", "ep=32", "shard_group × tp"},
       {"qwen3-30b-a3b", "tp=2 ep=8", "expert_tp=2", "expert_tp"},
       {"llama-3-8b", "cp=4 shard_group=4", "shard_group=2", "cp divides"},
       {"qwen3-30b-a3b", "tp=4 ep=4", "ep=2", "at least tp"},

       {"llama-3-8b", "", "precision=fp16", "precision"},
       // It has LoRATransform.
       {"llama-3-8b", "", "lora_rank=8", "flopcast cannot write"},
       {"llama-3-8b", "tp=8 seq_len=1028 micro_batch=2", "micro_batch=1", "tokens"},
       // torch.distributed.pipelining's schedules.
       {"llama-3-8b", "pp=8 global_batch=64", "global_batch=56", "at least pp"},
       {"llama-3-8b", "pp=4 virtual_stages=2 global_batch=160", "global_batch=144", "rounds"},
       {"llama-3-8b", "pp=4 virtual_stages=2 schedule=zero_bubble compile=0", "compile=1",
        "compiled"}});
}

TEST(LaunchLimits, AreDeepSpeeds) {
  expect_limits(
      "deepspeed",
      {// PipelineEngine and DeepSpeedEngine.
       {"gpt3-175b", "pp=8 zero_stage=1", "zero_stage=2", "no pipeline"},
       {"gpt3-175b", "grad_overlap=1", "pp=8", "grad_overlap"},
       {"gpt3-175b", "grad_dtype=fp32", "zero_stage=0", "weights' type"},
       {"mixtral-8x7b", "ep=8 zero_stage=2", "zero_stage=3", "experts"},
       // Megatron-DeepSpeed's arguments, parallel_state and GPTModelPipe.
       {"gpt3-175b", "tp=2 pp=2 schedule=zero_bubble", "sequence_parallel=1", "zero-bubble"},
       {"gpt3-175b", "cp=2 cp_comm=a2a", "tp=2", "context"},
       {"gpt3-175b", "pp=8", "embedding_as_layer=1", "embedding"}});
}

TEST(LaunchLimits, AreNanotrons) {
  expect_limits("nanotron", {{"llama-3-8b", "pp=8 global_batch=56", "global_batch=48", "pp - 1"},
                             {"llama-3-8b", "tp=8", "tp=16", "key-value heads"}});
}

TEST(LaunchLimits, ADenseWidthCountsOnlyWhereALayerHasIt) {
  Transformer model = model_named("mixtral-8x7b");
  model.stated_ffn_hidden = 1001;
  EXPECT_EQ(obstacle(job_with(model, "tp=2")), "");
  model.layers.push_back({{model.attention(), Mlp{1001}}});
  EXPECT_THAT(obstacle(job_with(model, "tp=2")), HasSubstr("MLP's width"));
}

TEST(LaunchLimits, PredictionLayersShareMegatronsLastStage) {
  Transformer model = model_named("llama-3-8b");
  model.mtp_layers = 2;
  EXPECT_EQ(obstacle(job_with(model, "pp=8 embedding_as_layer=1")), "");
  EXPECT_THAT(obstacle(job_with(model, "pp=16 embedding_as_layer=1")), HasSubstr("MTP layers"));
}

TEST(LaunchLimits, IdleSettingsAndDefaultsAreNoObstacle) {
  for (const std::string& framework : catalogue_frameworks()) {
    for (int year = 2020; year <= 2026; ++year) {
      const std::string settings = fmt::format(
          "framework={} year={} tp_overlap=1 a2a_overlap=1 deepep=1 capacity_factor=2 cp_comm=a2a "
          "schedule=zero_bubble selective_kind=mlp embedding_as_layer=1",
          framework, year);
      EXPECT_EQ(obstacle(job_with("llama-3-8b", settings)), "") << settings;
    }
  }
}

}  // namespace
}  // namespace flopcast
