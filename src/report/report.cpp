#include "report/report.h"

#include "base/error.h"
#include "io/yaml.h"

namespace flopcast {

std::string to_text(const Answer& answer) { return to_yaml(answer.document); }

std::string to_html(const Answer& answer) { refuse("{} has no page", answer.kind); }

std::string to_trace(const Answer& answer) { refuse("{} has no trace", answer.kind); }

}  // namespace flopcast
