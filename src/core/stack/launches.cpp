#include "core/stack/launches.h"

#include <fmt/format.h>
#include <algorithm>
#include <filesystem>

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/io/files.h"
#include "core/io/hjson.h"
#include "core/io/scan.h"
#include "core/io/toml.h"
#include "core/io/yaml.h"
#include "core/render/command_line.h"
#include "core/stack/stacks.h"

namespace flopcast {
namespace {

namespace fs = std::filesystem;

constexpr Bytes kLargestStated = 64 * kMiB;  // A log.
constexpr std::size_t kLargestScript = 1 << 20;
// What comes before these, such as srun or docker, only places the job.
constexpr auto kStarters = spelt("torchrun", "python", "python3", "deepspeed", "accelerate", "tune",
                                 "axolotl", "llamafactory-cli", "swift", "megatron", "trl", "vllm",
                                 "sglang", "trtllm-serve", "primus-cli");
constexpr auto kSettingFiles = spelt(".yaml", ".yml", ".toml");
constexpr auto kEnvironment =
    spelt("NPROC_PER_NODE", "NNODES", "NGPU", "GPUS_PER_NODE", "CUDA_VISIBLE_DEVICES",
          "CONFIG_FILE", "CUDA_LAUNCH_BLOCKING", "NCCL_IB_DISABLE", "NCCL_P2P_DISABLE",
          "NVTE_FLASH_ATTN", "NVTE_FUSED_ATTN");

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string extension_of(std::string_view path) {
  if (path.ends_with(".gz")) path.remove_suffix(3);
  return lowercase(fs::path(path).extension().string());
}

bool is_starter(const std::string& word) {
  const std::string_view name = last_part(word);
  return std::ranges::count(kStarters, name) > 0 || name.ends_with(".py") ||
         name.starts_with("vllm-openai") || name.starts_with("vllm.entrypoints.") ||
         is_among(name, "run_train.sh", "sglang.launch_server");
}

// The commands of containers, in a compose file or a manifest of Kubernetes.
void add_containers(const Value& tree, std::string& script) {
  if (tree.is<Value::List>()) {
    for (const Value& item : tree.list()) add_containers(item, script);
  }
  if (!tree.is<Value::Map>()) return;
  if (!tree["image"].is<std::string>()) {
    const std::size_t size = script.size();
    for (const auto& entry : tree.map()) add_containers(entry.second, script);
    if (tree["replicas"].is<std::string>() && script.size() > size)
      script.insert(script.size() - 1, " --replicas " + shell_quoted(tree["replicas"].text()));
    return;
  }
  const bool has_own_program = !tree["entrypoint"].is_null() || !tree["command"].is_null();
  if (contains(tree["image"].text(), "vllm-openai") || !has_own_program)
    script += shell_quoted(tree["image"].text());
  for (const char* key : {"entrypoint", "command", "args"}) {
    std::string text = tree[key].is<std::string>() ? tree[key].text() : "";
    std::ranges::replace(text, '\n', ' ');
    for (const Value& word : tree[key].is<Value::List>() ? tree[key].list() : Value::List()) {
      if (!word.is<std::string>()) continue;
      // A whole script, as after `sh -c`, expands its own variables.
      const bool expands = contains(word.text(), "${") && !contains(word.text(), " ");
      text += ' ' + (expands ? word.text() : shell_quoted(word.text()));
    }
    script += ' ' + text;
  }
  script += '\n';
}

bool is_sourced(std::string_view name, std::string_view script) {
  return std::ranges::any_of(split(script, '\n'), [&](std::string_view line) {
    return (contains(line, "source ") || trimmed(line).starts_with(". ")) && contains(line, name);
  });
}

class LaunchReader {
 public:
  LaunchReader(const std::map<std::string, std::string>& given, FileTexts texts,
               const Stacks& stacks)
      : given_(given), stacks_(stacks), variables_(given), files_{.texts = std::move(texts)} {}

