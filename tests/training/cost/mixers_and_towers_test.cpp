// Vision towers, recurrences and sparse attention, in training.
#include "training/asking.h"

namespace flopcast {
namespace {

Value predicted(const char* model, const Value::Map& keys) {
  Value all = Value::Map{{"model", model}, {"gpu", "b200"}, {"global_batch", 64}};
  all.merge(keys);
  return ask_about("", all.map()).document;
}

TEST(VisionTower, HoldsStateOnlyIfTrainedAndTakesTimeForEachImage) {
  const auto with = [](Count images, const char* vision) {
    Value::Map keys{{"framework", "transformers"}, {"images", images}};
    if (images > 0) keys.emplace_back("vision", vision);
    return predicted("qwen3-vl-8b", keys);
  };
  const Value none = with(0, "");
  const Value frozen = with(2, "frozen");
  const Value trained = with(2, "trained");
  const auto moments = [](const Value& answer) {
    return answer.at("memory_breakdown_gib.optimizer").number() * (1 << 30) / 8;
  };
  EXPECT_NEAR(moments(trained) - moments(none), 576'388'336, 1e3);  // By transformers.
  EXPECT_NEAR(moments(frozen) - moments(none), 160e6, 1e6);         // The four mergers.
  const auto extra = [&](const Value& answer) {
    return answer["step_time_s"].number() - none["step_time_s"].number();
  };
  EXPECT_THAT(extra(trained) / extra(frozen), AllOf(testing::Gt(2), testing::Lt(4)));
  EXPECT_NEAR(extra(with(4, "trained")) / extra(trained), 2, 0.25);
  EXPECT_EQ(trained["layout"]["images"].integer(), 2);
}

TEST(Mixers, SparseAttentionGrowsSlowlyWithTheLength) {
  const auto growth = [](const char* model) {
    const auto attention = [&](Count seq_len) {
      return predicted(model, {{"seq_len", seq_len}}).at("time_breakdown_s.attention").number();
    };
    return attention(131'072) / attention(32'768);
  };
  EXPECT_NEAR(growth("deepseek-v3"), 16, 1.5);
  EXPECT_THAT(growth("deepseek-v3.2"), AllOf(testing::Gt(4), testing::Lt(8)));
}

TEST(Mixers, TakeOnlyATpThatDividesTheirGroups) {
  EXPECT_THAT(refusal([] {
                return predicted("deepseek-v4-flash", {{"gpus", 16}, {"tp", 16}});
              }),
              HasSubstr("8 groups of attention's output"));
}

TEST(Mixers, AHybridIsLaunchedWithItsPattern) {
  const Value answer = predicted("nemotron-3-nano-30b-a3b", {{"pp", 2}, {"ep", 4}});
  EXPECT_THAT(answer.at("launch.command").text(),
              AllOf(HasSubstr("pretrain_hybrid.py"),
                    HasSubstr("'MEMEM*EMEMEM*EMEMEM*EMEMEM|*EMEMEM*EMEMEMEM*EMEMEMEME'")));
}

TEST(Mixers, NoStageBeginsWithALayerThatBorrowsItsIndex) {
  // GLM-5.2 has indexers in the layers 0, 1, 2, 6, 10, ..., 74.
  const Value answer = predicted("glm-5.2", {{"pp", 4}, {"ep", 2}});
  EXPECT_THAT(answer.at("launch.command").text(), HasSubstr("'Et*18|(t*20|)*2t*20L'"));
}

TEST(Fsdp, AtStageTwoKeepsTheWeightsGatheredInAnyType) {
  for (const char* masters : {"fp32", "bf16"}) {
    const Value answer = predicted(
        "llama-3-8b", {{"framework", "fsdp"}, {"zero_stage", 2}, {"master_dtype", masters}});
    EXPECT_NEAR(answer.at("memory_breakdown_gib.gathered_weights").number(), 14.96, 0.01);
  }
}

}  // namespace
}  // namespace flopcast
