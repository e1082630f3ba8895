#include <fmt/core.h>

#include "report/format.h"
#include "report/outline.h"

namespace flopcast::report {
namespace {

// A dash keeps the eye on its row where a module has none of something.
template <class Format>
std::string unless_zero(const Value& value, Format format) {
  return value.number() == 0 ? "-" : format(value.number());
}

std::string flops(double value) { return metric(value, "FLOP"); }
std::string bytes(double value) { return metric(value, "B"); }

struct Tree {
  Table table{{{"module", Align::left},
               {"repeats"},
               {"parameters"},
               {"forward"},
               {"activations"},
               {"share of\nall FLOPs"}}};
  double all_flops = 0;

  void add_row(const std::string& name, const Value& module, double times, bool stands_out) {
    const Value& repeat = module["repeat"];
    const auto share = [&](double own) { return percent(times * own / all_flops); };
    table.rows.push_back(
        {{name, !repeat.is_null() && repeat.number() > 1 ? "× " + whole(repeat.number()) : "",
          unless_zero(module["parameters"], amount), unless_zero(module["forward_flops"], flops),
          unless_zero(module["activation_bytes"], bytes),
          unless_zero(module["forward_flops"], share)},
         stands_out});
  }

  void add_children(const Value& parent, const std::string& stem, double times) {
    const Value::List& children = parent["modules"].list();
    for (const Value& child : children) {
      const bool is_last = &child == &children.back();
      add_row(stem + (is_last ? "└─ " : "├─ ") + child["name"].text(), child, times, false);
      add_children(child, stem + (is_last ? "   " : "│  "), times);
    }
  }
};

Figures totals(const Value& model) {
  const auto number = [&](const char* key) { return model[key].number(); };
  const double tokens = number("seq_len") * number("micro_batch");
  Figures figures{{"parameters", amount(number("parameters")), whole(number("parameters"))}};
  if (number("active_parameters") != number("parameters"))
    figures.push_back({"active", amount(number("active_parameters")), "parameters for each token"});
  figures.push_back({"forward pass", flops(number("forward_flops")),
                     flops(number("forward_flops") / tokens) + " a token"});
  figures.push_back(
      {"activations", bytes(number("activation_bytes")), "kept for the backward pass"});
  if (number("kv_cache_bytes") > 0)
    figures.push_back({"KV cache", bytes(number("kv_cache_bytes")), "in 16 bits"});
  return figures;
}

Outline inspect(const Answer& answer) {
  const Value& model = answer.document;
  Tree tree{.all_flops = model["forward_flops"].number()};
  for (const Value& block : model["modules"].list()) {
    tree.add_row(block["name"].text(), block, block["repeat"].number(), true);
    tree.add_children(block, "", block["repeat"].number());
  }
  tree.add_row("total", model, 1, true);
  return {model["model"].text(),
          fmt::format("{} of {}, in {}, with {} and {} attention",
                      counted(model["micro_batch"].number(), "sequence"),
                      counted(model["seq_len"].number(), "token"), model["precision"].text(),
                      model["framework"].text(),
                      model["flash_attention"].number() != 0 ? "flash" : "unfused"),
          {{"Totals", {totals(model)}},
           {"Modules",
            {tree.table.without_empty_columns(),
             aside("A module's figures are for one repeat; its share and the total count them all. "
                   "A GB is 10^9 bytes.")}}}};
}

const Registered kInspect("inspect", inspect);

}  // namespace
}  // namespace flopcast::report