  // A file that another sources is read at that line, and not by itself.
  void read(const std::vector<std::string>& paths) {
    for (const std::string& path : paths) files_.texts[path] = files_.text_of(path);
    for (const std::string& path : paths) {
      const auto sources_it = [&](const std::string& other) {
        return other != path && is_sourced(last_part(path), files_.texts[other]);
      };
      if (std::ranges::any_of(paths, sources_it))
        sourced_[std::string(last_part(path))] = files_.texts[path];
    }
    for (const std::string& path : paths) {
      if (!sourced_.contains(std::string(last_part(path)))) read(path, files_.texts[path]);
    }
  }

  void read(const std::string& path, const std::string& text) {
    const std::string extension = extension_of(path);
    if (text.starts_with("#!") || is_among(extension, ".sh", ".bash", ".slurm", ".sbatch") ||
        !add_settings(path, text, beside_))
      add_script(path, text);
  }

  StatedFiles done(const std::string& first) {
    for (const auto& [path, command] : commands_) add_launch(path, command);
    if (!beside_.all().empty() || files_.launches.empty())
      files_.launches.push_back({first, beside_});
    for (StatedLaunch& launch : files_.launches) {
      add_fsdp_config(launch);
      launch.settings.interpolate(given_);
    }
    return std::move(files_);
  }

 private:
  // Returns whether the file is one of settings.
  bool add_settings(const std::string& path, const std::string& text, StatedSettings& settings) {
    const std::string extension = extension_of(path);
    if (contains(text, "arguments ---") || contains(text, "Arguments ---") ||
        contains(text, " ..........")) {
      settings.add_arguments(text, path);
      files_.logs.insert(path);
    } else if (extension == ".py" || extension == ".log" || contains(text, "[titan]")) {
      settings.add_assignments(text, path);
      for (const StackRules* stack : stacks_) {
        const Value& phrases = stack->file["phrases"];
        for (const Value& phrase : phrases.is_null() ? Value::List() : phrases.list())
          settings.add_phrase(text, phrase.text(), path);
      }
      if (extension != ".py") files_.logs.insert(path);
    } else if (&settings == &beside_ && is_among(extension, ".yaml", ".yml") &&
               contains(text, "apiVersion:")) {
      // A manifest of Kubernetes may hold several documents.
      std::string script;
      for (std::string_view rest = text; !rest.empty(); rest = after(rest, "\n---")) {
        if (const std::string_view own = before(rest, "\n---"); contains(own, "apiVersion:"))
          add_containers(parse_yaml(own, path), script);
      }
      add_script(path, script);
    } else if (extension == ".json" || std::ranges::count(kSettingFiles, extension) > 0) {
      Warnings ignored;
      add_tree(path,
               extension == ".toml"   ? parse_toml(text, path)
               : extension == ".json" ? parse_hjson(text, path, ignored)
                                      : parse_yaml(text, path),
               settings);
    } else {
      return false;
    }
    return true;
  }

  void add_tree(const std::string& path, const Value& tree, StatedSettings& settings) {
    if (!tree.is<Value::Map>())
      refuse("{}: holds no settings; check that it is the right file", path);
    std::string script;
    if (&settings == &beside_) add_containers(tree, script);
    if (!script.empty()) return add_script(path, script);
    const bool is_ds_config =
        extension_of(path) == ".json" &&
        (tree.find("zero_optimization") != nullptr || tree.find("train_batch_size") != nullptr ||
         tree.find("train_micro_batch_size_per_gpu") != nullptr);
    if (is_ds_config) {
      files_.ds_config = path;
    } else if (tree.find("compute_environment") != nullptr) {
      settings.add_tree(tree, path, "launcher.");
    } else {
      settings.add_tree(tree, path);
    }
  }

  // Hugging Face's Trainer takes a section's path in its place. ms-swift's file holds both names.
  void add_fsdp_config(StatedLaunch& launch) const {
    for (const std::string key : {"fsdp_config", "fsdp"}) {
      const StatedSetting* named = launch.settings.find(key);
      if (named == nullptr || !named->value.is<std::string>() ||
          !named->value.text().ends_with(".json"))
        continue;
      const std::string path = files_.locate(named->value.text(), launch.origin);
      if (path.empty()) return launch.missing.push_back(named->value.text());
      Warnings ignored;
      const Value tree = parse_hjson(files_.text_of(path), path, ignored);
      if (tree.is<Value::Map>())
        launch.settings.add_tree(tree, path, key == "fsdp" ? "" : key + ".");
    }
  }

