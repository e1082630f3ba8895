#pragma once

#include "core/model/trace.h"
#include "training/cost/block_work.h"

namespace flopcast {

/// The recording of a trace that a layout needs.
Numerics numerics_of(const Layout& layout, const Implementation& software);

/// Without recomputation, but with the `recompute` pass that it would take.
BlockWork traced_work(const TracedBlock& block, const Setting& setting);

/// Sorts the memory of a traced block by its place in the model, and applies recomputation.
BlockWork traced_block_work(const Workload& workload, std::size_t block, const Setting& setting);

}  // namespace flopcast
