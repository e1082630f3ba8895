#include "engine/sparse/cpu/kernels.h"

#include <algorithm>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "engine/sparse/cpu/simd/targets.h"

namespace flopcast::sparse {
namespace {

std::vector<Kernels> detect() {
  std::vector<Kernels> found;
#ifdef __x86_64__
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool has_avx512 = __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (has_avx512 && __builtin_cpu_supports("avx512bf16") && __builtin_cpu_supports("avx512vnni")) {
    found.push_back(avx512_bf16::kernels());
  }
  if (has_avx512) found.push_back(avx512::kernels());
  if (has_avx2) found.push_back(avx2::kernels());
#endif
  found.push_back(portable::kernels());
  return found;
}

const Kernels& named_or_fastest(const char* name) {
  std::vector<std::string> known;
  for (const Kernels& kernels : supported_kernels()) {
    if (name == nullptr || *name == 0 || kernels.name == name) return kernels;
    known.emplace_back(kernels.name);
  }
  refuse("FLOPCAST_ISA: this CPU cannot run {}; use {}", in_quotes(name), listed(known));
}

}  // namespace

std::span<const Kernels> supported_kernels() {
  static const std::vector<Kernels> supported = detect();
  return supported;
}

const Kernels& default_kernels() {
  static const Kernels& chosen = named_or_fastest(std::getenv("FLOPCAST_ISA"));
  return chosen;
}

const Tile& choose_tile(const Kernels& kernels, Format format, bool round_to_bf16, Count tokens) {
  const bool rounds = format == Format::bf16 && round_to_bf16 && !kernels.rounding_tiles.empty();
  return *std::ranges::min_element(
      rounds ? kernels.rounding_tiles : kernels.tiles[format], {}, [&](const Tile& tile) {
        return tile.cost * static_cast<double>(round_up(tokens, tile.tokens_per_vector));
      });
}

}  // namespace flopcast::sparse
