// What `predict --runs` and `validate` take from `moe predict`.
#pragma once

#include "io/value.h"
#include "job/sparse_job.h"

namespace flopcast::api {

/// With the published table's measured columns.
Value describe(const SparseJob& job);

Value score_sparse(const std::vector<SparseRun>& runs,
                   const std::vector<SparseEstimate>& estimates);

}  // namespace flopcast::api
