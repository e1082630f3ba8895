#include "engine/sparse/cpu/products.h"

#include <algorithm>
#include <cstring>

#include "base/threads.h"
#include "engine/sparse/cpu/bands.h"

namespace flopcast::sparse {
namespace {

enum class Store { overwrite, add, rectify };

template <Count kRunBytes, Count kBytes>
void gather_runs(const std::byte* row, const Columns& columns, std::byte* to) {
  const Count whole = columns.count * kBytes / kRunBytes;
  const std::int32_t* starts = columns.starts.data();
#pragma GCC unroll 4
  for (Count run = 0; run < whole; ++run) {
    std::memcpy(to + run * kRunBytes, row + starts[run] * kBytes, kRunBytes);
  }
  if (const Count rest = columns.count * kBytes % kRunBytes; rest != 0) {
    std::memcpy(to + whole * kRunBytes, row + starts[whole] * kBytes, rest);
  }
}

// Copies a row's chosen columns, of kBytes each, side by side.
template <Count kBytes>
void gather(const void* row, const Columns& columns, void* to) {
  const auto copy =
      columns.width == 1 ? gather_runs<kBytes, kBytes> : gather_runs<16 * kBytes, kBytes>;
  copy(static_cast<const std::byte*>(row), columns, static_cast<std::byte*>(to));
}

// The block's outputs over the chosen columns. Each few rows of weights are gathered just before
// the tile that uses them, so the copy never leaves the cache.
float* multiply_gathered(const Band& band, const Packed& x, const Weights& weights,
                         const Columns& columns, const Block& block, Buffer& buffer) {
  constexpr Count kRows = 8;
  thread_local Buffer gathered;
  const Count bytes = bits_of(weights.format) / 8;
  auto* strip = gathered.hold<std::byte>(kRows * columns.count * bytes);
  auto* out = buffer.hold<float>(round_up(band.tokens, kTokenStep) * block.stride());
  for (Count n = 0; n < block.count; n += kRows) {
    const Count rows = std::min(kRows, block.count - n);
    for (Count r = 0; r < rows; ++r) {
      const std::byte* row = static_cast<const std::byte*>(weights.data) +
                             (block.first + n + r) * weights.inputs * bytes;
      (bytes == 4 ? gather<4> : gather<2>)(row, columns, strip + r * columns.count * bytes);
    }
    band.tile->multiply(x, {strip, rows, columns.count, weights.format}, 0, rows, out + n,
                        block.stride());
  }
  return out;
}

// Groups of rows, each with its own weights or else each with its own columns.
struct Product {
  const float* x;
  const RowIndex& index;
  std::span<const Weights> weights;
  std::span<const Columns> columns;
  float* y;
  Store store;
  const Cpu& cpu;

  void run() const {
    thread_local Buffer packed_inputs;
    const Weights& shape = weights.front();
    for (const Wave& wave : cut_into_waves(index, shape, 4 * shape.inputs, cpu)) {
      const std::vector<Packed> packed = make_room(
          wave, [&](const Band& band) { return gathers(band) ? of(band).count : shape.inputs; },
          packed_inputs);
      for_each_block(wave, shape.inputs, kMoveWork, cpu, [&](const Block& block) {
        load(wave[block.band], block, packed[block.band]);
      });
      for_each_block(wave, shape.outputs, shape.inputs, cpu, [&](const Block& block) {
        multiply(wave[block.band], block, packed[block.band]);
      });
    }
  }

  [[nodiscard]] const Columns& of(const Band& band) const { return columns[band.group]; }
  [[nodiscard]] bool gathers(const Band& band) const {
    return !columns.empty() && of(band).width != 0;
  }

