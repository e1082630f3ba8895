#include "base/numbers.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace flopcast {

std::vector<Count> divisors(Count n) {
  std::vector<Count> found;
  for (Count d = 1; d * d <= n; ++d) {
    if (n % d != 0) continue;
    found.push_back(d);
    if (d * d != n) found.push_back(n / d);
  }
  std::ranges::sort(found);
  return found;
}

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / values.size();
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  const double position = fraction * (values.size() - 1);
  const auto below = static_cast<std::size_t>(position);
  const std::size_t above = std::min(below + 1, values.size() - 1);
  return std::lerp(values[below], values[above], position - below);
}

}  // namespace flopcast
