#pragma once

#include <sstream>
#include <string>

#include "jobs.h"
#include "training/job/rules.h"

namespace flopcast {

/// A possible job, by default on 64 GPUs, from settings such as "tp=2 pp=4".
template <class Model>
Job job_with(const Model& model, const std::string& settings, const char* gpu = "h100") {
  Value keys = Value::Map{{"gpus", 64}, {"seq_len", 1024}, {"global_batch", 768}};
  std::istringstream words(settings);
  for (std::string word; words >> word;) {
    keys.set(word.substr(0, word.find('=')), word.substr(word.find('=') + 1));
  }
  keys.set("gpu", gpu);
  Job job = job_of(model, keys.map());
  check_job(job, Fields(keys));
  return job;
}

}  // namespace flopcast
