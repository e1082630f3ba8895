#include "explain/collective.h"

#include "core/fit/operator_rows.h"

namespace flopcast::explain {

Expectation expect_collective(const Fields& row, const Machine& machine) {
  // About twice the mean error on a source that the fit has not seen.
  constexpr double kInterval = 1.5;
  const auto predict = [&](const Machine& on) {
    return Prediction{read_operator(OperatorTable::collectives, row, on)(on.gpu)};
  };
  Expectation expected{predict(machine), Range{1 / kInterval, kInterval}};
  const MachineFault links = slow_links(machine);
  expected.add(links.fault, [&](double factor) { return predict(links.apply(machine, factor)); });

  // The row's own network overrides the machine's, so the efficiency stands in for it.
  Machine stated = machine;
  const double usual = machine.fabric.network_per_node() / kGbitPerSecond;
  stated.fabric = machine.fabric.with_nodes(
      machine.fabric.gpus_per_node,
      row.number("internode_gbit_per_node", kAnyNumber, usual) * kGbitPerSecond);
  expected.add(slow_network(stated).fault, [&](double factor) {
    Machine slower = machine;
    slower.gpu.kernels.network_efficiency /= factor;
    return predict(slower);
  });
  return expected;
}

}  // namespace flopcast::explain
