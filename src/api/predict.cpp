#include "api/commands.h"
#include "api/moe_predict.h"
#include "api/tables.h"
#include "api/training.h"
#include "base/error.h"
#include "job/rules.h"

namespace flopcast::api {
namespace {

Value predict_row(TableKind kind, const Fields& row, RowReader& reader) {
  if (kind == TableKind::training) {
    const Job job = reader.job(row);
    return describe(job, job.layout, job.estimate(job.layout));
  }
  if (kind == TableKind::strategies) return describe(read_sparse_job(row, reader));
  const Machine& machine = reader.machine(row);
  return Value::Map{{"seconds", read_operator(kind, row, machine)(machine.gpu).value}};
}

Answer predict_runs(const Fields& request) {
  const std::string path = request.text("runs");
  RowReader reader = row_reader(request);
  for (const std::string& key : request.unread()) {
    request.fail(key, "does not go with --runs, whose rows say everything; put it in a column");
  }
  const Table table = read_measurements(path);
  const TableKind kind = kind_of(table);

  Answer answer{"predict_runs"};
  Value::List runs;
  std::vector<std::string> labels;
  for (const Fields& row : table.rows) {
    labels.push_back(row.text("id", row.origin().substr(path.size() + 2)));
    try {
      runs.push_back(predict_row(kind, row, reader));
    } catch (const InputError& error) {
      runs.emplace_back(Value::Map{{"error", error.what()}});
      answer.warnings.emplace_back(error.what());
    }
  }
  if (answer.warnings.size() < runs.size()) warn_of_unread_columns(table, answer.warnings);
  answer.document.set("runs", std::move(runs));
  answer.pictures.set("labels", labels);
  return answer;
}

}  // namespace

Answer predict(const Fields& given) {
  static_cast<void>(threads_of(given));  // One is enough.
  if (given.has("runs")) return predict_runs(given);

  if (!given.has("model"))
    refuse("name a model, or a table with --runs; see `flopcast predict --help`");
  const Fields request = with_layout_file(given);
  Answer answer{"predict"};
  const Job job = requested_job(request, answer.warnings);
  const Horizon horizon = read_horizon(request);
  request.refuse_unread();
  check_job(job, request);

  answer.document = Value::Map{{"model", job.workload.name},
                               {"gpu", job.machine.name},
                               {"gpu_memory_gib", job.machine.gpu.memory / kGiB}};
  answer.document.merge(describe(job, job.layout, job.estimate(job.layout), horizon));
  answer.document.set("launch", describe_launch(job, job.layout));
  answer.document.set("assumed", assumed_keys(job, job.layout, request, {"dp"}));
  answer.pictures.set("has_experts", !job.workload.all<Experts>().empty());
  answer.pictures.set("timeline", timeline(job, job.layout));
  return answer;
}

}  // namespace flopcast::api
