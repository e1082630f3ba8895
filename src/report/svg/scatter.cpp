#include <algorithm>
#include <cmath>

#include "report/format.h"
#include "report/svg/draw.h"
#include "report/svg/scales.h"

namespace flopcast::report {
namespace {

constexpr int kHeight = 320;
// Past this many points in a series, their tips would make up most of the page.
constexpr std::size_t kMostTips = 1000;

bool can_be_drawn(const Point& point) {
  return point.x > 0 && point.y > 0 && std::isfinite(point.x) && std::isfinite(point.y);
}

struct Plot {
  LogScale x;
  LogScale y;

  [[nodiscard]] Spot at(const Point& point) const { return {x.at(point.x), 1 - y.at(point.y)}; }
};

Plot plot_of(const Scatter& scatter) {
  std::vector<double> xs;
  std::vector<double> ys;
  for (const Series& series : scatter.series) {
    for (const Point& point : series.points) {
      if (!can_be_drawn(point)) continue;
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (xs.empty()) xs = ys = {1};
  for (const Scatter::Limit& limit : scatter.limits) xs.push_back(limit.x);
  if (!scatter.has_diagonal) return {LogScale(xs), LogScale(ys)};
  xs.insert(xs.end(), ys.begin(), ys.end());
  return {LogScale(xs), LogScale(xs)};
}

void draw_axes(const Scatter& scatter, const Plot& plot, Canvas& canvas) {
  const std::vector<double> ticks = plot.x.ticks();
  for (std::size_t i = 0; i < ticks.size(); ++i) {
    const double x = plot.x.at(ticks[i]);
    canvas.line({x, 0}, {x, 1}, "grid");
    canvas.text({x, 1}, without_trailing_zeros(scatter.x.label(ticks[i])),
                i % 2 == 1 && ticks.size() > 4 ? "below roomy" : "below");
  }
  for (const double tick : plot.y.ticks()) {
    const double y = 1 - plot.y.at(tick);
    canvas.line({0, y}, {1, y}, "grid");
    canvas.text({0, y}, without_trailing_zeros(scatter.y.label(tick)), "before");
  }
  canvas.line({0, 1}, {1, 1}, "axis");
  canvas.text({1, 1}, scatter.x.title + " →", "x-title");
  canvas.text({0, 0}, "↑ " + scatter.y.title, "y-title");
}

void draw_series(const Series& series, const Plot& plot, Canvas& canvas) {
  const std::string colour(name_of(series.colour));
  std::vector<Spot> plain;
  for (const Point& point : series.points) {
    if (!can_be_drawn(point)) continue;
    if (point.tip.empty() || series.points.size() > kMostTips) {
      plain.push_back(plot.at(point));
    } else {
      canvas.dot(plot.at(point), series.radius, colour, point.tip);
    }
  }
  canvas.dots(plain, series.radius, colour);
}

void draw_labels(const Scatter& scatter, const Plot& plot, Canvas& canvas) {
  for (const Scatter::Limit& limit : scatter.limits) {
    const double x = plot.x.at(limit.x);
    canvas.line({x, 0}, {x, 1}, "limit");
    canvas.text({x, 0.02}, limit.label, x > 0.6 ? "label before" : "label after");
  }
  for (const Series& series : scatter.series) {
    for (const Point& point : series.points) {
      if (point.label.empty() || !can_be_drawn(point)) continue;
      canvas.text(plot.at(point), point.label, "label below");
    }
  }
}

}  // namespace

Chart draw(const Scatter& scatter) {
  const Plot plot = plot_of(scatter);
  Chart chart{.caption = scatter.caption};
  Canvas canvas;
  draw_axes(scatter, plot, canvas);
  for (const Series& series : scatter.series) {
    draw_series(series, plot, canvas);
    if (!series.points.empty() && !series.name.empty())
      chart.legend.push_back({series.name, "round " + std::string(name_of(series.colour))});
  }
  if (scatter.has_diagonal) {
    canvas.line({0, 1}, {1, 0}, "limit");
    chart.legend.push_back({"no error", "dashed"});
  }
  draw_labels(scatter, plot, canvas);
  chart.svg = canvas.svg(kHeight, scatter.y.title + " against " + scatter.x.title);
  return chart;
}

}  // namespace flopcast::report
