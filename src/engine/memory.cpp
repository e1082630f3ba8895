#include "engine/memory.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <optional>
#include <string>

namespace flopcast {
namespace {

constexpr Bytes kKiB{1024};

// From a file of lines like "MemAvailable: 123 kB".
std::optional<Bytes> reported(const char* path, std::string_view key) {
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(key)) return std::stod(line.substr(key.size())) * kKiB;
  }
  return {};
}

}  // namespace

Bytes available_memory() {
  const Bytes physical(static_cast<double>(sysconf(_SC_PHYS_PAGES)) * getpagesize());
  const Bytes available = reported("/proc/meminfo", "MemAvailable:").value_or(physical);
  double limit = 0;
  const bool limited = static_cast<bool>(std::ifstream("/sys/fs/cgroup/memory.max") >> limit);
  return limited ? std::min(available, Bytes(limit)) : available;
}

Bytes peak_memory() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return reported("/proc/self/status", "VmHWM:").value_or(usage.ru_maxrss * kKiB);
}

bool reset_peak_memory() {
  return static_cast<bool>(std::ofstream("/proc/self/clear_refs") << "5" << std::flush);
}

}  // namespace flopcast
