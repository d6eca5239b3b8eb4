#include "cli/command_line.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/resource.h>
#include <sysexits.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <csignal>

#include "base/error.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/machine.h"
#include "base/pipe_mark.h"
#include "base/thread.h"
#include "base/version.h"
#include "cli/cures.h"

namespace nmt::inline cli {
namespace {

std::string footer(const std::string& example) { return "Example:\n  " + example; }

std::vector<std::string> subcommand_names(CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::App* command : app.get_subcommands(std::function<bool(CLI::App*)>()))
    names.push_back(command->get_name());
  return names;
}

// The next file to be opened would take the number of a closed standard stream, and receive what is meant for that.
// /dev/null holds the number. It is opened the wrong way round, so that using the stream still fails.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
      fail_system("open", "/dev/null");
  }
}

// malloc reserves 64 MB of addresses for each thread's heap, which would use up a small `ulimit -v`.
void fit_heaps_to_address_limit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < rlim_t{64} << 30)
    mallopt(M_ARENA_MAX, 1 + static_cast<int>(limit.rlim_cur >> 30));
}

// Standard output, and the descriptors that a shell has put in place of >(COMMAND). Those of inputs do no harm.
std::vector<int> output_descriptors(const std::vector<std::string>& arguments) {
  std::vector<int> descriptors{STDOUT_FILENO};
  for (const std::string& argument : arguments) {
    for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
      const size_t at = argument.find(folder);
      if (at == std::string::npos) continue;
      int descriptor = -1;
      std::from_chars(&argument[at + folder.size()], argument.data() + argument.size(), descriptor);
      if (fcntl(descriptor, F_GETFD) >= 0) descriptors.push_back(descriptor);
    }
  }
  return descriptors;
}

// Prints the exception that is being handled, and returns the exit status for it.
int report_exception() {
  try {
    try {
      throw;
    } catch (const std::system_error& error) {
      // This is how std::async says it.
      if (error.code() == std::errc::resource_unavailable_try_again) fail_to_start_thread();
      throw;
    }
  } catch (const QuietExit& exit) {
    return exit.status;
  } catch (const Error& error) {
    report_diagnostic({Diagnostic::Level::error, error.what(), error.code});
    return dynamic_cast<const UsageError*>(&error) != nullptr ? 2 : 1;
  } catch (const std::bad_alloc&) {
    report_error("out of memory; use smaller settings, a larger machine, or a higher ulimit -v");
  } catch (const std::exception& error) {
    report_error(error.what());
  }
  return 1;
}

}  // namespace

Option Option::required() const { return Option(option_->required()); }

Option Option::repeatable() const {
  option_->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (option_->get_positional()) option_->expected(1, -1)->allow_extra_args();
  return *this;
}

Option Option::shows_default(const std::string& value) const { return Option(option_->default_str(value)); }

bool Option::given() const { return option_->count() > 0; }

Option Command::option(const std::string& names, const std::string& value_name, const std::string& help,
                       const Setter& set) {
  const std::string name = names.substr(names.rfind(',') + 1);
  const CLI::callback_t store = [name, set](const CLI::results_t& values) {
    try {
      for (const std::string& value : values) set(value);
    } catch (const UsageError& error) {
      fail_usage("{}: {}", name, error.what());
    }
    return true;
  };
  CLI::Option* made = app_->add_option(names, store, help);
  if (value_name != names) made->type_name(value_name);
  // The last value wins, so that a script's flags can be overridden by appending to them.
  if (!made->get_positional()) made->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  return Option(made);
}

Option Command::flag(const std::string& names, bool& value, const std::string& help) {
  return Option(app_->add_flag(names, value, help));
}

Option Command::flag(const std::string& names, const std::function<void()>& set, const std::string& help) {
  return Option(app_->add_flag_callback(names, set, help));
}

Option Command::text(const std::string& names, const std::string& value_name, std::string& value,
                     const std::string& help) {
  return option(names, value_name, help, [&value](const std::string& text) { value = text; }).shows_default(value);
}

Option Command::texts(const std::string& names, const std::string& value_name, std::vector<std::string>& values,
                      const std::string& help) {
  return option(names, value_name, help, [&values](const std::string& text) { values.push_back(text); }).repeatable();
}

