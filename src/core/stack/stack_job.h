// A job as the user's own files state it. A file under data/stacks says, for one stack of software,
// how its settings become flopcast's keys, and back. docs/own-files.md describes those files.
#pragma once

#include <functional>

#include "core/command/flag.h"
#include "core/model/formula.h"
#include "core/render/command_line.h"
#include "core/stack/launches.h"

namespace flopcast {

enum class JobKind { training, serving };
constexpr auto names(JobKind) { return spelt("training", "serving"); }

/// A change to one of the user's files.
struct SettingEdit {
  std::string file;
  std::string key;  ///< As the file spells it, or would.
  Value from;
  Value to;  ///< Null to remove it.
  bool is_in_ds_config = false;
};

class StackJob {
 public:
  /// From the flags `from` and `var`.
  StackJob(const Fields& flags, JobKind kind, Warnings& warnings);
  /// From a training script of a known stack and the files beside it, none of which is on a disk.
  StackJob(const std::string& script, FileTexts files, const std::string& stack);

  const std::string& stack() const { return rules_->name; }
  const std::string& origin() const { return launch_.origin; }

  /// Those of flopcast's keys that the flags lack. The `model` may be a shape, and `deepspeed`
  /// holds the `origin` and the `config` of a ds_config. Refuses a setting that is needed and
  /// unknown.
  Value keys(const Fields& flags, Warnings& warnings) const;

  /// What turns the files of one layout into those of another, given the keys of both.
  std::vector<SettingEdit> edits(const Value& old_keys, const Value& new_keys) const;
  StackJob with(const std::vector<SettingEdit>& edits) const;

 private:
  class Evaluation;

  void choose_launch(JobKind kind, const Stacks& stacks, Warnings& warnings);
  void find_ds_config(Warnings& warnings);
  bool is_known(const std::string& key) const;
  void name_the_rest(Warnings& warnings) const;
  Value recorded() const;
  void restore(const Value& record);

  StatedFiles files_;
  StatedLaunch launch_;
  const StackRules* rules_ = nullptr;
  Value ds_config_;
};

/// `--from` and `--var`.
std::vector<Flag> own_file_flags();

/// Whether the flags have `from`. Refuses those that have neither that nor a model.
bool names_own_files(const Fields& flags);

/// The flags, with the keys of the files that `from` names, if any, behind their own.
Fields with_stack_job(const Fields& flags, JobKind kind, Warnings& warnings);

/// The flags, with the keys behind them. Errors name the origin.
Fields with_stated_keys(Fields flags, const Value& keys, const std::string& origin);

/// The `launch` of an answer. Its command starts with comments from which `--from` reads the keys
/// that it leaves `unsaid`.
Value describe_annotated(const Launch& launch, const Value& unsaid);

}  // namespace flopcast
