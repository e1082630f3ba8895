#include "explain/profiler_trace.h"

#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

#include "core/base/error.h"
#include "core/io/input_stream.h"
#include "core/io/scan.h"
#include "records/statistics.h"

namespace flopcast::explain {
namespace {

// Where several run at once, the first counts.
enum class Activity : std::uint8_t { gemm, attention, softmax, other, communication, loader, step };
constexpr auto names(Activity) {
  return spelt("gemm", "attention", "softmax", "other", "communication", "loader", "step");
}

// In microseconds.
struct Span {
  double start = 0;
  float length = 0;
  std::uint16_t owner = 0;  // Stands for a kernel's GPU, or an annotation's thread.
  Activity activity = Activity::other;

  double end() const { return start + length; }
  bool is_on_gpu() const { return activity < Activity::loader; }
};

Activity activity_of_kernel(std::string_view given) {
  const std::string name = lowercase(given);
  const auto has = [&](const auto... words) { return (contains(name, words) || ...); };
  if (has("nccl", "rccl", "deep_ep", "hybrid_ep", "nvshmem", "userbuffers", "cross_device_reduce",
          "all_reduce", "allreduce"))
    return Activity::communication;
  // The logarithm of a softmax is the loss.
  if (has("softmax") && !has("logsoftmax", "log_softmax", "flash", "fmha", "gemm"))
    return Activity::softmax;
  // Inductor names a small kernel after all the operators around it.
  if (has("triton_poi", "triton_red", "triton_per")) return Activity::other;
  if (has("flash", "fmha", "sdpa", "attention", "attn")) return Activity::attention;
  if (has("gemm", "gemv", "nvjet", "cijk_", "cutlass", "xmma", "matmul", "triton_tem", "convol",
          "scudnn", "fprop", "dgrad", "wgrad"))
    return Activity::gemm;
  return Activity::other;
}

// RapidJSON's stream, over a file that is never held whole.
class TraceStream {
 public:
  using Ch = char;

  explicit TraceStream(const std::string& path) : path_(path), file_(path) { refill(); }

  char Peek() const { return chunk_[at_]; }
  char Take() {
    const char taken = chunk_[at_];
    if (++at_ >= chunk_.size()) refill();
    return taken;
  }
  std::size_t Tell() const { return before_ + at_; }
  // It is never written to.
  char* PutBegin() { return nullptr; }
  void Put(char /*byte*/) {}
  std::size_t PutEnd(char* /*begin*/) { return 0; }

  /// The parser holds a whole text, so there is a limit on the bytes between two calls.
  void note_progress() { progress_ = before_; }

 private:
  void refill() {
    constexpr std::size_t kLongestValue = 16 << 20;
    before_ += chunk_.size();
    if (before_ - progress_ > kLongestValue)
      refuse("{}: holds a value of over 16 MiB; check that it is a profiler trace", path_);
    chunk_.clear();
    at_ = 0;
    file_.read_more(chunk_);
  }

  const std::string& path_;
  InputStream file_;
  std::string chunk_;
  std::size_t at_ = 0;
  std::size_t before_ = 0;
  std::size_t progress_ = 0;
};

class SpanCollector : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, SpanCollector> {
 public:
  SpanCollector(TraceStream& stream, std::size_t most_spans, RankProfile& profile)
      : stream_(stream), most_spans_(most_spans), profile_(profile) {
    spans.reserve(most_spans);
  }

  bool Default() {
    stream_.note_progress();
    return true;
  }
  bool Key(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    if (depth_ <= kItem) (depth_ == 1 ? section_ : key_).assign(text, size);
    return Default();
  }
  // Numbers come here too, as text.
  bool String(const char* text, rapidjson::SizeType size, bool /*copy*/) {
    const std::string_view value(text, size);
    if (is_in_event()) {
      read_field(value);
    } else if (depth_ == kItem && section_ == "deviceProperties" && key_ == "name") {
      profile_.device = value;
    } else if (depth_ == 2 && section_ == "distributedInfo") {
      const double count = as_number(value).value_or(-1);
      if (count >= 0 && count < 1e9 && is_among<std::string_view>(key_, "rank", "world_size"))
        (key_ == "rank" ? profile_.rank : profile_.world_size) = std::llround(count);
    }
    return Default();
  }
  bool StartArray() { return ++depth_ <= kDeepestNesting && Default(); }
  bool StartObject() { return StartArray(); }
  bool EndArray(rapidjson::SizeType /*size*/) {
    --depth_;
    return true;
  }
  bool EndObject(rapidjson::SizeType size) {
    if (is_in_event()) finish_event();
    return EndArray(size);
  }

