#pragma once

#include <sstream>
#include <string>

#include "job/rules.h"
#include "machine/catalogue.h"
#include "workload/models.h"

namespace flopcast {

/// A possible job on H100s, by default 64 of them, from settings such as "tp=2 pp=4".
inline Job job_of(Transformer model, const std::string& settings) {
  Value keys = Value::Map{{"gpus", 64}, {"seq_len", 1024}, {"global_batch", 768}};
  std::istringstream words(settings);
  for (std::string word; words >> word;)
    keys.set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  const Fields fields(keys);
  Job job = read_job(std::move(model), catalogue_machine("h100-sxm-80gb"), load_framework(fields),
                     fields);
  fields.refuse_unread();
  check_job(job, fields);
  return job;
}

inline Transformer model_named(const std::string& name) {
  std::vector<std::string> warnings;
  return load_model(name, warnings);
}

inline Job job_of(const std::string& model, const std::string& settings) {
  return job_of(model_named(model), settings);
}

}  // namespace flopcast