  void load(const Band& band, const Block& block, const Packed& packed) const {
    const auto row = [&](Count t) {
      return x + index.rows[band.first_slot + t] * weights.front().inputs;
    };
    if (!gathers(band)) {
      pack(
          band, [&](Count t) { return row(t) + block.first; }, block.first, block.count, packed);
    } else if (block.first < packed.depth) {
      const Columns& all = of(band);
      const Count count = std::min(block.count, packed.depth - block.first);
      const auto first_run = all.starts.begin() + block.first / all.width;
      const Columns part{all.width, {first_run, first_run + ceil_div(count, all.width)}, count};
      thread_local Buffer gathered;
      auto* rows = gathered.hold<float>(band.tokens * count);
      for (Count t = 0; t < band.tokens; ++t) gather<4>(row(t), part, rows + t * count);
      pack(
          band, [&](Count t) { return rows + t * count; }, block.first, count, packed);
    }
  }

  void multiply(const Band& band, const Block& block, const Packed& packed) const {
    thread_local Buffer outputs;
    const Weights& own = weights[columns.empty() ? band.group : 0];
    float* out = gathers(band) ? multiply_gathered(band, packed, own, of(band), block, outputs)
                               : multiply_block(band, packed, own, block, outputs);
    for (Count t = 0; t < band.tokens; ++t, out += block.stride()) {
      float* to = y + index.rows[band.first_slot + t] * own.outputs + block.first;
      if (store == Store::rectify)
        cpu.kernels->activate(Activation::relu, out, nullptr, block.count);
      if (store == Store::add) {
        cpu.kernels->add_scaled(to, 1, out, block.count);
      } else {
        std::copy_n(out, block.count, to);
      }
    }
  }
};

}  // namespace

void dense_product(const float* x, Count rows, const Weights& weights, float* y, const Cpu& cpu) {
  Product{x, index_all(rows), {&weights, 1}, {}, y, Store::overwrite, cpu}.run();
}

void add_dense_product(const float* x, Count rows, const Weights& weights, float* y,
                       const Cpu& cpu) {
  add_grouped_product(x, index_all(rows), {&weights, 1}, y, cpu);
}

void add_grouped_product(const float* x, const RowIndex& index, std::span<const Weights> weights,
                         float* y, const Cpu& cpu) {
  Product{x, index, weights, {}, y, Store::add, cpu}.run();
}

double add_sparse_product(const float* x, Count rows, const Weights& weights, float* y,
                          const Cpu& cpu) {
  const Cover cover = cheapest_cover(x, rows, weights, cpu);
  Product{x, cover.rows, {&weights, 1}, cover.columns, y, Store::add, cpu}.run();
  Count covered = 0;
  for (Count group = 0; group < cover.rows.groups(); ++group) {
    covered += cover.rows.size(group) * cover.columns[group].count;
  }
  return static_cast<double>(covered) / static_cast<double>(rows * weights.inputs);
}

void add_feed_forward(const float* x, Count rows, const Expert& expert, Activation activation,
                      float* y, const Cpu& cpu) {
  constexpr Count kFewestRows = 16;  // To share the cost of gathering weights.
  constexpr Count kSlice = 768;
  if (activation != Activation::relu || expert.gate.data != nullptr || rows < kFewestRows ||
      is_quantised(expert.up.format)) {
    return add_experts(x, index_all(rows), {&expert, 1}, activation, y, cpu);
  }
  thread_local Buffer buffer;
  const Count slice = ceil_div(rows, ceil_div(rows, kSlice));
  auto* hidden = buffer.hold<float>(slice * expert.up.outputs);
  for (Count first = 0; first < rows; first += slice) {
    const Count count = std::min(slice, rows - first);
    const Count at = first * expert.up.inputs;
    Product{x + at, index_all(count), {&expert.up, 1}, {}, hidden, Store::rectify, cpu}.run();
    add_sparse_product(hidden, count, expert.down, y + at, cpu);
  }
}

void fill_zero(std::span<float> values, const Cpu& cpu) {
  constexpr std::size_t kPart = 1 << 16;
  parallel_for((values.size() + kPart - 1) / kPart, cpu.threads, [&](std::size_t part) {
    std::fill_n(&values[part * kPart], std::min(kPart, values.size() - part * kPart), 0.0F);
  });
}

}  // namespace flopcast::sparse