  std::vector<Span> spans;
  /// What starts from here on has been dropped.
  double horizon = std::numeric_limits<double>::infinity();

 private:
  static constexpr std::size_t kItem = 3;  // The depth inside a map in a list of the outermost map.

  bool is_in_event() const { return depth_ == kItem && section_ == "traceEvents"; }

  void read_field(std::string_view value) {
    const std::string_view key = key_;
    const auto owner = [&] {
      return static_cast<std::uint16_t>(std::hash<std::string_view>()(value));
    };
    if (key == "name") name_ = value;
    if (key == "cat") category_ = lowercase(value);
    if (key == "ts") start_ = as_number(value).value_or(-1);
    if (key == "dur") length_ = as_number(value).value_or(0);
    if (key == "pid") process_ = owner();
    if (key == "tid") thread_ = owner();
  }

  void finish_event() {
    // Annotations are also copied onto the GPU's streams.
    const bool is_of_host = category_ != "gpu_user_annotation";
    if (category_ == "kernel") {
      keep(activity_of_kernel(name_), process_);
    } else if (category_.ends_with("memcpy") || category_.ends_with("memset")) {
      keep(Activity::other, process_);
    } else if (is_of_host && name_.starts_with("ProfilerStep#")) {
      keep(Activity::step, thread_);
    } else if (is_of_host && name_.starts_with("enumerate(DataLoader)")) {
      keep(Activity::loader, thread_);
    }
    name_.clear();
    category_.clear();
    length_ = 0;
  }

  void keep(Activity activity, std::uint16_t owner) {
    constexpr double kLongest = 1e12;
    if (length_ <= 0 || length_ > kLongest || start_ < 0 || start_ >= horizon) return;
    spans.push_back({start_, static_cast<float>(length_), owner, activity});
    if (spans.size() < most_spans_) return;
    // Events come in no order, so the later half makes room.
    const auto middle = spans.begin() + std::ssize(spans) / 2;
    std::ranges::nth_element(spans, middle, {}, &Span::start);
    horizon = middle->start;
    spans.erase(middle, spans.end());
  }

