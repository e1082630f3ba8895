#include "serving/cost/instance.h"

#include <bit>
#include <limits>
#include <utility>

namespace flopcast::serving {
namespace {

// Users with equal lengths keep their places in the cycle for ever, so many cycles are drawn.
constexpr Count kLeastRequests = 1000;
// Unless the load is a recording, which gets one for each request.
constexpr std::size_t kRememberedSteps = 4096;

// The times of recent steps without prompts. Most steps are such, and their time depends only on
// the batch and on its mean length in whole tokens.
class DecodeTimes {
 public:
  explicit DecodeTimes(std::size_t slots) : slots_(std::bit_ceil(slots)) {}

  template <class Price>
  Seconds of(const EngineStep& step, Price price) {
    constexpr std::uint64_t kScatter = 0x9e3779b1;
    const auto batch = static_cast<std::uint64_t>(step.decoding);
    const std::uint64_t context = std::llround(step.context);
    const std::uint64_t key = batch << 32 | context;
    auto& [held, time] = slots_[(batch * kScatter + context) & (slots_.size() - 1)];
    if (std::exchange(held, key) != key) time = price(step);
    return time;
  }

 private:
  std::vector<std::pair<std::uint64_t, Seconds>> slots_;
};

Policy policy_of(const Replica& replica, const Footprint& memory) {
  const ServingLayout& layout = replica.layout;
  const Count ranks = layout.attention_ranks();
  Policy policy{.max_batch = ceil_div(layout.max_batch * ranks, layout.pp),
                .max_tokens = layout.max_batch_tokens * ranks,
                .max_chunk = layout.max_batch_tokens,
                .chunks = layout.chunked_prefill,
                .mixes_prefill = replica.engine.mixes_prefill,
                .reserves_output = replica.engine.reserves_output,
                .plans_ahead = replica.engine.plans_ahead,
                .tokens_per_step = replica.speculation.tokens_per_step(),
                .cache = memory.parts[ReplicaMemoryPart::cache] * ranks / layout.pp,
                .sequence = memory.sequence};
  if (replica.engine.fixed_batches) {
    policy.max_batch = policy.max_tokens = std::numeric_limits<int>::max();
    policy.cache = Bytes(std::numeric_limits<double>::max());
  }
  return policy;
}

}  // namespace

SchedulerInstance::SchedulerInstance(const Replica& replica, const Traffic& traffic,
                                     const ServingTuning& tuning)
    : traffic_(traffic), pricer_(replica), step_time_(replica, tuning) {
  const Footprint memory = footprint(replica);
  policy_ = policy_of(replica, memory);
  fits_ = memory.sequences(traffic.summary.longest) >= 1;
  const double held = std::floor(memory.sequences(std::llround(traffic.summary.held)));
  most_running_ = static_cast<Count>(std::clamp<double>(
      held * replica.layout.attention_ranks() / replica.layout.pp, 1, policy_.max_batch));
}

double SchedulerInstance::steps_per_request() const {
  return (traffic_.summary.output - 1) / policy_.tokens_per_step;
}

Seconds SchedulerInstance::decode_time(double batch) {
  return steps_per_request() > 0 ? time({batch, traffic_.summary.context}) : Seconds();
}

// What so many prompts that come together add to the steps of a batch.
Seconds SchedulerInstance::prompt_time(double prompts, double batch) {
  const LengthSummary& lengths = traffic_.summary;
  if (lengths.prompt_tokens == 0) return {};
  const double room = std::min<double>(policy_.max_tokens, std::ceil(prompts) * policy_.max_chunk);
  const double steps = std::clamp(prompts * lengths.prompt_tokens / room, 1.0,
                                  policy_.chunks ? lengths.prompt_tokens * prompts : prompts);
  const bool rides_along = policy_.mixes_prefill && batch > 0 && steps_per_request() > 0;
  const EngineStep step{rides_along ? batch : 0,
                        lengths.context,
                        std::max(prompts / steps, 1.0),
                        prompts * lengths.prompt_tokens / steps,
                        prompts * lengths.prompt_pairs / steps,
                        prompts / steps};
  return steps * (time(step) - (rides_along ? decode_time(batch) : Seconds()));
}

Steady SchedulerInstance::steady(double batch) {
  const Seconds ttft = step_time_.front_end(traffic_.summary.input) + prompt_time(1, 0);
  if (steps_per_request() == 0) return {batch, batch / prompt_time(batch, 0).value, {}, ttft};
  // Each of the other sequences is replaced once in its life, and those that fall in one step
  // share it.
  const double arrivals = (batch - 1) / steps_per_request();
  const double with_prompts = -std::expm1(-arrivals);
  Seconds step = decode_time(batch);
  if (arrivals > 0)
    step += with_prompts * prompt_time(std::max(arrivals / with_prompts, 1.0), batch);
  const Seconds cycle = steps_per_request() * step + prompt_time(1, batch - 1);
  return {batch, batch / cycle.value, step / policy_.tokens_per_step, ttft};
}

Steady SchedulerInstance::largest_steady(const std::function<bool(const Steady&)>& holds) {
  Steady low = steady(1);
  Steady high = steady(most_running_);
  if (holds(high)) return high;
  while (high.batch > 1.01 * low.batch) {
    const Steady middle = steady(std::sqrt(low.batch * high.batch));
    (holds(middle) ? low : high) = middle;
  }
  return low;
}

Count SchedulerInstance::running_under(const Load& load) {
  if (steps_per_request() == 0) return 0;
  const auto* users = std::get_if<Users>(&load);
  const auto* poisson = std::get_if<Poisson>(&load);
  if (users == nullptr && poisson == nullptr) return 0;
  return std::llround(largest_steady([&](const Steady& at) {
                        return users != nullptr
                                   ? at.batch + at.requests_per_second * users->pause.value <=
                                         users->count
                                   : at.requests_per_second <= poisson->per_second;
                      }).batch);
}

History SchedulerInstance::run(const Load& load, bool keeps_stretches, const GivesUp& gives_up) {
  const bool has_front_end = !std::holds_alternative<Batch>(load) && !traffic_.is_prefilled;
  const Server server{has_front_end ? step_time_.front_end(traffic_.summary.input) : Seconds(),
                      running_under(load)};
  const auto* replay = std::get_if<Replay>(&load);
  DecodeTimes remembered(replay != nullptr ? replay->arrivals.size() : kRememberedSteps);
  const auto price = [&](const EngineStep& step) { return time(step); };
  const StepTime time_of = [&](const EngineStep& step) {
    return step.prompts > 0 ? price(step) : remembered.of(step, price);
  };
  RandomGenerator random(traffic_.seed);
  const auto* users = std::get_if<Users>(&load);
  const bool varies = users != nullptr && (users->count > 1 || traffic_.lengths.size() > 1);
  History whole;
  do {
    Client client(traffic_, load, server, random, gives_up);
    History part = simulate(policy_, client, time_of, keeps_stretches);
    whole.stretches.swap(part.stretches);
    whole.add(std::move(part));
  } while (varies && std::ssize(whole.requests) < kLeastRequests);
  return whole;
}

}  // namespace flopcast::serving
