// The published figures stay true, and no prediction moves unseen.
#include <cstdlib>

#include "core/command/command.h"
#include "core/io/csv.h"
#include "core/io/files.h"
#include "core/io/json.h"
#include "support.h"

namespace flopcast {
namespace {

// Each bound lies a little above its figure in docs/accuracy.md.
TEST(Accuracy, StaysWithinItsBounds) {
  const Value figures = find_command("validate")(Fields({})).document;
  const auto error = [&](const char* models, const char* left_out) {
    return figures[models][left_out]["error"].number();
  };
  EXPECT_LT(error("dense", "rows_left_out"), 0.12);
  EXPECT_LT(error("dense", "source_left_out"), 0.13);
  EXPECT_LT(error("dense", "calibrated"), 0.11);
  EXPECT_LT(error("experts", "rows_left_out"), 0.215);
  EXPECT_LT(error("experts", "source_left_out"), 0.235);
  EXPECT_LT(figures["memory"]["error"].number(), 0.12);
  EXPECT_LT(figures["fit"]["refused"].number() / figures["fit"]["finished"].number(), 0.06);
  EXPECT_LE(figures["fit"]["accepted"].integer(), 5);
  EXPECT_THAT(figures["interval"]["coverage"].number(),
              AllOf(testing::Gt(0.85), testing::Lt(0.96)));
  EXPECT_LT(figures["interval"]["median_half_width"].number(), 0.38);
  EXPECT_LT(figures["choice"]["first_choice_loss"].number(), 0.06);
  EXPECT_LT(figures["strategies"]["time"]["error_over_rows"].number(), 0.08);
  EXPECT_LT(figures["strategies"]["memory"]["error_over_rows"].number(), 0.05);
  EXPECT_EQ(figures["strategies"]["pairs_in_wrong_order"].integer(), 0);
  EXPECT_LT(figures["ptychography"]["time"]["error_over_rows"].number(), 0.05);
  for (const auto& [table, bound] :
       {std::pair("gemm", 0.105), {"attention", 0.155}, {"collectives", 0.14}, {"experts", 0.20}}) {
    EXPECT_LT(figures["operators"][table]["rows_left_out"]["error_over_rows"].number(), bound)
        << table;
  }
}

TEST(Accuracy, MemoryIsThatOfTracedSteps) {
  const std::string path = checkout().string() + "/tests/training/traced.csv";
  const Value scores = find_command("validate")(Fields(Value::Map{{"file", path}})).document;
  EXPECT_LT(scores["memory"]["error"].number(), 0.03);
  EXPECT_GT(scores["runs"].list().size(), 40U);
  for (const Value& run : scores["runs"].list())
    EXPECT_GT(run["predicted_gib"].number(), 0.9 * run["measured_gib"].number())
        << run["id"].text();
}

TEST(Accuracy, HoldsOnHybridModelsThatTheFitHasNeverSeen) {
  const std::string path = checkout().string() + "/data/measurements/hybrid-runs.csv";
  const Value scores = find_command("validate")(Fields(Value::Map{{"file", path}})).document;
  EXPECT_LT(scores.at("experts.predicted.by.bridge-hybrid.error").number(), 0.2);
}

std::string todays_predictions() {
  std::string csv = "table,row,seconds,memory_gib\n";
  for (const char* table : {"training-runs", "gemm", "attention", "collectives", "experts",
                            "moe-switch", "ptycho-iteration"}) {
    const std::string path = fmt::format("{}/data/measurements/{}.csv", checkout().string(), table);
    const Value answer =
        unpacked(find_command("predict")(Fields(Value::Map{{"runs", path}})).document);
    const Value::List& rows = answer["runs"].list();
    const bool is_training = !rows.front()["step_time_s"].is_null();
    const bool has_memory = !rows.front()["device_memory_gib"].is_null();
    for (std::size_t i = 0; i < rows.size(); i += has_memory ? 1 : 20) {
      csv += fmt::format("{},{},{:.5g},{:.5g}\n", table, i + 1,
                         rows[i][is_training ? "step_time_s" : "seconds"].number(),
                         has_memory ? rows[i]["device_memory_gib"].number() : 0);
    }
  }
  return csv;
}

TEST(Snapshot, NoPredictionHasMoved) {
  const std::string path = checkout().string() + "/tests/training/snapshot.csv";
  if (std::getenv("UPDATE_SNAPSHOT") != nullptr) write_text(path, todays_predictions());
  const Table then = read_csv(path, {"table"});
  const Table now = parse_csv(todays_predictions(), "today", {"table"});
  ASSERT_EQ(now.rows.size(), then.rows.size());
  for (std::size_t i = 0; i < now.rows.size(); ++i) {
    for (const char* column : {"seconds", "memory_gib"}) {
      const double expected = then.rows[i].number(column, {0, 1e9});
      ASSERT_NEAR(now.rows[i].number(column, {0, 1e9}), expected, 2e-4 * expected)
          << then.rows[i].origin() << ": if that is meant, run `make snapshot` and review the diff";
    }
  }
}

}  // namespace
}  // namespace flopcast
