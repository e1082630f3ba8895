#include "launch/commands.h"

namespace flopcast {

Launch launch_command(const Job& job, const Layout& /*layout*/) {
  return {.notes = {"No launch command is known for " + job.framework.software.name + "."}};
}

}  // namespace flopcast
