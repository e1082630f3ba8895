// Compares with what the scripts in bench/model recorded of transformers and PyTorch.
#include <cstdlib>
#include <set>

#include <sstream>
#include "core/io/json.h"
#include "core/model/catalogue.h"
#include "core/model/vision.h"
#include "support.h"

namespace flopcast {
namespace {

struct Record {
  std::string line;
  Value facts;
  Transformer model;
};

std::vector<Record> read_records() {
  const char* other = std::getenv("FLOPCAST_REFERENCE");
  std::stringstream file;
  const std::string folder = checkout().string() + "/tests/core/model/";
  file << std::ifstream(other != nullptr ? other : folder + "reference.jsonl").rdbuf()
       << std::ifstream(folder + "types.jsonl").rdbuf();
  std::vector<Record> records;
  Warnings warnings;
  for (std::string line; std::getline(file, line);) {
    const Value facts = parse_json(line, "reference");
    const Value& name = facts["catalogue"];
    try {
      records.push_back({line, facts,
                         name.is_null()
                             ? read_model(Fields(facts["config"], "config"), "", warnings)
                             : load_model(name.text(), warnings)});
    } catch (const InputError& error) {
      ADD_FAILURE() << error.what() << "\n" << line;
    }
  }
  return records;
}

std::string mixers_of(const Transformer& model) {
  std::string letters;
  for (Count i = 0; i < model.layers.size(); ++i)
    letters +=
        model.layers[i].has<LinearAttention>() ? 'l' : (model.layers[i].window() > 0 ? 's' : 'f');
  return letters;
}

TEST(Reference, ParametersLayersAndFlopsAreThoseOfTransformers) {
  std::set<std::string> covered{"kimi-k3", "minimax-m3"};  // transformers cannot build these.
  int with_flops = 0;
  for (const auto& [line, facts, model] : read_records()) {
    SCOPED_TRACE(line);
    const Workload workload = build_workload(model);
    EXPECT_EQ(count(workload, 1).parameters, facts["parameters"].integer());
    if (!facts["vision_parameters"].is_null()) {
      EXPECT_EQ(model.vision ? model.vision->parameters() : 0,
                facts["vision_parameters"].integer());
    }
    if (!facts["mixers"].is_null()) {
      EXPECT_EQ(mixers_of(model), facts["mixers"].text());
    }
    if (!facts["flops"].is_null()) {
      EXPECT_EQ(2 * count(workload, facts["seq_len"].integer()).profiler_macs,
                facts["flops"].number());
      ++with_flops;
    }
    covered.insert(model.name.empty() ? facts["config"]["model_type"].text() : model.name);
  }
  EXPECT_THAT(covered, testing::IsSupersetOf(catalogue_models()));
  EXPECT_GT(covered.size(), 250U);
  EXPECT_GE(with_flops, 20);
}

}  // namespace
}  // namespace flopcast
