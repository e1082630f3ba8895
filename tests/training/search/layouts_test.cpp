#include "core/io/json.h"
#include "jobs.h"
#include "support.h"
#include "training/frameworks/adapter.h"
#include "training/job/rules.h"
#include "training/search/ranking.h"

namespace flopcast {
namespace {

template <class T>
void vary(std::vector<Layout>& layouts, T Layout::*member,
          std::initializer_list<std::type_identity_t<T>> values) {
  std::vector<Layout> varied;
  for (Layout layout : layouts) {
    for (const T value : values) varied.emplace_back(layout).*member = value;
  }
  layouts = std::move(varied);
}

// Every combination of values on up to four GPUs, each priced from nothing.
std::optional<Seconds> fastest_by_brute_force(const Job& job) {
  std::vector<Layout> layouts{job.layout};
  const auto keep_possible = [&] {
    for (Layout& layout : layouts) {
      layout.dp = std::max<Count>(layout.gpus / layout.tp / layout.pp / layout.cp, 1);
      layout.grad_overlap = job.framework.overlaps_gradients(layout.zero_stage);
      layout.shard_group = layout.zero_stage > 0 ? layout.replicas() : 1;
    }
    std::erase_if(layouts,
                  [&](const Layout& layout) { return layout_problem(job, layout).has_value(); });
  };
  for (const auto degree : {&Layout::tp, &Layout::pp, &Layout::cp, &Layout::ep, &Layout::expert_tp,
                            &Layout::micro_batch, &Layout::virtual_stages}) {
    vary(layouts, degree, {1, 2, 3, 4});
    keep_possible();
  }
  vary(layouts, &Layout::zero_stage, {0, 1, 2, 3});
  vary(layouts, &Layout::cp_comm,
       {ContextExchange::ring, ContextExchange::all_to_all, ContextExchange::all_gather});
  keep_possible();
  if (job.model.has_experts()) vary(layouts, &Layout::a2a_overlap, {false, true});
  if (!job.layout.fused_loss) vary(layouts, &Layout::fused_loss, {false, true});
  vary(layouts, &Layout::sequence_parallel, {false, true});
  vary(layouts, &Layout::embedding_as_layer, {false, true});
  vary(layouts, &Layout::schedule, {Schedule::one_f_one_b, Schedule::zero_bubble});
  vary(layouts, &Layout::recompute, {Recompute::none, Recompute::selective, Recompute::full});
  vary(layouts, &Layout::selective_kind,
       {SelectiveKind::attention, SelectiveKind::activations, SelectiveKind::mlp,
        SelectiveKind::per_op, SelectiveKind::layer});
  std::optional<Seconds> best;
  for (const Layout& layout : layouts) {
    if (layout.recompute != Recompute::selective &&
        layout.selective_kind != SelectiveKind::attention)
      continue;
    if (!launch_obstacle(job, job.effective(layout)).empty()) continue;
    const Estimate estimate = job.estimate(layout);
    if (estimate.fits && (!best || estimate.step < *best)) best = estimate.step;
  }
  return best;
}

Job small_job(const char* model, const char* framework, double memory_gib) {
  Job job = job_of(model, {{"gpus", 4},
                           {"gpus_per_node", 2},
                           {"seq_len", 4096},
                           {"global_batch", 4},
                           {"framework", framework}});
  job.model.layers = job.model.layers.resampled(6);
  job.workload = build_workload(job.model);
  job.machine.gpu.memory = memory_gib * kGiB;
  return job;
}

TEST(Search, FindsWhatBruteForceFinds) {
  for (const char* framework : {"megatron", "torchtitan", "deepspeed"}) {
    for (const auto& [model, memory_gib] :
         {std::pair("llama-2-7b", 80.0), {"llama-2-7b", 13.5}, {"qwen3-30b-a3b", 30.0}}) {
      const Job job = small_job(model, framework, memory_gib);
      const Space space{
          {Key::cuda_graphs, Key::recompute_layers, Key::attention_kernel, Key::deepep}};
      const Ranking ranking = rank_layouts(job, space, 1, 1);
      ASSERT_FALSE(ranking.best.empty()) << model << " with " << framework;
      EXPECT_DOUBLE_EQ(ranking.fastest.value_or(Candidate()).estimate.step.value,
                       fastest_by_brute_force(job).value_or(Seconds()).value)
          << model << " with " << framework << " in " << memory_gib << " GiB";
    }
  }
}

TEST(Search, TakesAFasterAttentionKernelOrDispatcherUnlessItIsPinned) {
  for (const auto& [job, key] :
       {std::pair(small_job("llama-2-7b", "transformers", 80), Key::attention_kernel),
        {small_job("qwen3-30b-a3b", "torchtitan", 30), Key::deepep}}) {
    const Candidate open = rank_layouts(job, {}, 1, 1).fastest.value_or(Candidate());
    const Candidate pinned = rank_layouts(job, {{key}}, 1, 1).fastest.value_or(Candidate());
    EXPECT_TRUE(differences(open.layout, job.layout).has(key));
    EXPECT_FALSE(differences(pinned.layout, job.layout).has(key));
    EXPECT_LT(open.estimate.step, pinned.estimate.step);
  }
}

TEST(Search, OffersOnlyPossibleLayoutsEachOnceAndPricedAsAlone) {
  const Job job = job_of("mixtral-8x7b", {{"gpus", 24}, {"seq_len", 1024}, {"global_batch", 48}});
  std::set<std::string> seen;
  Count offered = 0;
  for (const Layout& slice : slices(job, {})) {
    for_each_candidate(job, {}, slice, [&](const Candidate& candidate) {
      EXPECT_FALSE(layout_problem(job, candidate.layout));
      ++offered;
      if (offered > 3000 && offered % 50 != 0) return true;
      EXPECT_TRUE(seen.insert(to_json(layout_keys(job, candidate.layout))).second);
      EXPECT_DOUBLE_EQ(candidate.estimate.step.value, job.estimate(candidate.layout).step.value);
      return true;
    });
  }
  EXPECT_GT(offered, 3000);
}

TEST(Search, PassesOverNoMeshThatBelongsAmongTheBest) {
  for (const char* model : {"llama-3-70b", "qwen3-30b-a3b"}) {
    const Job job = job_of(model, {{"gpus", 32}, {"seq_len", 4096}, {"global_batch", 128}});
    const Ranking bounded = rank_layouts(job, {}, 5, 1);
    const Ranking whole = rank_layouts(job, {}, 1000, 1);
    EXPECT_LT(bounded.priced, whole.priced);
    for (std::size_t i = 0; i < 5; ++i)
      EXPECT_EQ(bounded.strategies.at(i).layout, whole.strategies.at(i).layout) << model << i;
  }
}

TEST(Search, GivesTheSameOnAnyNumberOfThreads) {
  const Job job = job_of("llama-3-8b", {{"gpus", 32}});
  const Ranking one = rank_layouts(job, {}, 10, 1);
  const Ranking two = rank_layouts(job, {}, 10, 2);
  EXPECT_EQ(one.candidates, two.candidates);
  EXPECT_TRUE(std::ranges::equal(one.best, two.best, {}, &Candidate::layout, &Candidate::layout));
  Count clustered = 0;
  for (const Cluster& cluster : two.clusters) clustered += cluster.layouts;
  EXPECT_EQ(clustered, two.priced);
}

}  // namespace
}  // namespace flopcast
