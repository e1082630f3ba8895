#pragma once

#include "core/render/command_line.h"
#include "training/job/request.h"

namespace flopcast {

/// The keys of the job that `--from` would not find in its launch.
Value keys_left_unsaid(const Training& training, const Layout& layout, const Launch& launch);

}  // namespace flopcast
