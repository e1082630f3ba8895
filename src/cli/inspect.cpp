#include "api/commands.h"
#include "cli/command.h"

namespace flopcast::cli {
namespace {

const Registered kInspect({
    .name = "inspect",
    .position = 30,
    .summary = "Count a model's parameters, FLOPs and activation bytes, module by module",
    .example = "flopcast inspect mixtral-8x7b --seq-len 4096",
    .argument = {"model", "MODEL", kModelHelp},
    .flags = {{"seq-len", "N", "Tokens in a sequence"},
              {"micro-batch", "N", "Sequences in a pass (1)"},
              {"precision", "TYPE", "Of the activations (bf16)"},
              {"flash-attention", "0|1", "Fused attention (1)"},
              {"framework", "NAME", "Whose kernels decide what is kept (megatron)"}},
    .has_page = true,
    .answer = api::inspect,
});

}  // namespace
}  // namespace flopcast::cli
