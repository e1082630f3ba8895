#include <dlfcn.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "engine/sparse/cuda/plugin.h"

namespace flopcast::sparse {
namespace {

constexpr const char* kLibrary = "libflopcast_cuda.so";

std::string plugin_path() {
  namespace fs = std::filesystem;
  if (const char* named = std::getenv("FLOPCAST_CUDA_PLUGIN")) return named;
  std::error_code error;
  Dl_info self{};
  const bool located = dladdr(kLibrary, &self) != 0 && fs::path(self.dli_fname).is_absolute();
  const fs::path own = located ? self.dli_fname : fs::read_symlink("/proc/self/exe", error);
  for (const char* folder : {".", "../lib"}) {
    const fs::path near = own.parent_path() / folder / kLibrary;
    if (fs::exists(near, error)) return near;
  }
  return kLibrary;
}

struct Loaded {
  const CudaPlugin* plugin = nullptr;
  std::string problem;
};

Loaded load() {
  void* library = dlopen(plugin_path().c_str(), RTLD_NOW | RTLD_LOCAL);
  const auto* plugin = library == nullptr
                           ? nullptr
                           : static_cast<CudaPlugin*>(dlsym(library, "flopcast_cuda_sparse"));
  if (plugin == nullptr) {
    return {.problem =
                fmt::format("the CUDA plug-in cannot be loaded ({}); run make cuda", dlerror())};
  }
  if (std::string_view(plugin->version) != FLOPCAST_VERSION) {
    return {.problem =
                fmt::format("the CUDA plug-in is of release {}; run make cuda", plugin->version)};
  }
  if (plugin->count_devices() == 0) return {.problem = "CUDA finds no GPU; use the CPU"};
  return {plugin};
}

const Loaded& loaded() {
  static const Loaded once = load();
  return once;
}

}  // namespace

const CudaPlugin* find_cuda() { return loaded().plugin; }

const CudaPlugin& cuda() {
  if (loaded().plugin == nullptr) refuse("{}", loaded().problem);
  return *loaded().plugin;
}

}  // namespace flopcast::sparse
