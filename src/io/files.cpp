#include "io/files.h"

#include <rapidjson/encodedstream.h>
#include <rapidjson/stringbuffer.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "base/error.h"

namespace flopcast {
namespace {

std::string decoded(const std::string& bytes, const std::string& path) {
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> in(memory);
  rapidjson::StringBuffer out;
  using ToUtf8 = rapidjson::Transcoder<rapidjson::AutoUTF<unsigned>, rapidjson::UTF8<>>;
  while (in.Peek() != 0 || memory.Tell() < bytes.size()) {
    if (in.Peek() == 0 || !ToUtf8::Transcode(in, out)) {
      refuse("{}, line {}: not Unicode text; save the file as UTF-8", path,
             line_of(out.GetString(), out.GetSize()));
    }
  }
  return {out.GetString(), out.GetSize()};
}

}  // namespace

std::string read_text(const std::string& path, Bytes limit) {
  if (std::filesystem::is_directory(path)) refuse("{}: is a folder; name a file", path);
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("{}: cannot be read ({}); check the path", path, std::strerror(errno));
  std::string bytes;
  std::array<char, 1 << 16> chunk{};
  // In chunks, because a pipe has no size to ask for.
  while (file.read(chunk.data(), chunk.size()).gcount() > 0) {
    bytes.append(chunk.data(), file.gcount());
    if (Bytes(bytes.size()) > limit) {
      refuse("{}: larger than the limit of {:g} MiB; check that it is the right file", path,
             limit / kMiB);
    }
  }
  return decoded(bytes, path);
}

void write_text(const std::string& path, std::string_view text) {
  namespace fs = std::filesystem;
  // Renaming would replace a device or a pipe, and a link rather than its target.
  std::error_code error;
  const bool in_place = fs::is_other(fs::status(path, error));
  const fs::path target = in_place ? fs::path(path) : fs::weakly_canonical(path, error);
  const std::string draft = in_place ? path : fmt::format("{}.{}.part", target.string(), getpid());
  std::ofstream file(draft, std::ios::binary);
  if (!file || fs::is_directory(target)) {
    const std::string reason = file ? "it is a folder" : std::strerror(errno);
    if (!in_place) fs::remove(draft, error);
    refuse("{}: cannot be written ({}); choose another path", path, reason);
  }
  file << text;
  file.close();
  if (!file) {
    const std::string reason = std::strerror(errno);
    if (!in_place) fs::remove(draft, error);
    throw std::runtime_error(fmt::format("{}: writing failed ({})", path, reason));
  }
  if (!in_place) fs::rename(draft, target);
}

void check_writable(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::is_other(fs::status(path, error))) return;
  if (fs::is_directory(path, error)) {
    refuse("{}: cannot be written (it is a folder); choose another path", path);
  }
  if (access(fs::absolute(path, error).parent_path().c_str(), W_OK) != 0) {
    refuse("{}: cannot be written ({}); choose another path", path, std::strerror(errno));
  }
}

std::size_t line_of(std::string_view text, std::size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

}  // namespace flopcast
