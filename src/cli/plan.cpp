#include "api/commands.h"
#include "cli/command.h"

namespace flopcast::cli {
namespace {

const Registered kPlan({
    .name = "plan",
    .position = 10,
    .summary = "Find the best training layouts; a layout's flag pins that choice",
    .example = "flopcast plan llama-3-70b --gpu h100-sxm-80gb --gpus 512 --tokens 15T --price 2.5",
    .argument = {"model", "MODEL", kModelHelp},
    .flags = job_flags({{"top", "N", "How many layouts to show (10)"}}),
    .takes_layout = true,
    .has_page = true,
    .has_trace = true,
    .answer = api::plan,
});

}  // namespace
}  // namespace flopcast::cli
