// nmt-plan: makes the choices of the recipes that come before training, or between two runs.
#include "base/diagnostics.h"
#include "checkpoint/run_folder.h"
#include "cli/command_line.h"
#include "report/history.h"
#include "train/plan/text_sizes.h"
#include "train/settings/config_file.h"

namespace nmt {
namespace {

// What is known of the training to come.
struct Training {
  int64_t pairs = 0;
  std::string config;

  void declare(Command& command) {
    command.number("--pairs", pairs, 1, 1e15, "How many pairs the corpus has").required();
    command.text("--config", "FILE", config, "The model's settings, as nmt-train --dry-run prints them");
  }

  train::SettingSet settings() const { return config.empty() ? train::SettingSet() : train::read_config_file(config); }
};

void choose_subwords(const Training& training, bool capitals, bool is_student) {
  const train::SettingSet settings = training.settings();
  const int32_t taught = train::subwords_for(training.pairs, {});
  int32_t size = settings.is_given(&train::Settings::width)
                     ? train::subwords_for(training.pairs, settings->width, is_student)
                     : taught;
  note("chose --vocab-size {} for {}", size,
       size < taught ? fmt::format("a model of width {}", settings->width) : format_count(training.pairs, "pair"));
  if (capitals) note("raised that to {}, to make room for capitals", size = train::with_room_for_capitals(size));
  print_result(fmt::format("{}\n", size));
}

void choose_student(const Training& training, const std::string& teacher, const train::StudentDemands& demands) {
  const train::SettingSet settings = training.settings();
  if (!settings.is_given(&train::Settings::width) || !settings.is_given(&train::Settings::layers))
    fail_usage("give --config with the width and layers of the largest student, as nmt-train --dry-run prints them");
  const train::Student student =
      train::fit_student(checkpoint::open_checkpoint(teacher).header().config,
                         {settings->width, settings->layers, train::subwords_for(training.pairs, {})}, demands);
  note("chose --width {} --layers {} --vocab-size {}, for about {:.1f} times the teacher's speed", student.width,
       student.layers, student.subwords, student.speedup);
  if (const double wanted = demands.speedup.value_or(train::usual_speedup); student.speedup < wanted) {
    note("that is less than {} times, but {}", wanted,
         student.width <= train::least_student_width
             ? "there is no smaller student"
             : "a smaller student would lose much quality; to have one all the same, give --speedup");
  }
  print_result(fmt::format("{} {} {}\n", student.width, student.layers, student.subwords));
}

void print_share(int64_t percent, double seconds, int64_t updates) {
  if (seconds > 0) print_result(fmt::format("--max-time\n{:.10g}s\n", seconds * static_cast<double>(percent) / 100));
  if (updates > 0) print_result(fmt::format("--max-updates\n{}\n", divide_up(updates * percent, 100)));
}

// Within a limit, the final model gets through fewer than twice the pairs that the reverse one did.
void print_useful_lines(const std::string& reverse_run) {
  print_result(fmt::format("{:.0f}\n", 2 * report::read_history(reverse_run).pairs));
}

int run(CommandLine& command) {
  Training training;
  bool capitals = false, is_student = false;
  Command subwords =
      command.subcommand("subwords", "Print how many subwords to learn",
                         "nmt-bpe learn train.tsv --vocab-size $(nmt-plan subwords --pairs 90000) -o bpe");
  training.declare(subwords);
  subwords.flag("--capitals", capitals, "Leave room for those of nmt-bpe learn --capitals");
  subwords.flag("--student", is_student, "Take fewer, for a model that is to translate fast");

  std::string teacher;
  double speedup = 0;
  int32_t vocabulary = 0;
  Command student = command.subcommand("student", "Print the width, layers and subwords of a faster model",
                                       "nmt-plan student teacher --pairs 90000 --config largest.toml --speedup 10");
  student.text("TEACHER", "CKPT", teacher, "The model to be faster than").required();
  training.declare(student);
  student.number("--speedup", speedup, 1, 1e6, "How many times as fast: 15, or less if quality would suffer");
  student.number("--vocab-size", vocabulary, 1, model::most_vocabulary, "The student's subwords, if they are settled");

  int64_t percent = 0, updates = 0;
  double seconds = 0;
  Command share = command.subcommand("share", "Print a part of nmt-train's limits, as its flags",
                                     "nmt-plan share 30 --max-time 1h30m");
  share.number("PERCENT", percent, 1, 100, "The part to take").required();
  share.option("--max-time", "TIME", "As in nmt-train",
               [&](const std::string& text) { seconds = parse_duration(text); });
  share.number("--max-updates", updates, 1, 1e12, "As in nmt-train");

  std::string reverse_run;
  Command lines = command.subcommand("lines", "Print how many lines are worth back-translating",
                                     "nmt-plan lines en-de/reverse/run");
  lines.text("RUN", "RUN", reverse_run, "The reverse model's run").required();
  command.parse();

  if (subwords.chosen()) {
    choose_subwords(training, capitals, is_student);
  } else if (student.chosen()) {
    choose_student(training, teacher,
                   {speedup > 0 ? std::optional(speedup) : std::nullopt,
                    vocabulary > 0 ? std::optional(vocabulary) : std::nullopt});
  } else if (share.chosen()) {
    print_share(percent, seconds, updates);
  } else if (lines.chosen()) {
    print_useful_lines(reverse_run);
  } else {
    fail_usage("name a subcommand: subwords, student, share or lines");
  }
  return 0;
}

}  // namespace
}  // namespace nmt

int main(int argc, char** argv) {
  return nmt::run_tool({"nmt-plan", "Makes the choices of the recipes that come before training, or between two runs.",
                        "nmt-plan subwords --pairs 90000"},
                       argc, argv, nmt::run);
}
