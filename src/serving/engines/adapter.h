// Each engine has a file that writes the command for one replica. `make check-serve` passes
// the commands through the engines' own parsers.
#pragma once

#include <span>
#include <string>

#include "core/render/command_line.h"
#include "serving/cost/service.h"
#include "serving/engines/releases.h"
#include "serving/job/job.h"

namespace flopcast::serving {

enum class PoolRole { both, prefill, decode };
constexpr auto names(PoolRole) { return spelt("both", "prefill", "decode"); }

/// A flag that takes a setting of the layout as it is. One for a degree is left out at 1.
struct EngineFlag {
  std::string_view flag;
  std::variant<Count ServingLayout::*, double ServingLayout::*> setting;
  bool is_degree = false;
};

/// A server's command, while an adapter writes it.
struct ServerCommand {
  const ServingJob& job;
  const Release& release;
  const Pool& pool;
  const ServingLayout& layout;
  PoolRole role;
  Count nodes;
  std::string model;  ///< As the shell takes it.
  CommandLine line;
  std::vector<LaunchFile> files;
  std::vector<std::string> notes;

  void add_flags(std::span<const EngineFlag> flags);
  void add_nodes(std::string_view address);
  void add_precision(std::string_view fp8_cache);
  /// The longest request that the KV cache holds, up to the model's context.
  Count longest_held() const;
  /// The model's context, or else the longest that the server can take. Says which.
  Count longest();
  /// Engines do not count what YaRN adds to a context, and refuse it unless `variable` is set.
  void allow_length(Count tokens, std::string_view variable);
  /// Whether the checkpoint has a vision tower that the price leaves out.
  bool has_idle_tower() const { return job.contents.has_tower && images() == 0; }
  Count images() const { return job.model.shape.images.count; }
};

/// Declared at namespace scope. `name` is an engine file's `launcher`.
struct RegisteredEngine {
  RegisteredEngine(std::string_view name, void (*write)(ServerCommand& server)) noexcept;
};

std::vector<std::string_view> engine_adapters();

Launch serve_command(const ServingJob& job, const Offer& offer, const Pool& pool, PoolRole role);

// The layouts that an engine will start.
/// Why it refuses the replica's layout, in words that name the key; "" if it does not.
std::string launch_obstacle(const Replica& replica, const Release& release);

}  // namespace flopcast::serving
