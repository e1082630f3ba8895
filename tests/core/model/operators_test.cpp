// The layers beyond attention and MLPs, as shapes and configs say them.
#include <random>
#include "core/io/csv.h"
#include "core/io/yaml.h"
#include "core/model/catalogue.h"
#include "core/model/vision.h"
#include "support.h"

namespace flopcast {
namespace {

Transformer shaped(const std::string& keys) {
  Warnings ignored;
  return read_model(Fields(parse_yaml("{" + keys + "}", "shape"), "shape"), "shape", ignored);
}

Transformer named(const std::string& name) {
  Warnings ignored;
  return load_model(name, ignored);
}

Count parameters_of(const Transformer& model) { return count(build_workload(model), 1).parameters; }

double cached_numbers(const Transformer& model, Count seq_len) {
  return cache_size(build_workload(model), seq_len, DataType::bf16) / Bytes(2);
}

Transformer with_images(Transformer model, const std::string& keys) {
  Warnings ignored;
  read_images(Fields(parse_yaml("{" + keys + "}", "flags")), model, ignored);
  return model;
}

TEST(Shape, SaysAHybridWithLatentExperts) {
  std::string mixers;
  std::string experts;
  for (const char letter : std::string("MEMEMEM*EMEMEMEM*EMEMEMEM*EMEMEMEMEM*EMEMEMEMEM*EMEMEMEMEM*"
                                       "EMEMEMEMEM*EMEMEMEM*EMEMEMEME")) {
    mixers += letter == 'M' ? " mamba2" : (letter == '*' ? " attention" : " none");
    experts += letter == 'E' ? " 512" : " 0";
  }
  const Transformer model = shaped(
      "layers: 88, hidden: 4096, vocab: 131072, heads: 32, kv_heads: 2, ffn_hidden: 0, top_k: 22, "
      "gated_mlp: 0, rms_norm: 1, bias: 0, positions: none, expert_ffn_hidden: 2688, "
      "shared_expert_ffn: 5376, expert_latent: 1024, mamba_heads: 128, mamba_head_dim: 64, "
      "mamba_state: 128, mamba_groups: 8, mixer:" +
      mixers + ", experts:" + experts);
  EXPECT_EQ(parameters_of(model), 120'668'687'360);  // Nemotron 3 Super, by transformers.
  // 8 layers of attention, and 40 states with three tokens of their convolutions.
  EXPECT_EQ(cached_numbers(model, 1000),
            8 * 1000 * 2 * 2 * 128 + 40 * (128 * 64 * 128 + 3 * (8192 + 2 * 8 * 128)));
}

TEST(Shape, SaysMamba) {
  const Transformer model = shaped(
      "layers: 24, hidden: 768, vocab: 50280, tied_embeddings: 1, ffn_hidden: 0, mixer: mamba, "
      "mamba_width: 1536, mamba_state: 16, mamba_dt_rank: 48");
  EXPECT_EQ(parameters_of(model), 129'135'360);  // state-spaces/mamba-130m.
}

TEST(Shape, RefusesAPatternThatIsTooLongAndAKeyThatNoLayerReads) {
  const std::string base = "layers: 2, hidden: 64, heads: 4, vocab: 100, ";
  EXPECT_THAT(refusal([&] { return shaped(base + "ffn_hidden: [1, 2, 3]"); }),
              HasSubstr("has 3 items for 2 layers"));
  EXPECT_THAT(refusal([&] { return shaped(base + "ffn_hidden: 28 672"); }),
              HasSubstr("one number or two"));
  EXPECT_THAT(refusal([&] { return shaped(base + "ffn_hidden: 8, mamba_state: 16"); }),
              HasSubstr("mamba_state"));
}

TEST(Shape, ALayerThatSharesKeysHasNeitherTheirWeightsNorTheirCache) {
  const std::string base = "layers: 4, hidden: 64, heads: 4, vocab: 100, ffn_hidden: 8";
  const Transformer sharing = shaped(base + ", shares_kv: [0, 1]");
  EXPECT_EQ(parameters_of(shaped(base)) - parameters_of(sharing), 2 * 2 * 64 * 64);
  EXPECT_EQ(cached_numbers(sharing, 10), 2 * 10 * 2 * 64);
}

TEST(SparseAttention, SeesAsManyKeysAsACountByHand) {
  std::mt19937 random(17);
  const auto draw = [&](int most) { return std::uniform_int_distribution<Count>(0, most)(random); };
  for (int i = 0; i < 200; ++i) {
    const Count length = 1 + draw(300);
    const Attention core{.window = draw(40), .top_k = draw(20), .compression = 1 + draw(7)};
    double keys = 0;
    for (Count seen = 1; seen <= length; ++seen) {
      const double pooled = 1.0 * seen / core.compression;
      keys += std::min(seen, core.window) +
              (core.top_k > 0 ? std::min<double>(pooled, core.top_k) : pooled);
    }
    EXPECT_NEAR(core.keys_seen(length, true), keys / length, 1e-9);
  }
}

TEST(SparseAttention, CachesEveryTokenAndItsIndexersKey) {
  EXPECT_EQ(cached_numbers(named("deepseek-v3.2"), 100'000), 61 * (512 + 64 + 128) * 1e5);
}

TEST(CompressedAttention, CachesAWindowAndOneKeyForSeveralTokens) {
  // Of 43 layers, 21 pool four tokens and have an indexer, and 20 pool 128.
  const double length = 1 << 20;
  EXPECT_EQ(cached_numbers(named("deepseek-v4-flash"), 1 << 20),
            43 * 128 * 512 + 21 * length / 4 * (512 + 128) + 20 * length / 128 * 512);
}

TEST(Catalogue, TypesThatTransformersLacksHaveTheirPublishedSize) {
  EXPECT_NEAR(parameters_of(named("kimi-k3")), 2.8e12, 0.05e12);
  // As transformers builds its language model under the type minimax_m3_vl_text.
  EXPECT_EQ(parameters_of(named("minimax-m3")), 426'174'565'632);
}

TEST(Catalogue, EveryHubIdNamesAnEntry) {
  const Value ids = embedded_yaml("hub-ids.yaml");
  for (const auto& [name, aliases] : ids.map())
    EXPECT_EQ(find_model(aliases.list().back().text()).name, name);
}

TEST(Published, ConfigsHaveTheCountsOfTransformers) {
  const std::filesystem::path folder = checkout() / "../shared/samples/models/published";
  if (!std::filesystem::exists(folder)) GTEST_SKIP() << "needs ../shared";
  for (const Fields& row : read_csv(folder / "parameters.csv", {"file"}).rows) {
    const Count counted = parameters_of(named(folder / row.text("file")));
    EXPECT_EQ(counted, row.integer("parameters", kAnyNumber, counted)) << row.text("file");
  }
}

TEST(Images, BecomeAsManyTokensAsTheProcessorMakes) {
  // Patches of 16 pixels, merged two by two.
  const Transformer qwen = with_images(named("qwen3-vl-8b"), "images: 3, image_size: 1280x704");
  EXPECT_EQ(image_tokens(qwen), 3 * 40 * 22);
  EXPECT_EQ(build_workload(qwen).stems.front().seq_len, 80 * 44);
  EXPECT_THAT(images_obstacle(qwen, 2048), HasSubstr("make 2640 tokens"));
  EXPECT_THAT(build_workload(named("qwen3-vl-8b")).stems, testing::IsEmpty());
}

TEST(Images, NeedATowerAndEachOther) {
  EXPECT_THAT(refusal([] { return with_images(named("llama-3-8b"), "images: 1"); }),
              HasSubstr("needs a vision tower"));
  EXPECT_THAT(refusal([] { return with_images(named("qwen3-vl-8b"), "vision: frozen"); }),
              HasSubstr("needs images"));
}

}  // namespace
}  // namespace flopcast
