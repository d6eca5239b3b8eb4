// Flags, help and the shared `main` of every tool. CLI11 does the parsing, behind this header so that it compiles once.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/checks.h"
#include "base/names.h"
#include "base/units.h"
#include "cli/console.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace nmt::inline cli {

// A declared flag or argument.
class Option {
 public:
  explicit Option(CLI::Option* option) : option_(option) {}
  Option required() const;
  Option repeatable() const;
  // Shows a default in the help.
  Option shows_default(const std::string& value) const;
  bool given() const;

 private:
  CLI::Option* option_;
};

// A tool or one of its subcommands. `names` is "-o,--output" for a flag, or "FILE" for an argument.
// Values are stored during CommandLine::parse(); what a variable holds before that is its default.
class Command {
 public:
  using Setter = std::function<void(const std::string&)>;

  // A UsageError from `set` is reported with the flag's name.
  Option option(const std::string& names, const std::string& value_name, const std::string& help, const Setter& set);
  Option flag(const std::string& names, bool& value, const std::string& help);
  Option flag(const std::string& names, const std::function<void()>& set, const std::string& help);
  Option text(const std::string& names, const std::string& value_name, std::string& value, const std::string& help);
  Option texts(const std::string& names, const std::string& value_name, std::vector<std::string>& values,
               const std::string& help);
  Option choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                const std::string& help);

  // One of an enum's names, or "auto" for none.
  template <Named Enum>
  Option choice(const std::string& names, std::optional<Enum>& value, const std::string& help) {
    const auto set = [&value](const std::string& text) { value = value_named<Enum>(text); };
    return choice(names, all_names<Enum>("auto"), help, set).shows_default("auto");
  }
  Option choice(const std::string& names, const std::vector<std::string>& choices, const std::string& help,
                const Setter& set);

  // An integer or real number in [low, high].
  template <class T>
  Option number(const std::string& names, T& value, double low, double high, const std::string& help) {
    const Option made = option(names, std::is_integral_v<T> ? "N" : "X", help, [&value, low, high](const auto& text) {
      check_range(parse_number(text), low, high);
      value = std::is_integral_v<T> ? static_cast<T>(parse_integer(text)) : static_cast<T>(parse_number(text));
    });
    const auto start = static_cast<double>(value);
    return start >= low && start <= high ? made.shows_default(shortest(start)) : made;
  }

  // Declares --threads, and sets `value` to its default.
  Option threads(int& value);

  Command subcommand(const std::string& name, const std::string& description, const std::string& example);
  // Puts the flags declared from now on under this heading in the help.
  void heading(const std::string& title);
  // Whether this subcommand was named.
  bool chosen() const;

 protected:
  explicit Command(CLI::App* app) : app_(app) {}
  CLI::App* app_;

 private:
  static std::string shortest(double value);
};

struct ToolInfo {
  std::string name;
  std::string description;
  std::string example;  // ends the help
};

class CommandLine : public Command {
 public:
  CommandLine(const ToolInfo& info, std::vector<std::string> arguments);
  ~CommandLine();

  // Runs this subcommand unless the first argument names another, or asks for help or the version.
  void default_subcommand(const std::string& name);
  // Prints help or the version and exits, if asked to. Throws UsageError.
  void parse();

 private:
  std::unique_ptr<CLI::App> owned_;
  std::vector<std::string> arguments_;
};

// Runs `body`, and turns an exception into a one-line message and an exit status. If the tool fails, so does any
// other of our tools that reads its output from a pipe.
int run_tool(const ToolInfo& info, int argc, char** argv, const std::function<int(CommandLine&)>& body);

}  // namespace nmt::inline cli
