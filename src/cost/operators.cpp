#include "cost/operators.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace flopcast {
namespace {

struct Tile {
  double rows, columns;
};

// The shapes that cuBLAS chooses among, from its largest to those for a few rows.
constexpr Tile kTiles[] = {{128, 256}, {256, 128}, {128, 128}, {64, 128}, {64, 64}, {16, 128}};
// Splitting k fills idle compute units, if each part is at least this deep.
constexpr double kShortestSplit = 512;

double main_loop_efficiency(Precision precision, const KernelTuning& tuning) {
  if (precision == Precision::fp8) return tuning.fp8_efficiency;
  if (precision == Precision::fp8_block) return tuning.fp8_block_efficiency;
  if (precision == Precision::fp4) return tuning.fp4_efficiency;
  return tuning.matmul_efficiency;
}

// Small tiles load more for each multiply-add than the largest does.
double load_overhead(Tile tile, const KernelTuning& tuning) {
  const auto loads = [](Tile t) { return 1 / t.rows + 1 / t.columns; };
  return 1 + tuning.tile_load_cost * (loads(tile) - loads(kTiles[0]));
}

// The multiply-adds that the busiest compute unit spends time on.
double critical_work(const Gemm& gemm, Tile tile, const Gpu& gpu) {
  const KernelTuning& tuning = gpu.kernels;
  const double tiles =
      gemm.batch * std::ceil(gemm.m / tile.rows) * std::ceil(gemm.n / tile.columns);
  const double splits =
      std::max(1.0, std::floor(std::min(gpu.compute_units / tiles, gemm.k / kShortestSplit)));
  const double waves = tiles * splits / gpu.compute_units;
  const double paid_waves = std::lerp(waves, std::ceil(waves), tuning.partial_wave_cost);
  const double depth = gemm.k / splits * load_overhead(tile, tuning) + tuning.tile_startup_depth;
  return paid_waves * tile.rows * tile.columns * depth;
}

Seconds arithmetic_time(const Gemm& gemm, const Gpu& gpu) {
  double work = std::numeric_limits<double>::infinity();
  for (const Tile tile : kTiles) work = std::min(work, critical_work(gemm, tile, gpu));
  const FlopRate rate =
      gpu.peak[gemm.precision] * main_loop_efficiency(gemm.precision, gpu.kernels);
  const Seconds burst = Flops(2 * work * gpu.compute_units) / rate;
  return gemm.repeated ? throttled(burst, gpu) : burst * (1 + gpu.kernels.throttle);
}

Seconds memory_time(const Gemm& gemm, const Gpu& gpu) {
  const Bytes each_output = gemm.accumulates ? Bytes(8) : size_of(unquantised(gemm.precision));
  const Bytes moved = gemm.batch * ((gemm.m + gemm.n) * gemm.k * size_of(gemm.precision) +
                                    gemm.m * gemm.n * each_output);
  // All of a small problem stays in cache, and none of one twice the cache's size.
  const double cached = gemm.repeated ? std::clamp(2 * gpu.cache / moved - 1, 0.0, 2.0) / 2 : 0;
  const Seconds from_memory = moved / (gpu.memory_bandwidth * gpu.kernels.memory_efficiency);
  return from_memory * (1 - cached + cached / gpu.kernels.cache_speedup);
}

}  // namespace

Seconds roofline(Seconds arithmetic, Seconds memory, const Gpu& gpu) {
  const auto [shorter, longer] = std::minmax(arithmetic, memory);
  const double sharpness = gpu.kernels.roofline_sharpness;
  return longer * std::pow(1 + std::pow(shorter / longer, sharpness), 1 / sharpness);
}

Seconds throttled(Seconds time, const Gpu& gpu) {
  const double reached = time / (time + gpu.kernels.throttle_ms * kMillisecond);
  return time * (1 + gpu.kernels.throttle * reached);
}

Seconds gemm_time(const Gemm& gemm, const Gpu& gpu) {
  return gpu.kernels.launch_us * kMicrosecond +
         roofline(arithmetic_time(gemm, gpu), memory_time(gemm, gpu), gpu);
}

Seconds cast_time(double numbers, Precision precision, const Gpu& gpu) {
  if (!is_quantised(precision)) return {};
  // One scale for a whole tensor takes a pass of its own to find.
  const bool whole = precision == Precision::fp8;
  const Bytes moved = numbers * ((whole ? 2 : 1) * Bytes(2) + size_of(precision));
  return (whole ? gpu.kernels.cast_us : gpu.kernels.block_cast_us) * kMicrosecond +
         moved / (gpu.memory_bandwidth * gpu.kernels.cast_efficiency);
}

Seconds stream_time(Bytes moved, double kernels, const Gpu& gpu) {
  return kernels * gpu.kernels.launch_us * kMicrosecond +
         moved / (gpu.memory_bandwidth * gpu.kernels.memory_efficiency);
}

}  // namespace flopcast
