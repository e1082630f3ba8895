#include "core/model/catalogue.h"

#include "core/base/embedded.h"
#include "core/io/json.h"
#include "support.h"

namespace flopcast {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

Transformer loaded(const std::string& name_or_path) {
  Warnings warnings;
  return load_model(name_or_path, warnings);
}

Workload workload(const std::string& name) { return build_workload(loaded(name)); }

Count parameters(const Transformer& model) { return count(build_workload(model), 1).parameters; }

double cache(const Transformer& model, Count seq_len) {
  return cache_size(build_workload(model), seq_len, DataType::bf16).value;
}

/// A catalogue model's config with some keys changed.
struct Edited {
  Edited(const std::string& name, const std::string& changes) {
    Value config = parse_json(embedded_text("models/" + name + ".json"), name);
    config.merge(parse_json("{" + changes + "}", "changes"));
    model = read_model(Fields(config, "config.json"), name, warnings);
  }

  Warnings warnings;
  Transformer model;
};

std::string refusal_of(const std::string& name, const std::string& changes) {
  return refusal([&] { return Edited(name, changes); });
}

// Once for each distinct block.
template <class Kind>
std::vector<Kind> all(const Workload& workload) {
  std::vector<Kind> found;
  for (const Operator* op : workload.with_role(Kind::role))
    found.push_back(std::get<Kind>(op->what));
  return found;
}

TEST(Catalogue, HasThePublishedParameterCounts) {
  EXPECT_EQ(parameters(loaded("gpt2")), 124'439'808);
  EXPECT_EQ(parameters(loaded("llama-3-8b")), 8'030'261'248);
  EXPECT_EQ(parameters(loaded("llama-3.1-405b")), 405'853'388'800);
  EXPECT_EQ(parameters(loaded("mixtral-8x7b")), 46'702'792'704);
  EXPECT_EQ(parameters(loaded("qwen2.5-72b")), 72'706'203'648);
  EXPECT_EQ(parameters(loaded("qwen3-235b-a22b")), 235'093'634'560);
  EXPECT_EQ(parameters(loaded("gpt-oss-120b")), 116'829'156'672);
  EXPECT_NEAR(parameters(loaded("gpt3-175b")), 174.6e9, 0.05e9);
}

TEST(Catalogue, AgreesWithTheSampleConfigs) {
  std::ifstream table(sample("models/parameters.csv"));
  if (!table) GTEST_SKIP() << "the samples are absent";
  std::string line;
  std::getline(table, line);
  int rows = 0;
  for (; std::getline(table, line); ++rows) {
    const std::string name = line.substr(0, line.find(','));
    SCOPED_TRACE(name);
    const Transformer theirs = loaded(sample("models/" + name + ".json"));
    const Transformer ours = loaded(name);
    EXPECT_EQ(parameters(theirs), std::stoll(line.substr(name.size() + 1)));
    EXPECT_EQ(parameters(ours), parameters(theirs));
    EXPECT_EQ(ours.context_length, theirs.context_length);
    EXPECT_EQ(count(build_workload(ours), 9000).forward,
              count(build_workload(theirs), 9000).forward);
  }
  EXPECT_GT(rows, 0);
}

TEST(Attention, HeadDimStandsThoughItIsNotHiddenOverHeads) {
  EXPECT_EQ(all<Attention>(workload("mistral-small-24b")).front().qk_dim, 128);
}

TEST(Cache, HoldsKeyValueHeadsOrTheLatent) {
  EXPECT_EQ(cache(loaded("llama-3-8b"), 1), 128 * 1024);
  EXPECT_EQ(cache(loaded("llama-3-70b"), 1), 327'680);
  EXPECT_EQ(cache(loaded("mistral-small-24b"), 1), 163'840);
  EXPECT_EQ(cache(loaded("deepseek-v3"), 1), 70'272);
  EXPECT_EQ(cache(loaded("bert-base"), 1), 0);
}

TEST(Cache, OfAWindowedLayerHoldsOnlyItsWindow) {
  EXPECT_NEAR(cache(loaded("gpt-oss-20b"), 65'536) / kGiB.value, 1.50, 0.005);
  EXPECT_EQ(cache(loaded("mistral-7b"), 32'768), cache(loaded("mistral-7b"), 4096));
}

TEST(Cache, OfAHybridGrowsOnlyInItsFullLayers) {
  const Transformer model = loaded("qwen3-next-80b-a3b");
  // 12 of 48 layers, with keys and values for 2 heads of 256, at 2 bytes.
  EXPECT_EQ(cache(model, 1001) - cache(model, 1000), 12 * 2 * 2 * 256 * 2);
}

TEST(Flops, ForEachTokenStopGrowingInWindowedAndLinearLayers) {
  const auto growth = [](const Block& layer) {
    return count(layer, 1 << 22).forward / count(layer, 1 << 20).forward / 4;
  };
  EXPECT_NEAR(growth(workload("mistral-7b").blocks[1]), 1, 1e-3);
  EXPECT_DOUBLE_EQ(growth(workload("qwen3-next-80b-a3b").blocks[1]), 1);
  EXPECT_GT(growth(workload("llama-3-8b").blocks[1]), 3.5);
}

TEST(Flops, LeaveOutMaskedAttention) {
  const Count length = 16'384;
  const Counts counts = count(workload("llama-3-8b"), length);
  const double masked_pairs = length * (length - 1) / 2.0;
  EXPECT_DOUBLE_EQ(2 * counts.profiler_macs - counts.forward.value, 32 * 4 * 4096 * masked_pairs);
}

TEST(Experts, AllCountAsParametersAndTheActiveAsFlops) {
  const Counts mixtral = count(workload("mixtral-8x7b"), 1);
  EXPECT_NEAR(mixtral.active_parameters, 12.9e9, 0.05e9);
  EXPECT_NEAR(mixtral.forward.value, 2 * 12.9e9, 0.02 * 2 * 12.9e9);
  EXPECT_NEAR(count(workload("deepseek-v3"), 1).active_parameters, 37e9, 0.6e9);
}

TEST(Config, AWindowIsOffWhenNullOrSwitchedOff) {
  const auto windowed = [](const Edited& edited) {
    const Layers& layers = edited.model.layers;
    return std::ranges::count_if(layers.order(),
                                 [&](int place) { return layers.distinct()[place].window() > 0; });
  };
  const std::string window = R"("sliding_window": 1024, "max_window_layers": 20, )";
  EXPECT_EQ(windowed({"qwen2.5-7b", window + R"("use_sliding_window": false)"}), 0);
  EXPECT_EQ(windowed({"qwen2.5-7b", window + R"("use_sliding_window": true)"}), 8);
  EXPECT_EQ(windowed({"mistral-7b", R"("sliding_window": null)"}), 0);
  EXPECT_EQ(Edited("llama-3-8b", R"("model_type": "mistral")").model.sliding_window(), 4096);
}

TEST(Config, LatentAttentionIsToldByItsRankUnderANewName) {
  const Edited renamed("deepseek-v3", R"("model_type": "newcomer")");
  EXPECT_EQ(parameters(renamed.model), 671'026'404'352);
  EXPECT_EQ(cache(renamed.model, 1), 70'272);
  EXPECT_THAT(renamed.warnings.texts(),
              ElementsAre(AllOf(HasSubstr("newcomer"), HasSubstr("assumed"))));
  EXPECT_THAT(refusal_of("llama-3-8b", R"("model_type": "newcomer", "kv_lora_rank": 512)"),
              HasSubstr("is missing"));
}

TEST(Config, AnUnknownArchitectureIsRefused) {
  EXPECT_THAT(refusal_of("llama-3-8b", R"("model_type": "rwkv")"),
              AllOf(HasSubstr("\"rwkv\" is unknown"), HasSubstr("by its shape"),
                    HasSubstr("flopcast.trace")));
  EXPECT_THAT(refusal_of("llama-3-8b", R"("model_type": "_modern")"), HasSubstr("is unknown"));
  EXPECT_THAT(refusal_of("llama-3-8b", R"("model_type": null)"),
              HasSubstr("model_type is missing"));
}

TEST(Config, AMultimodalModelCountsAsItsTextPart) {
  const std::string text = fmt::format(
      R"("model_type": "new_vlm", "vision_config": {{"hidden_size": 1024}}, "text_config": {})",
      embedded_text("models/mistral-small-24b.json"));
  const Edited untied("gpt2", text);
  EXPECT_EQ(parameters(untied.model), 23'572'403'200);
  EXPECT_THAT(untied.warnings.texts(), ElementsAre(HasSubstr("only the text model")));
  EXPECT_EQ(parameters(Edited("gpt2", text + R"(, "tie_word_embeddings": true)").model),
            23'572'403'200 - Count{131'072} * 5120);
}

TEST(Config, AFamilyOfTheUsersOwnNeedsNoBuild) {
  const Scratch scratch;
  std::ignore = scratch.write("mine.yaml", "extends: llama\ntraits: {qk_norm: \"'shared'\"}\n");
  std::ignore =
      scratch.write("circular.yaml", "extends: llama\nterms: {hidden_size: hidden_size + 1}\n");
  setenv("FLOPCAST_FAMILIES", std::string(scratch.path()).c_str(), 1);
  EXPECT_EQ(parameters(Edited("llama-3-8b", R"("model_type": "mine")").model),
            8'030'261'248 + Count{32} * 2 * 128);
  EXPECT_THAT(refusal_of("llama-3-8b", R"("model_type": "circular")"),
              HasSubstr("depends on itself"));
  unsetenv("FLOPCAST_FAMILIES");
}

TEST(Config, DropoutAndPartialRotaryAreRead) {
  const auto has = [](const Transformer& model, Elementwise kind) {
    return std::ranges::count(all<Pointwise>(build_workload(model)), kind, &Pointwise::kind) > 0;
  };
  EXPECT_TRUE(has(loaded("gpt2"), Elementwise::dropout));
  EXPECT_FALSE(has(loaded("llama-3-8b"), Elementwise::dropout));
  const Transformer on_scores = Edited("gpt2", R"("resid_pdrop": 0)").model;
  EXPECT_FALSE(has(on_scores, Elementwise::dropout));
  EXPECT_TRUE(all<Attention>(build_workload(on_scores)).front().dropout);
  EXPECT_EQ(loaded("pythia-6.9b").attention().rope_head_dim, 32);
  EXPECT_EQ(Edited("phi-4", R"("rope_parameters": {"partial_rotary_factor": 0.75})")
                .model.attention()
                .rope_head_dim,
            96);
}

TEST(Config, OnlyADecodersSelfAttentionIsCausal) {
  std::vector<bool> causal;
  for (const Attention& core : all<Attention>(workload("t5-small"))) causal.push_back(core.causal);
  EXPECT_THAT(causal, ElementsAre(false, true, false));
  EXPECT_FALSE(all<Attention>(workload("bert-base")).front().causal);
}

TEST(Config, WhatIsLeftOutIsWarnedOf) {
  for (const std::string key : {"num_nextn_predict_layers", "quantization_config", "vision_config",
                                "num_local_experts", "sliding_window"}) {
    const Edited edited("llama-3-8b", fmt::format(R"("{}": 1)", key));
    EXPECT_THAT(edited.warnings.texts(), ElementsAre(HasSubstr("config.json: " + key)));
    EXPECT_EQ(parameters(edited.model), 8'030'261'248);
  }
  EXPECT_THAT(Edited("gpt2", R"("architectures": ["GPT2ForTokenClassification"])").warnings.texts(),
              ElementsAre(HasSubstr("names no language model")));
  EXPECT_THAT(Edited("llama-3-8b", R"("model_type": "qwen3", "head_dm": 64)").warnings.texts(),
              ElementsAre(HasSubstr("head_dim is missing and taken as 128; is \"head_dm\"")));
  EXPECT_THAT(Edited("deepseek-v3", R"("num_nextn_predict_layers": 0)").warnings.texts(),
              IsEmpty());
}

TEST(Config, BadSizesAreRefusedByTheirOwnKey) {
  const std::vector<std::array<std::string, 3>> cases = {
      {"llama-3-8b", R"("hidden_size": 0)", "config.json: hidden_size 0 is out of range"},
      {"llama-3-8b", R"("hidden_size": null)", "hidden_size is missing or null"},
      {"llama-3-8b", R"("vocab_size": 1e30)", "vocab_size 1e+30 is out of range"},
      {"llama-3-8b", R"("num_hidden_layers": "many")", "num_hidden_layers is \"many\""},
      {"llama-3-8b", R"("num_key_value_heads": 5)", "num_key_value_heads 5 does not divide"},
      {"llama-3-8b", R"("num_attention_heads": 24)", "num_attention_heads 24 does not divide"},
      {"llama-3-8b", R"("mlp_bias": "perhaps")", "mlp_bias is \"perhaps\""},
      {"llama-3-8b", R"("text_config": {"head_dim": -1})", "text_config.head_dim -1 is out"},
      {"gpt2", R"("n_embd": 786432)", "4 * n_embd 3145728 is out of range"},
      {"gpt2", R"("add_cross_attention": true)", "add_cross_attention is not supported"},
      {"mixtral-8x7b", R"("num_experts_per_tok": 9)", "num_experts_per_tok 9 is out of range"},
      {"mixtral-8x7b",
       R"("hidden_size": 1048576, "intermediate_size": 1048576, "num_local_experts": 65536)",
       "past the limit"},
      {"qwen3-30b-a3b", R"("decoder_sparse_step": 0)", "decoder_sparse_step 0 is out of range"},
      {"qwen3-8b", R"("layer_types": ["full_attention"])", "has 1 items for 36 layers"},
      {"qwen3-8b", R"("num_hidden_layers": 1, "layer_types": ["linear_attention"])",
       "which qwen3 does not have"}};
  for (const auto& [name, changes, words] : cases) {
    EXPECT_THAT(refusal_of(name, changes), HasSubstr(words));
  }
}

TEST(Config, AnyValueOfAnyKeyIsReadOrRefused) {
  Draw draw(1);
  for (const std::string& name : catalogue_models()) {
    const Value config = parse_json(embedded_text("models/" + name + ".json"), name);
    for (int i = 0; i < 4; ++i) {
      const auto& key = config.map()[draw.between(0, std::ssize(config.map()) - 1)].first;
      const std::string change =
          fmt::format(R"("{}": {})", key,
                      draw.among({"null", "0", "-1", "0.5", "1048576", "1e18", "true", "[]",
                                  "[[1]]", "{}", R"("")"}));
      try {
        EXPECT_GT(parameters(Edited(name, change).model), 0) << name << change;
      } catch (const InputError& error) {
        EXPECT_THAT(error.what(), HasSubstr("config.json: ")) << name << change;
      }
    }
  }
}

TEST(LoadModel, TakesANameInAnyCaseAFileOrAFolder) {
  const Scratch scratch;
  std::filesystem::create_directory(scratch.path("tuned"));
  const std::string file =
      scratch.write("tuned/config.json", std::string(embedded_text("models/gpt2.json")));
  EXPECT_EQ(loaded("GPT2").name, "gpt2");
  EXPECT_EQ(loaded(file).name, "tuned");
  EXPECT_EQ(loaded(scratch.path("tuned/")).name, "tuned");
  EXPECT_EQ(parameters(loaded(scratch.path("tuned"))), 124'439'808);
}

TEST(LoadModel, SaysWhatToDoWithWhatItCannotFind) {
  const Scratch scratch;
  const auto said = [](const std::string& given) { return refusal([&] { return loaded(given); }); };
  EXPECT_THAT(said("lama-3-70b"), HasSubstr("did you mean llama-3-70b?"));
  EXPECT_THAT(said("models/mine.json"), HasSubstr("check the path"));
  EXPECT_THAT(said(scratch.path()), HasSubstr("holds no config.json"));
}

TEST(LoadModel, TakesAShapeAndNoStrayKey) {
  const Scratch scratch;
  const auto with = [&](const std::string& more) {
    return loaded(scratch.write(
        "mine.yaml",
        "layers: 32\nhidden: 4096\nffn_hidden: 14336\nheads: 32\nvocab: 128256\n" + more));
  };
  EXPECT_EQ(parameters(with("format: 1\nkv_heads: 8")), 8'030'261'248);
  EXPECT_FALSE(with("").dropout);
  EXPECT_TRUE(with("dropout: 1").attention().dropout);
  EXPECT_THAT(refusal([&] { return with("kv_head: 8"); }), HasSubstr("did you mean kv_heads?"));
  EXPECT_THAT(refusal([&] { return with("format: 2"); }), HasSubstr("upgrade"));
  EXPECT_THAT(refusal([&] { return with("top_k: 2"); }), HasSubstr("without experts"));
  EXPECT_THAT(refusal([&] { return with("experts: 65536\ntop_k: 1\nexpert_ffn_hidden: 1e6"); }),
              HasSubstr("past the limit"));
}

}  // namespace
}  // namespace flopcast