  // What Slurm would set, where the script's directives decide it.
  void add_slurm_variables() {
    using Decided = std::pair<const char*, const char*>;
    for (const auto& [directive, variable] : {Decided{"--nodes", "SLURM_NNODES"},
                                              {"--nodes", "SLURM_JOB_NUM_NODES"},
                                              {"-N", "SLURM_NNODES"},
                                              {"-N", "SLURM_JOB_NUM_NODES"},
                                              {"--gpus-per-node", "SLURM_GPUS_PER_NODE"},
                                              {"--gpus-per-node", "SLURM_GPUS_ON_NODE"}}) {
      const StatedSetting* setting = placement_.find("slurm." + setting_key(directive));
      if (setting != nullptr && setting->value.is<double>())
        variables_.set(variable, {as_word(setting->value)});
    }
  }

  void add_script(const std::string& path, const std::string& text) {
    if (text.size() > kLargestScript)
      refuse("{}: is too long for a script, and holds no log's arguments; check the file", path);
    placement_.add_words(shell::directives(text, "#SBATCH"), path, "slurm.");
    add_slurm_variables();
    shell::Script script = shell::follow(text, path, variables_, sourced_);
    for (const auto& entry : script.files) files_.written.insert(entry.first);
    files_.texts.merge(script.files);
    files_.taken_as_empty.merge(script.taken_as_empty);
    files_.sources = files_.sources || script.sources;
    for (const std::string& word : shell::directives(text, kAnnotation))
      files_.annotations.set(before(word, "="), after(word, "="));
    for (shell::Command& command : script.commands) {
      auto starter = std::ranges::find_if(command.words, is_starter);
      // Containers and their folders are often named for the engine too.
      while (command.words.end() - starter > 1 && starter[1] != "serve" &&
             is_among(last_part(*starter), "vllm", "sglang"))
        starter = std::find_if(starter + 1, command.words.end(), is_starter);
      if (!command.words.empty() && command.words[0] == "srun")
        placement_.add_words({command.words.begin() + 1, starter}, path, "slurm.");
      const bool is_other =
          !command.words.empty() && is_among(command.words[0], "pip", "pip3", "cp", "cd", "git");
      if (starter == command.words.end() || is_other) continue;
      command.words.erase(command.words.begin(), starter);
      commands_.emplace_back(path, std::move(command));
    }
  }

  // The launcher's own flags end at the program that it starts.
  static std::size_t start_of_program(const shell::Words& words) {
    for (std::size_t i = 0; i < words.size(); ++i) {
      if (words[i].ends_with(".py")) return i;
      const bool is_launcher =
          i + 1 < words.size() && words[i + 1].starts_with("torch.distributed");
      if (is_among(words[i], "-m", "--module") && !is_launcher) return i + 1;
      const bool follows_switch =
          i > 0 && (words[i - 1] == "--standalone" || !words[i - 1].starts_with('-'));
      if (last_part(words[0]) == "tune" && i > 1 && !words[i].starts_with('-') &&
          (follows_switch || contains(words[i - 1], "=")))
        return i;
      if (follows_switch && words[i].starts_with('\x01') && last_part(words[0]) == "torchrun")
        return i;
    }
    return 0;
  }

