// Runs that the cost model makes up, each with one hidden cause. The ranking is given the healthy
// job and the noisy times, and nothing else. docs/explain.md quotes what this prints.

#include <iostream>

#include "explain/diagnosis.h"
#include "explain/training.h"
#include "jobs.h"
#include "support.h"
#include "training/job/rules.h"

namespace flopcast::explain {
namespace {

constexpr int kJobs = 150;
constexpr double kNoise = 0.03;
constexpr double kLeastCost = 1.25;

// One that someone might run: it fits, and reaches a quarter of the peak.
Job sensible_job(Draw& draw) {
  static const std::vector<Transformer> models{
      model_named("llama-3.2-1b"), model_named("llama-3-8b"),   model_named("qwen3-32b"),
      model_named("llama-3-70b"),  model_named("mixtral-8x7b"), model_named("qwen3-30b-a3b")};
  const Transformer& model = models[draw.between(0, 5)];
  while (true) {
    const int gpus = draw.among({8, 16, 64, 256});
    const bool is_megatron = draw.between(0, 2) > 0;
    const Job job = job_of(model, {{"gpu", draw.among({"a100", "h100", "b200"})},
                                   {"gpus", gpus},
                                   {"framework", is_megatron ? "megatron" : "torchtitan"},
                                   {"zero_stage", is_megatron ? 1 : 3},
                                   {"seq_len", draw.among({2048, 4096, 8192})},
                                   {"global_batch", gpus * draw.among({1, 2, 4, 8})},
                                   {"micro_batch", draw.among({1, 2, 4})},
                                   {"tp", draw.among({1, 1, 2, 4, 8})},
                                   {"pp", draw.among({1, 1, 2, 4})},
                                   {"ep", model.has_experts() ? 8 : 1},
                                   {"recompute", draw.among({"none", "none", "full"})}});
    if (layout_problem(job, job.layout)) continue;
    const Estimate estimate = job.estimate(job.layout);
    if (estimate.fits && time_at_peak(job, job.layout) > 0.25 * estimate.step) return job;
  }
}

double log_uniform(Draw& draw, double least, double most) {
  return std::exp(draw.real(std::log(least), std::log(most)));
}

// By the keys that a user has, where there are any, and not by the ranking's own mechanisms.
Job with_cause(Job job, Cause cause, Draw& draw) {
  Machine& machine = job.machine;
  Layout& layout = job.layout;
  RunTuning& run = machine.run;
  if (cause == Cause::network && layout.gpus > 8) {
    const double gbit = machine.fabric.network_per_node() / kGbitPerSecond;
    machine = with_cluster_keys(
        machine, lone_flag("internode_gbit_per_node", gbit / log_uniform(draw, 2, 16)));
  } else if (cause == Cause::network) {
    machine.fabric.tiers[0].bandwidth *= 1 / log_uniform(draw, 2, 16);
  } else if (cause == Cause::power_cap) {
    machine = with_cluster_keys(
        machine, lone_flag("power_limit_w", machine.gpu.watts * draw.real(0.3, 0.7)));
  } else if (cause == Cause::unfused_attention) {
    layout.flash_attention = false;
  } else if (cause == Cause::unfused_pointwise) {
    job.framework.software.fused = {};
    layout.compile = false;
  } else if (cause == Cause::lost_overlap) {
    layout.grad_overlap = layout.tp_overlap = layout.a2a_overlap = false;
  } else if (cause == Cause::uneven_routing && layout.ep > 1) {
    const double most = 1.0 * job.model.moe().experts / job.model.moe().top_k;
    layout.routing_imbalance = log_uniform(draw, 1.5, most);
  } else if (cause == Cause::slow_rank) {
    const double speed = 1 / log_uniform(draw, 1.2, 2.5);
    for (FlopRate& peak : machine.gpu.peak.values) peak *= speed;
    machine.gpu.memory_bandwidth *= draw.real(speed, 1);
  } else if (cause == Cause::host) {
    const double factor = log_uniform(draw, 1.5, 6);
    for (double* time : {&run.host_kernel_us, &run.host_collective_us, &run.host_expert_layer_ms,
                         &run.host_dispatch_ms, &run.host_micro_batch_ms, &run.host_step_ms})
      *time *= factor;
  }
  return job;
}

enum class Source { step_time, timers, traces };
constexpr auto names(Source) { return spelt("step time alone", "timers", "traces of all ranks"); }

Seconds sum_of(const Prediction& step, std::initializer_list<Part> parts) {
  Seconds sum;
  for (const Part part : parts) sum += step.parts[part];
  return sum;
}

// What the source would show of `truth`. The `fastest` rank differs from it only if one is slow.
Measurement observed(const Prediction& truth, const Prediction& fastest, const Layout& layout,
                     Source source, Draw& draw) {
  using enum Part;
  const auto noisy = [&](Seconds time) {
    double normal = -6;
    for (int i = 0; i < 12; ++i) normal += draw.real(0, 1);
    return time * (1 + kNoise * normal);
  };
  Measurement measured{noisy(truth.whole), kNoise};
  const auto time_parts = [&](std::initializer_list<Part> work, std::initializer_list<Part> others,
                              const Prediction& other_rank) {
    for (const auto& parts : {work, others}) {
      for (const Part part : parts) measured.parts[part] = noisy(truth.parts[part]);
    }
    const Seconds least = noisy(sum_of(other_rank, work) - other_rank.parts[rank_spread]);
    measured.parts[rank_spread] = std::max(noisy(sum_of(truth, work)) - least, Seconds());
  };
  if (source == Source::traces)
    time_parts({gemm, attention, other_kernels}, {communication, idle, data_loader}, fastest);
  if (source == Source::timers) {
    const bool all_wait = std::max(layout.tp, layout.ep) == layout.gpus;
    time_parts({forward, backward}, {gradient_sync, optimizer, data_loader},
               all_wait ? truth : fastest);
    measured.parts[rest] = rest_of(measured.whole, measured.parts);
  }
  return measured;
}

struct Tally {
  double runs = 0, first = 0, among_three = 0, among_five = 0, listed = 0, called_slow = 0;

