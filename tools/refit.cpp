// Writes the files in data/fitted/ from the tables in data/measurements/. Whole runs are fitted on
// the kernel constants that are compiled in, so `make refit` rebuilds between the two.
#include <fmt/core.h>

#include <string>

#include "io/files.h"
#include "io/yaml.h"
#include "search/fit_sparse.h"
#include "search/scores.h"
#include "search/validation.h"

namespace flopcast {
namespace {

void write_fitted(const std::string& name, const Value& values) {
  write_text("data/fitted/" + name, "# Written by `make refit`.\n" + to_yaml(values));
}

void refit_kernels() {
  Value file;
  for (const auto& [architecture, tuning] : OperatorMeasurements().fit_all())
    file.set(architecture, to_value(tuning));
  write_fitted("kernels.yaml", file);
}

void refit_runs() {
  RowReader reader;
  const std::vector<Sample> samples =
      prepare(read_runs(shipped_measurements(TableKind::training), reader));
  write_fitted("runs.yaml", to_value(fit_runs(pointers_to(samples))));
  const std::vector<SparseRun> sparse =
      read_sparse_runs(shipped_measurements(TableKind::strategies), reader);
  write_fitted("sparse.yaml", to_value(fit_sparse(pointers_to(sparse))));
  const RunValidation folds = cross_validate(samples, 0);
  write_fitted("intervals.yaml",
               to_value(fit_intervals(misses(samples, folds.estimates[Holdout::source]))));
}

}  // namespace
}  // namespace flopcast

int main(int argc, char** argv) try {
  const std::string what = argc == 2 ? argv[1] : "";
  if (what != "kernels" && what != "runs") throw std::invalid_argument("say kernels or runs");
  what == "kernels" ? flopcast::refit_kernels() : flopcast::refit_runs();
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "refit: %s\n", error.what());
  return 1;
}
