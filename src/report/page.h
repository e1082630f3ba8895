#pragma once

#include <string>

#include "report/outline.h"

namespace flopcast::report {

/// One HTML file that needs no script and no network. Its markup and style are under data/report/.
std::string html_page(const Outline& outline);

}  // namespace flopcast::report