  void add(const Diagnosis& diagnosis, std::optional<Cause> cause) {
    const auto& suspects = diagnosis.suspects;
    const auto found = std::ranges::find(suspects, cause, &Suspect::cause);
    ++runs;
    called_slow += diagnosis.verdict == Verdict::slow;
    if (found == suspects.end()) return;
    ++listed;
    first += found == suspects.begin();
    among_three += found - suspects.begin() < 3;
    among_five += found - suspects.begin() < 5;
  }
  void print(std::string_view name) const {
    if (runs == 0) return;
    std::cout << fmt::format(
        "{:24} {:4} runs, first {:.1f}%, in three {:.1f}%, in five {:.1f}%, slow {:.1f}%\n", name,
        runs, 100 * first / runs, 100 * among_three / runs, 100 * among_five / runs,
        100 * called_slow / runs);
  }
};

TEST(MadeUpRuns, TheHiddenCauseIsFoundAndAHealthyRunIsNotCalledSlow) {
  Draw draw(18);
  Tally healthy_runs;
  PerName<Source, Tally> all;
  PerName<Source, PerName<Cause, Tally>> by_cause;
  for (int i = 0; i < kJobs; ++i) {
    const Job job = sensible_job(draw);
    const Prediction healthy = predict_step(job);
    const Expectation untraced = expect_training(job, {});
    const Expectation traced = expect_training(job, {.is_trace = true});
    healthy_runs.add(
        diagnose(untraced, observed(healthy, healthy, job.layout, Source::step_time, draw)), {});

    for (std::size_t c = 0; c < names(Cause{}).size(); ++c) {
      const auto cause = static_cast<Cause>(c);
      const Job faulty = with_cause(job, cause, draw);
      Prediction truth = predict_step(faulty);
      if (cause == Cause::data_loader) {
        truth.parts[Part::data_loader] = truth.whole * log_uniform(draw, 0.1, 2);
        truth.whole += truth.parts[Part::data_loader];
      }
      if (truth.whole < kLeastCost * healthy.whole || !faulty.estimate(faulty.layout).fits)
        continue;
      for (const Source source : {Source::step_time, Source::timers, Source::traces}) {
        if (source == Source::timers && job.framework.key != "megatron") continue;
        Prediction seen = truth;
        // Over all layers each rank has the mean load, and waits for the fullest.
        if (cause == Cause::uneven_routing && source == Source::traces) {
          seen.parts = healthy.parts;
          seen.parts[Part::communication] += truth.whole - healthy.whole;
        }
        const Diagnosis diagnosis = diagnose(
            source == Source::traces ? traced : untraced,
            observed(seen, cause == Cause::slow_rank ? healthy : seen, job.layout, source, draw));
        all[source].add(diagnosis, cause);
        by_cause[source][cause].add(diagnosis, cause);
      }
    }
  }
  healthy_runs.print("healthy");
  for (const Source source : {Source::step_time, Source::timers, Source::traces}) {
    const Tally& tally = all[source];
    tally.print(name_of(source));
    for (std::size_t c = 0; c < names(Cause{}).size(); ++c)
      by_cause[source].values[c].print(fmt::format("  {}", names(Cause{})[c]));
    EXPECT_GT(tally.runs, 200);
    EXPECT_GE(tally.listed / tally.runs, 0.98) << name_of(source);
    if (source == Source::step_time) {
      // Five or six causes would each explain one number, so three of them often miss.
      EXPECT_GE(tally.among_three / tally.runs, 0.7);
      EXPECT_GE(tally.among_five / tally.runs, 0.9);
      continue;
    }
    EXPECT_GE(tally.among_three / tally.runs, 0.9) << name_of(source);
    EXPECT_GE(tally.first / tally.runs, 0.8) << name_of(source);
  }
  EXPECT_LT(healthy_runs.called_slow / healthy_runs.runs, 0.1);
}

}  // namespace
}  // namespace flopcast::explain
