// What the cost model expects of a test of the network, which confirms or clears that suspect.
#pragma once

#include "explain/mechanisms.h"

namespace flopcast::explain {

/// Of a row of a table of collectives.
Expectation expect_collective(const Fields& row, const Machine& machine);

}  // namespace flopcast::explain
