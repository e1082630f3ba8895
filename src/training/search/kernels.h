// Some keys change only the time of a block, so their best values serve a whole slice of a search.
#pragma once

#include "training/job/job.h"

namespace flopcast {

/// With the fastest attention kernel and dispatcher, as far as those are not pinned. The slice's
/// own stay unless others clearly gain.
Layout with_fastest_kernels(const Job& job, const KeySet& pinned, Layout slice);

}  // namespace flopcast
