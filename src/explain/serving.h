// What the cost model expects of a serving benchmark, healthy and with each fault.
#pragma once

#include "explain/mechanisms.h"
#include "serving/fit/runs.h"

namespace flopcast::explain {

/// A mean request, as TTFT and decoding. Where the run lacks either, it is the time for each output
/// token: its TPOT, or else the inverse of its throughput.
Measurement measure_request(const serving::ServingRun& run);

Expectation expect_serving(const serving::ServingRun& run);

}  // namespace flopcast::explain
