#include <fmt/core.h>

#include "api/advice.h"
#include "api/commands.h"
#include "api/training.h"
#include "base/error.h"
#include "job/rules.h"

namespace flopcast::api {
namespace {

// Predictions cannot tell layouts apart that are closer than this.
constexpr double kTie = 0.01;

// Takes "512:2048" apart, and leaves the request with the larger.
Count take_least_batch(Fields& request) {
  const Value& batch = request.raw("global_batch");
  const std::size_t colon = batch.is<std::string>() ? batch.text().find(':') : std::string::npos;
  if (colon == std::string::npos) return 0;
  const std::string range = batch.text();
  const auto end = [](const std::string& text) {
    return Fields(Value::Map{{"global_batch", text}});
  };
  const Count least = end(range.substr(0, colon)).integer("global_batch", {1, 1e9});
  Fields larger = end(range.substr(colon + 1));
  if (larger.integer("global_batch", {1, 1e9}) < least) {
    request.fail("global_batch", fmt::format("{} runs backwards; put the smaller first", range));
  }
  larger.fall_back_on(request);
  larger.allow({"layout"});
  request = larger;
  return least;
}

// The pins leave nothing to search: names the one at fault, where one alone is.
[[noreturn]] void refuse_pins(const Job& job, const Fields& request, std::string_view obstacle) {
  if (!obstacle.empty()) {
    refuse("{} {}; change that setting, or --framework", job.framework.software.name, obstacle);
  }
  const std::optional<Problem> problem = layout_problem(job, job.layout);
  if (problem) request.fail(problem->key, problem->message);
  refuse("{} can launch no layout with these settings; pin fewer keys, or change --framework",
         job.framework.software.name);
}

// Without a framework named, the first of these that can launch what is pinned.
Ranking rank_in_some_framework(Job& job, const Fields& request, const Space& space,
                               std::size_t top) {
  Ranking first = rank_layouts(job, space, top, threads_of(request));
  if (first.candidates > 0) return first;
  for (const char* name : {"torchtitan", "deepspeed"}) {
    if (request.has("framework")) break;
    Fields other(Value::Map{{"framework", name}});
    other.fall_back_on(request);
    Job tried = read_job(job.model, job.machine, load_framework(other), other);
    Ranking ranking = rank_layouts(tried, space, top, threads_of(request));
    if (ranking.candidates == 0) continue;
    job = std::move(tried);
    return ranking;
  }
  refuse_pins(job, request, first.obstacle);
}

Value::List describe_plans(const Job& job, const std::vector<Candidate>& best,
                           const Horizon& horizon) {
  Value::List plans;
  std::size_t leader = 0;
  for (std::size_t i = 0; i < best.size(); ++i) {
    if (best[i].per_sequence() > (1 + kTie) * best[leader].per_sequence()) leader = i;
    Value plan = Value::Map{{"rank", leader + 1}};
    plan.merge(describe(job, best[i].layout, best[i].estimate, horizon));
    plan.set("launch", describe_launch(job, best[i].layout));
    plans.push_back(std::move(plan));
  }
  return plans;
}

Value::List describe_clusters(const Ranking& ranking, Count batch) {
  Value::List clusters;
  for (const Cluster& cluster : ranking.clusters) {
    // Each is [step time in s, needed memory in GiB, fits, layouts].
    clusters.emplace_back(Value::List{(batch * cluster.per_sequence).value, cluster.memory / kGiB,
                                      cluster.fits, cluster.layouts});
  }
  return clusters;
}

}  // namespace

Answer plan(const Fields& given) {
  Fields request = with_layout_file(given);
  Space space{.least_batch = take_least_batch(request)};
  for (const std::string& key : searched_keys()) {
    if (request.has(key)) space.pinned.insert(key);
  }
  // Not a choice, but its default follows the ZeRO stage.
  if (request.has("grad_overlap")) space.pinned.insert("grad_overlap");
  Answer answer{"plan"};
  Job job = requested_job(request, answer.warnings);
  Horizon horizon = read_horizon(request);
  const Count top = request.integer("top", {1, 1000}, 10);
  finish_reading(request);
  if (const auto problem = setting_problem(job)) request.fail(problem->key, problem->message);
  if (horizon.steps && space.least_batch > 0)
    request.fail("steps", "is ambiguous with a range of batches; use --tokens");

  const Ranking ranking = rank_in_some_framework(job, request, space, top);
  const Layout& shown = ranking.best.empty() ? job.layout : ranking.best.front().layout;
  answer.document = Value::Map{{"model", job.workload.name},
                               {"gpu", job.machine.name},
                               {"gpus", job.layout.gpus},
                               {"gpu_memory_gib", job.machine.gpu.memory / kGiB},
                               {"candidates", ranking.candidates},
                               {"priced", ranking.priced},
                               {"fitting", ranking.fitting},
                               {"plans", describe_plans(job, ranking.best, horizon)},
                               {"why", why_the_winner_wins(ranking, kTie)},
                               {"advice", ranking.best.empty() ? what_would_fit(job, space, ranking)
                                                               : what_is_safer(job, ranking)},
                               {"assumed", assumed_keys(job, shown, request, searched_keys())}};

  answer.pictures = Value::Map{{"job", layout_keys(job, job.layout)},
                               {"has_experts", !job.workload.all<Experts>().empty()},
                               {"least_batch", space.least_batch},
                               {"tie", kTie}};
  answer.pictures.set("clusters", describe_clusters(ranking, shown.global_batch));
  if (!ranking.best.empty()) answer.pictures.set("timeline", timeline(job, shown));
  return answer;
}

}  // namespace flopcast::api
