// The user's files, as the launches that they may describe.
#pragma once

#include "core/stack/script.h"
#include "core/stack/settings.h"
#include "core/stack/stacks.h"

namespace flopcast {

/// One command with the files that it names and those that stand beside it; or else files alone.
struct StatedLaunch {
  std::string origin;
  StatedSettings settings;
  std::vector<std::string> loose;    ///< Unknowns that stand where flags would.
  std::vector<std::string> missing;  ///< Files of settings that it names, and that are not there.
};

/// The files that are there by their names alone, as a script's here-documents are.
using FileTexts = std::map<std::string, std::string>;

struct StatedFiles {
  std::vector<StatedLaunch> launches;
  Value annotations;  ///< The keys in comments that start with "# flopcast:".
  FileTexts texts;
  std::set<std::string> written;  ///< Those of the texts that a script writes.
  std::string ds_config;          ///< The path of one among the files.
  std::set<std::string> taken_as_empty;
  std::set<std::string> logs;
  bool sources = false;

  /// The path of a file that a setting names: from here, or from a folder above the `origin`. Empty
  /// if there is none.
  std::string locate(const std::string& name, const std::string& origin) const;
  /// Nothing of it is noted for a record.
  std::string text_of(const std::string& path) const;
};

inline constexpr std::string_view kAnnotation = "# flopcast:";

StatedFiles read_stated_files(const std::vector<std::string>& paths,
                              const std::map<std::string, std::string>& variables, FileTexts texts,
                              const Stacks& stacks);

}  // namespace flopcast
