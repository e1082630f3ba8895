// Where a value lies along an axis, and which values get a tick.
#pragma once

#include <vector>

namespace flopcast::report {

class LogScale {
 public:
  /// Holds the values, which are positive, with a margin.
  explicit LogScale(const std::vector<double>& values);

  /// From 0 to 1.
  [[nodiscard]] double at(double value) const;
  /// Between two and seven round numbers.
  [[nodiscard]] std::vector<double> ticks() const;

 private:
  double least_;  // Both are logarithms, to base 10.
  double most_;
};

/// Round numbers at equal steps, from 0 up to `most`.
std::vector<double> linear_ticks(double most);

}  // namespace flopcast::report