  void add_launch(const std::string& path, const shell::Command& command) {
    StatedLaunch launch{path, placement_};
    for (const std::string_view name : kEnvironment) {
      if (const auto value = command.variables.find(std::string(name)); value && !value->empty())
        launch.settings.set(fmt::format("env.{}", name), value->front(), path);
    }
    const std::span<const std::string> words = command.words;
    const std::size_t program = start_of_program(command.words);
    StatedSettings own;
    shell::Words others = own.add_words(words.first(program), path, "launcher.");
    const std::size_t first_loose = others.size() + (program > 0 ? 1 : 0);
    std::ranges::copy(own.add_words(words.subspan(program), path), std::back_inserter(others));

    std::string names;
    Value::List arguments;
    for (std::size_t i = 0; i < others.size(); ++i) {
      const std::optional<shell::Unknown> unknown = shell::Unknown::in(others[i]);
      const bool is_early = std::ranges::find(words, others[i]) - words.begin() < 3;
      if (unknown && unknown->marked() == others[i] && i >= first_loose && !is_early) {
        launch.loose.push_back(others[i]);
        continue;
      }
      arguments.emplace_back(others[i]);
      if (names.size() < 200) names += fmt::format("{} ", last_part(others[i]));
    }
    std::erase_if(names, [](char c) { return c < ' '; });

    // Flags override the files that they name, which override those beside them.
    StatedSettings named;
    for (const std::string& name : files_named(own, launch.settings, arguments)) {
      const std::string found = files_.locate(name, path);
      if (found.empty() && !name.ends_with(".py") && !shell::Unknown::in(name))
        launch.missing.push_back(name);
      if (!found.empty()) add_settings(found, files_.text_of(found), named);
    }
    for (const StatedSettings* layer : {&named, &beside_, &own}) {
      for (const auto& [key, setting] : layer->all())
        launch.settings.set(setting.spelling, setting.value, setting.file);
    }
    launch.settings.set("program", names, path);
    launch.settings.set("arguments", arguments, path);
    files_.launches.push_back(std::move(launch));
  }

  static shell::Words files_named(const StatedSettings& own, const StatedSettings& around,
                                  Value::List values) {
    shell::Words names;
    // Python alone may as well be preparing data, which is JSON too.
    if (values.size() > 1 && values[0].is<std::string>() && !contains(values[0].text(), "python") &&
        values.back().is<std::string>() && values.back().text().ends_with(".json"))
      names.push_back(values.back().text());
    for (const char* key :
         {"launcher.config_file", "env.config_file", "config", "config_file", "job.config_file",
          "extra_llm_api_options", "yaml_cfg", "accelerate_config"}) {
      for (const StatedSettings* settings : {&own, &around}) {
        if (const StatedSetting* setting = settings->find(key)) values.push_back(setting->value);
      }
    }
    for (const Value& value : values) {
      if (value.is<std::string>() &&
          std::ranges::count(kSettingFiles, extension_of(value.text())) > 0)
        names.push_back(value.text());
    }
    const StatedSetting* module = own.find("module");
    if (module != nullptr && module->value.is<std::string>())
      names.push_back(module->value.text() + ".py");
    return names;
  }

  const std::map<std::string, std::string>& given_;
  const Stacks& stacks_;
  shell::Variables variables_;
  StatedFiles files_;
  FileTexts sourced_;
  StatedSettings beside_;
  StatedSettings placement_;
  std::vector<std::pair<std::string, shell::Command>> commands_;
};

}  // namespace

std::string StatedFiles::locate(const std::string& name, const std::string& origin) const {
  if (texts.contains(name)) return name;
  if (origin.empty() || shell::Unknown::in(name)) return "";
  std::error_code ignored;
  fs::path folder = fs::path(origin).parent_path();
  // A repository's examples name their files from its root.
  for (int up = 0; up < 8; ++up, folder /= "..") {
    for (const fs::path& path : {fs::path(name), (folder / name).lexically_normal()}) {
      if (fs::is_regular_file(input_path(path), ignored)) return path;
    }
  }
  return "";
}

std::string StatedFiles::text_of(const std::string& path) const {
  if (const auto known = texts.find(path); known != texts.end()) return known->second;
  std::string text = read_text(path, kLargestStated);
  note_content(path, [] { return ""; });
  return text;
}

StatedFiles read_stated_files(const std::vector<std::string>& paths,
                              const std::map<std::string, std::string>& variables, FileTexts texts,
                              const Stacks& stacks) {
  LaunchReader reader(variables, std::move(texts), stacks);
  reader.read(paths);
  return reader.done(paths.front());
}

}  // namespace flopcast
