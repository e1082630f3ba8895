#pragma once

#include "records/import/megatron_timers.h"
#include "records/import/reading.h"
#include "records/import/steps.h"

namespace flopcast::records {

/// The steps and the memory of one run of Megatron-LM, or of a fork of it.
class MegatronLog {
 public:
  /// Returns whether the line was one of its own.
  bool read(const Line& line, Reading& reading);

  bool has_begun() const { return steps_.has_begun(); }
  bool has_ended() const { return steps_.has_reached(planned_steps_); }
  Count steps_seen() const { return steps_.seen(); }
  void add_metrics(Record& record) const;

 private:
  void read_step(const Line& line, Reading& reading);

  StepCounter steps_;
  std::optional<double> planned_steps_;
  Readings seconds_;
  std::optional<double> latest_seconds_;
  std::optional<double> batch_;
  std::optional<double> length_;
  bool has_grown_ = false;
  MegatronTimers timers_;
  bool is_timed_ = false;  ///< The last step counts, and so do the timers after it.
  std::optional<double> allocated_mib_;
  std::optional<double> reserved_mib_;
};

void set_megatron_job(const Arguments& arguments, Record& record);

}  // namespace flopcast::records
