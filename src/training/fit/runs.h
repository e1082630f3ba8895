// Tables of training runs, like data/measurements/training-runs.csv.
#pragma once

#include <optional>
#include <string>

#include "core/fit/rows.h"
#include "training/job/job.h"

namespace flopcast {

/// From a row's shape, machine and layout columns alone.
Job read_row_job(const Table& table, const Fields& row, RowReader& reader);

enum class MemoryKind { allocated, reserved, device };
constexpr auto names(MemoryKind) { return spelt("allocated", "reserved", "device"); }

Bytes memory_of_kind(const Memory& memory, MemoryKind kind);

/// A job with what was measured of it.
struct Run {
  std::string id;
  std::string source;
  Job job;
  std::optional<Seconds> step;
  std::optional<Bytes> memory;
  MemoryKind memory_kind = MemoryKind::allocated;
  bool out_of_memory = false;
  bool is_fully_described = true;  ///< Its keys say all that bears on its cost.

  bool has_experts() const { return job.model.has_experts(); }
};

/// The rows that are not flagged, and hold a measurement.
std::vector<Run> read_runs(const Table& table, RowReader& reader);

}  // namespace flopcast
