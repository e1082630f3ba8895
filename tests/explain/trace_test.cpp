#include "explain/findings.h"
#include "support.h"

namespace flopcast::explain {
namespace {

std::string event(const char* category, const std::string& name, double start, double length,
                  int thread = 1) {
  return fmt::format(
      R"({{"ph": "X", "cat": "{}", "name": "{}", "pid": 0, "tid": {}, "ts": {}, "dur": {}, )"
      R"("args": {{"name": "nccl", "dur": 1e9, "grid": [1, 2]}}}},)",
      category, name, thread, 1.7e15 + start, length);
}

// Steps of 1,000 µs: 100 for data, 50 idle, a GEMM, 100 of `attention`, 50 of a norm, and an
// all-reduce that starts under those two and ends 20 before the step does.
std::string trace_of(int steps, double gemm = 400, const char* attention = "flash_fwd_kernel",
                     int rank = 0) {
  std::string events;
  for (int step = steps; step-- > 0;) {
    const double at = 1000.0 * step;
    const double after = at + 150 + gemm;
    events += event("kernel", "ncclDevKernel_AllReduce_Sum_bf16", after, at + 980 - after) +
              event("kernel", "sm90_xmma_gemm_bf16bf16", at + 150, gemm) +
              event("kernel", attention, after, 100) +
              event("kernel", "triton_red_fused_flash_attention_mean", after + 100, 50) +
              event("user_annotation", fmt::format("ProfilerStep#{}", step), at, 1000) +
              event("gpu_user_annotation", fmt::format("ProfilerStep#{}", step), at + 150, 830) +
              event("user_annotation", "enumerate(DataLoader)#_Iter.__next__", at, 100) +
              event("user_annotation", "enumerate(DataLoader)#_Iter.__next__", at, 990, 2) +
              event("cpu_op", "aten::mm", at, 900);
  }
  return fmt::format(
      R"({{"distributedInfo": {{"rank": {}, "world_size": 2}}, "traceEvents": [{}{{}}]}})", rank,
      events);
}

RankProfile profile_of(const std::string& text, std::size_t most_spans = 1 << 10) {
  Warnings warnings;
  return read_profiler_trace(Scratch().write("trace.json", text), warnings, most_spans);
}

void expect_the_parts(const RankProfile& profile) {
  EXPECT_NEAR(profile.step.whole / kMicrosecond, 1000, 1e-6);
  for (const auto& [part, time] : {std::pair(Part::gemm, 400),
                                   {Part::attention, 100},
                                   {Part::other_kernels, 50},
                                   {Part::communication, 280},
                                   {Part::data_loader, 100},
                                   {Part::idle, 70}})
    EXPECT_NEAR(profile.step.parts.at(part) / kMicrosecond, time, 1e-6) << name_of(part);
}

TEST(ProfilerTrace, EachInstantOfAStepCountsOnce) {
  const RankProfile profile = profile_of(trace_of(4));
  EXPECT_EQ(profile.steps, 3);
  EXPECT_EQ(profile.world_size, 2);
  expect_the_parts(profile);
}

TEST(ProfilerTrace, OfTooManyKernelsTheFirstWholeStepsCount) {
  const RankProfile profile = profile_of(trace_of(100), 128);
  EXPECT_THAT(profile.steps, AllOf(testing::Ge(7), testing::Le(18)));  // Of 7 spans each.
  expect_the_parts(profile);
}

TEST(ProfilerTrace, ShowsUnfusedAttentionAndASlowRank) {
  const auto found = [](const std::vector<RankProfile>& ranks, Cause cause) {
    const std::vector<Finding> all = findings_of(ranks, {});
    const auto finding = std::ranges::find(all, cause, &Finding::cause);
    return finding == all.end() ? "" : finding->text;
  };
  const RankProfile usual = profile_of(trace_of(2));
  EXPECT_EQ(found({usual, usual}, Cause::slow_rank), "");
  EXPECT_THAT(found({usual, profile_of(trace_of(2, 600, "fmha", 1))}, Cause::slow_rank),
              HasSubstr("Rank 1 computes longer than the fastest rank, by 20%"));
  EXPECT_THAT(
      found({profile_of(trace_of(2, 400, "softmax_warp_forward"))}, Cause::unfused_attention),
      HasSubstr("10% of a step"));
  EXPECT_EQ(found({profile_of(trace_of(2, 400, "LogSoftMaxForward"))}, Cause::unfused_attention),
            "");
}

TEST(ProfilerTrace, RefusesWhatItCannotUse) {
  const auto error = [](const std::string& text) {
    return refusal([&] { return profile_of(text); });
  };
  EXPECT_THAT(error(trace_of(2).substr(0, 900)), HasSubstr("byte 900: is cut short"));
  EXPECT_THAT(error(R"({"traceEvents": )" + std::string(100'000, '[')), HasSubstr("damaged"));
  EXPECT_THAT(error(R"({"traceEvents": [{"cat": "cpu_op", "ts": 1, "dur": 2}]})"),
              HasSubstr("holds no GPU kernels"));
}

}  // namespace
}  // namespace flopcast::explain
