#pragma once

#include "core/render/outline.h"

namespace flopcast::render {

Outline explain_view(const Answer& answer);

}  // namespace flopcast::render
