#include "workload/models.h"

#include "support.h"
#include "workload/counts.h"

namespace flopcast {
namespace {

Count parameters(const std::string& name) {
  std::vector<std::string> warnings;
  return count(build_workload(load_model(name, warnings)), 1).parameters;
}

TEST(Models, HaveThePublishedParameterCounts) {
  EXPECT_EQ(parameters("llama-3-8b"), 8'030'261'248);
  EXPECT_EQ(parameters("mixtral-8x7b"), 46'702'792'704);
  EXPECT_EQ(parameters("gpt2-xl"), 1'557'611'200);
}

}  // namespace
}  // namespace flopcast
