#include "serving/job/traffic.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/model/limits.h"
#include "core/model/vision.h"

namespace flopcast::serving {
namespace {

constexpr Count kUsualInput = 1024;
constexpr Count kUsualOutput = 256;
constexpr Range kUsers{1, 1e7};
constexpr Range kBatch{1, 1 << 14};

// Ours first; then common ones, and those of OpenAI's API, Azure's and BurstGPT's traces, and
// Vidur.
constexpr auto kInputs =
    spelt("input_len", "input_length", "prompt_len", "input_tokens", "prompt_tokens",
          "contexttokens", "request_tokens", "num_prefill_tokens");
constexpr auto kOutputs = spelt("output_len", "output_length", "output_tokens", "completion_tokens",
                                "generatedtokens", "response_tokens", "num_decode_tokens");

void check_lengths(const Fields& keys, std::string_view input, std::string_view output,
                   Lengths lengths, const Transformer& model) {
  if (!model.causal && lengths.output > 1)
    keys.fail(output, fmt::format("is over 1, but {} is an encoder and generates nothing; use 1",
                                  model.name));
  const Count total = lengths.input + (model.causal ? lengths.output : 0);
  if (total <= model.context_length) return;
  keys.fail(keys.has(input) ? input : output,
            fmt::format("makes a request of {} tokens with input and output, past the {} that {} "
                        "is made for; shorten it{}",
                        total, model.context_length, model.name,
                        model.family.empty() ? ", or give the shape a longer seq_len" : ""));
}

Lengths read_fixed_lengths(const Fields& request, const Transformer& model) {
  const Count room = model.context_length;
  const Count usual_output = model.causal ? std::clamp<Count>(room / 4, 1, kUsualOutput) : 1;
  Lengths lengths;
  const Count usual_input = std::clamp<Count>(room / 2, 1, kUsualInput);
  const bool lacks_room = !images_obstacle(model, usual_input - 1).empty();
  lengths.input =
      request.integer("input_len", kLength, usual_input + (lacks_room ? image_tokens(model) : 0));
  if (const std::string obstacle = images_obstacle(model, lengths.input); !obstacle.empty())
    request.fail("images", obstacle);
  lengths.output = request.integer("output_len", kLength,
                                   std::clamp<Count>(room - lengths.input, 1, usual_output));
  check_lengths(request, "input_len", "output_len", lengths, model);
  return lengths;
}

// In the order of their arrival, if the table has that.
std::optional<Replay> read_requests(const Fields& request, bool replays, const Transformer& model,
                                    std::vector<Lengths>& lengths, Warnings& warnings) {
  std::vector<std::string> known(kInputs.begin(), kInputs.end());
  known.insert(known.end(), kOutputs.begin(), kOutputs.end());
  const std::string path = request.text("requests");
  const Table table = read_csv(path, known, read_decimal_mark(request));
  const std::string input = table.column_among(kInputs);
  const std::string output = table.column_among(kOutputs);
  if (input.empty() || output.empty())
    refuse("{}: needs the columns input_len and output_len, and a row for each request", path);
  const std::string arrival = replays ? arrival_column(table) : "";
  if (arrival.empty() && request.has("time_unit"))
    request.fail("time_unit",
                 "is that of the times which are replayed, and there are none; leave it out");
  std::vector<std::string> unread = table.columns;
  std::erase_if(unread,
                [&](const std::string& column) { return column == input || column == output; });
  if (replays && arrival.empty() && !unread.empty()) {
    warnings.add(
        Concern::ignored,
        "{}: no times are replayed, and {} not read; if the times are there, name their column "
        "arrival_s, or arrival_ms if they are milliseconds",
        path, unread.size() == 1 ? unread.front() + " is" : listed(unread, "and") + " are");
  }
  const std::vector<Seconds> times = arrival.empty() ? std::vector<Seconds>(table.rows.size())
                                                     : read_arrivals(table, arrival, request);
  note_columns(table, {arrival, input, output});

  std::vector<std::pair<Seconds, Lengths>> rows;
  rows.reserve(table.rows.size());
  for (std::size_t i = 0; i < table.rows.size(); ++i) {
    const Fields& row = table.rows[i];
    row.allow({output, arrival});  // So that an empty cell is not taken for a misspelt column.
    const Lengths each{row.integer(input, kLengthOrNone), row.integer(output, kLengthOrNone)};
    if (each.input == 0 || each.output == 0) continue;
    check_lengths(row, input, output, each, model);
    rows.emplace_back(times[i], each);
  }
  if (rows.empty()) refuse("{}: every request has a length of 0; give their tokens", path);
  if (const std::size_t failed = table.rows.size() - rows.size(); failed > 0)
    warnings.add(Concern::left_out, "{}: requests with a length of 0 are left out: {}", path,
                 failed);
  std::ranges::stable_sort(rows, {}, &std::pair<Seconds, Lengths>::first);
  Replay replay;
  for (const auto& [time, each] : rows) {
    replay.arrivals.push_back(time - rows.front().first);
    lengths.push_back(each);
  }
  return arrival.empty() ? std::nullopt : std::optional(std::move(replay));
}

Load read_load(const Fields& request) {
  std::string_view given;
  for (const std::string_view key : {"concurrency", "rate", "batch"}) {
    if (!request.has(key)) continue;
    if (!given.empty()) request.fail(key, fmt::format("does not go with --{}; keep one", given));
    given = key;
  }
  if (request.has("rate")) return Poisson{request.number("rate")};
  if (request.has("batch")) return Batch{request.integer("batch", kBatch)};
  return Users{seeks_most_users(request) ? 1 : request.integer("concurrency", kUsers, 1)};
}

bool names_load(const Fields& request) {
  return request.has("concurrency") || request.has("rate") || request.has("batch");
}

}  // namespace

bool seeks_most_users(const Fields& request) {
  if (names_load(request)) return lowercase(request.text("concurrency", "")) == "max";
  return request.has("max_ttft") || request.has("max_inter_token");
}

Traffic read_traffic(const Fields& request, const Transformer& model, Warnings& warnings) {
  Traffic traffic{.prefix_hit_rate = request.number("prefix_hit_rate"),
                  .load = read_load(request),
                  .seed = static_cast<std::uint64_t>(request.integer("seed"))};
  if (!request.has("requests")) {
    for (const char* key : {"time_unit", "decimal"}) {
      if (request.has(key)) request.fail(key, "goes with --requests; give both, or neither");
    }
    traffic.lengths = {read_fixed_lengths(request, model)};
    return summarised(std::move(traffic));
  }
  for (const char* key : {"input_len", "output_len"}) {
    if (request.has(key)) request.fail(key, "does not go with --requests, which has the lengths");
  }
  auto replay = read_requests(request, !names_load(request), model, traffic.lengths, warnings);
  if (replay) traffic.load = std::move(*replay);
  return summarised(std::move(traffic));
}

}  // namespace flopcast::serving