  TraceStream& stream_;
  std::size_t most_spans_;
  RankProfile& profile_;
  std::size_t depth_ = 0;
  std::string section_, key_, name_, category_;
  double start_ = 0, length_ = 0;
  std::uint16_t process_ = 0, thread_ = 0;
};

void keep_busiest_gpu(const std::string& path, std::vector<Span>& spans, Warnings& warnings) {
  std::map<std::uint16_t, double> busy;
  for (const Span& span : spans) {
    if (span.is_on_gpu()) busy[span.owner] += span.length;
  }
  if (busy.empty())
    refuse("{}: holds no GPU kernels; profile with ProfilerActivity.CUDA among the activities",
           path);
  if (busy.size() > 1)
    warnings.add(Concern::left_out, "{}: only the busiest of its {} GPUs counts", path,
                 busy.size());
  const auto gpu = std::ranges::max_element(busy, {}, [](const auto& each) { return each.second; });
  std::erase_if(spans,
                [&](const Span& span) { return span.is_on_gpu() && span.owner != gpu->first; });
}

// Takes the marked steps out of the spans, and returns those in which the run was steady.
std::vector<Span> take_steps(std::vector<Span>& spans, double horizon) {
  std::vector<Span> steps;
  std::vector<double> lengths;
  for (const Span& span : spans) {
    if (span.activity != Activity::step || span.end() > horizon) continue;
    if (!steps.empty() && span.owner != steps.front().owner) continue;
    steps.push_back(span);
    lengths.push_back(span.length);
  }
  // A loader on another thread works ahead, and nothing waits for it.
  std::erase_if(spans, [&](const Span& span) {
    return span.activity == Activity::step ||
           (span.activity == Activity::loader && !steps.empty() && span.owner != steps[0].owner);
  });
  if (steps.empty()) return steps;
  // A step is short while the host still gains on the GPU, or if the profiler stops in it.
  const double least = 0.8 * quantile(lengths, 0.5);
  // The first lacks the kernels that were launched before the profiler started.
  if (steps.size() > 2) steps.erase(steps.begin());
  const double longest = std::ranges::max(steps, {}, &Span::length).length;
  std::erase_if(steps, [&](const Span& step) { return step.length < std::min(least, longest); });
  return steps;
}

// What was done within the steps, where `step` stands for nothing. Both are in order of start.
PerName<Activity, double> sweep(const std::vector<Span>& spans, const std::vector<Span>& steps) {
  PerName<Activity, double> total;
  PerName<Activity, double> until;
  auto next = spans.begin();
  double now = 0;
  for (const Span& step : steps) {
    now = std::max(now, step.start);
    until[Activity::step] = step.end();
    while (now < step.end()) {
      for (; next != spans.end() && next->start <= now; ++next)
        until[next->activity] = std::max(until[next->activity], next->end());
      const auto* active = std::ranges::find_if(until.values, [&](double at) { return at > now; });
      const double then =
          std::min({*active, step.end(), next != spans.end() ? next->start : step.end()});
      total.values[active - until.values.begin()] += then - now;
      now = then;
    }
  }
  return total;
}

// From the first kernel to the last.
Span whole_trace(const std::vector<Span>& spans, double horizon) {
  const double start = std::ranges::find_if(spans, &Span::is_on_gpu)->start;
  double end = start;
  for (const Span& span : spans) {
    if (span.is_on_gpu()) end = std::max(end, span.end());
  }
  return {start, static_cast<float>(std::min(end, horizon) - start)};
}

double standard_error(const std::vector<Span>& steps) {
  std::vector<double> lengths;
  lengths.reserve(steps.size());
  for (const Span& step : steps) lengths.push_back(step.length);
  const records::Metric metric = records::metric_of("step_us", std::move(lengths));
  return std::sqrt(records::level_of(metric, RecordKind::measurement).variance);
}

}  // namespace

Seconds RankProfile::computing() const {
  return step.parts.at(Part::gemm) + step.parts.at(Part::attention) +
         step.parts.at(Part::other_kernels);
}

bool is_profiler_trace(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string head;
  InputStream(path).read_more(head);
  return has_json_key(head, "traceEvents") || has_json_key(head, "deviceProperties") ||
         has_json_key(head, "distributedInfo");
}

RankProfile read_profiler_trace(const std::string& path, Warnings& warnings,
                                std::size_t most_spans) {
  constexpr unsigned kFlags = rapidjson::kParseNumbersAsStringsFlag |
                              rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag;
  RankProfile profile{path};
  TraceStream stream(path);
  SpanCollector collector(stream, most_spans, profile);
  if (const auto parsed = rapidjson::Reader().Parse<kFlags>(stream, collector); parsed.IsError()) {
    refuse("{}, byte {}: is cut short or damaged ({}); export the trace again", path,
           parsed.Offset(), rapidjson::GetParseError_En(parsed.Code()));
  }
  std::vector<Span>& spans = collector.spans;
  if (std::isfinite(collector.horizon))
    warnings.add(Concern::left_out, "{}: has so many kernels that only its start counts", path);
  keep_busiest_gpu(path, spans, warnings);
  std::ranges::sort(spans, {}, &Span::start);
  std::vector<Span> steps = take_steps(spans, collector.horizon);
  profile.steps = std::ssize(steps);
  if (steps.empty()) steps = {whole_trace(spans, collector.horizon)};

  const PerName<Activity, double> total = sweep(spans, steps);
  if (total.total() <= total[Activity::step] + total[Activity::loader])
    refuse("{}: no kernel runs within its steps; profile more steps", path);
  const Seconds unit = kMicrosecond / static_cast<double>(steps.size());
  profile.softmax = total[Activity::softmax] * unit;
  profile.step = {total.total() * unit, standard_error(steps),
                  TimedParts{{Part::gemm, total[Activity::gemm] * unit},
                             {Part::attention, total[Activity::attention] * unit},
                             {Part::other_kernels, total[Activity::other] * unit + profile.softmax},
                             {Part::communication, total[Activity::communication] * unit},
                             {Part::idle, total[Activity::step] * unit},
                             {Part::data_loader, total[Activity::loader] * unit}}};
  return profile;
}

}  // namespace flopcast::explain