Option Command::choice(const std::string& names, std::string& value, const std::vector<std::string>& choices,
                       const std::string& help) {
  return choice(names, choices, help, [&value](const std::string& text) { value = text; }).shows_default(value);
}

Option Command::choice(const std::string& names, const std::vector<std::string>& choices, const std::string& help,
                       const Setter& set) {
  return option(names, join_list(choices, "|"), help, [choices, set](const std::string& text) {
    check_choice(text, choices);
    set(text);
  });
}

Option Command::threads(int& value) {
  value = available_cores();
  return number("--threads", value, 1, 4096, "Threads to use; by default the cores in the affinity mask");
}

Command Command::subcommand(const std::string& name, const std::string& description, const std::string& example) {
  app_->require_subcommand(0, 1);
  return Command(app_->add_subcommand(name, description)->footer(footer(example)));
}

void Command::heading(const std::string& title) { app_->option_defaults()->group(title); }

bool Command::chosen() const { return app_->parsed(); }

std::string Command::shortest(double value) { return fmt::format("{:.7g}", value); }

CommandLine::CommandLine(const ToolInfo& info, std::vector<std::string> arguments)
    : Command(nullptr),
      owned_(std::make_unique<CLI::App>(info.description, info.name)),
      arguments_(std::move(arguments)) {
  app_ = owned_.get();
  app_->footer(footer(info.example));
  app_->set_version_flag("--version", fmt::format("{} {}", info.name, version()));
  app_->get_formatter()->column_width(34);
}

CommandLine::~CommandLine() = default;

void CommandLine::default_subcommand(const std::string& name) {
  std::vector<std::string> known = subcommand_names(*app_);
  known.insert(known.end(), {"-h", "--help", "--version"});
  if (arguments_.empty() || std::find(known.begin(), known.end(), arguments_.front()) == known.end()) {
    arguments_.insert(arguments_.begin(), name);
  }
}

void CommandLine::parse() {
  const std::vector<std::string> commands = subcommand_names(*app_);
  if (!commands.empty() && !arguments_.empty() && !arguments_.front().starts_with('-') &&
      std::find(commands.begin(), commands.end(), arguments_.front()) == commands.end()) {
    fail_usage("'{}' is not a command; give one of {}", arguments_.front(), join_list(commands, ", "));
  }
  try {
    app_->parse(std::vector<std::string>(arguments_.rbegin(), arguments_.rend()));
  } catch (const CLI::CallForHelp&) {
    const std::string help = app_->help();
    print_result(help.substr(0, help.find_last_not_of('\n') + 1) + '\n');
    throw QuietExit{0};
  } catch (const CLI::CallForVersion& version) {
    print_result(std::string(version.what()) + '\n');
    throw QuietExit{0};
  } catch (const CLI::ExtrasError&) {  // CLI11's own message lists them backwards.
    fail_usage("{} was not expected; see {} --help", join_list(app_->remaining(true), " "), tool_name());
  } catch (const CLI::ParseError& error) {
    fail_usage("{}; see {} --help", error.what(), tool_name());
  }
}

int run_tool(const ToolInfo& info, int argc, char** argv, const std::function<int(CommandLine&)>& body) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const std::vector<int> outputs = output_descriptors(arguments);
  for (const int output : outputs) mark_pipe_unfinished(output);
  open_console(info.name);
  offer_common_cures();
  // Both become errors of write(2), so that destructors remove partial outputs.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  std::signal(SIGBUS, [](int /*number*/) {
    constexpr std::string_view message =
        "a model's file was cut short while it was in use; replace it with mv, not cp\n";
    std::_Exit(write(STDERR_FILENO, message.data(), message.size()) < 0 ? EX_IOERR : EXIT_FAILURE);
  });
  // An exception that no one can catch, on another thread or inside a library, gets its one line too.
  std::set_terminate([] { std::current_exception() ? std::_Exit(report_exception()) : std::abort(); });
  int status = 0;
  try {
    occupy_closed_streams();
    fit_heaps_to_address_limit();
    CommandLine command_line(info, arguments);
    status = body(command_line);
    print_held_messages();
  } catch (...) {
    status = report_exception();
  }
  // A run that has stopped in order to be resumed has written all that it meant to.
  if (status == 0 || status == EX_TEMPFAIL) {
    for (const int output : outputs) mark_pipe_finished(output);
  }
  return status;
}

}  // namespace nmt::inline cli
