#include "report/report.h"

#include "base/error.h"
#include "report/terminal.h"

namespace flopcast {

std::string to_text(const Answer& answer) {
  return report::terminal_text(report::outline_of(answer));
}

std::string to_html(const Answer& answer) { refuse("{} has no page", answer.kind); }

std::string to_trace(const Answer& answer) { refuse("{} has no trace", answer.kind); }

}  // namespace flopcast
