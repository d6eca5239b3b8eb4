#include "train/settings.h"

#include <algorithm>

#include "base/command_line.h"
#include "base/file.h"

namespace nmt::train {
namespace {

using Form = SettingInfo::Form;
using enum SettingInfo::Scope;
using Setter = std::function<void(Settings&, const std::string&)>;

// How a setting's text is checked and stored.
struct Reader {
  std::string value_name;
  Setter set;
  Form form = Form::value;
};

double number_within(const std::string& text, double low, double high) {
  const double value = parse_number(text);
  check_range(value, low, high);
  return value;
}

int64_t integer_within(const std::string& text, double low, double high) {
  number_within(text, low, high);
  return parse_integer(text);
}

template <class T>
Reader number(T Settings::*member, double low, double high) {
  return {std::is_integral_v<T> ? "N" : "X", [=](Settings& settings, const std::string& text) {
            settings.*member = std::is_integral_v<T> ? static_cast<T>(integer_within(text, low, high))
                                                     : static_cast<T>(number_within(text, low, high));
          }};
}

Reader size(int32_t model::ModelConfig::*member, int32_t low, int32_t high) {
  return {"N", [=](Settings& settings, const std::string& text) {
            settings.model.*member = static_cast<int32_t>(integer_within(text, low, high));
          }};
}

Reader path(std::string Settings::*member, const char* value_name) {
  return {value_name, [=](Settings& settings, const std::string& text) { settings.*member = text; }};
}

Reader one_of(const std::vector<std::string>& choices, const Setter& set) {
  return {join_list(choices, "|"), [=](Settings& settings, const std::string& text) {
            check_choice(text, choices);
            set(settings, text);
          }};
}

Reader choice(std::string Settings::*member, const std::vector<std::string>& choices) {
  return one_of(choices, path(member, "").set);
}

Reader folders(std::vector<std::string> Settings::*member, const char* value_name) {
  return {value_name, [=](Settings& settings, const std::string& text) { settings.*member = split_list(text); },
          Form::list};
}

Reader flag(bool Settings::*member) {
  const Setter set = [=](Settings& settings, const std::string& text) { settings.*member = text == "true"; };
  return {"", one_of({"true", "false"}, set).set, Form::flag};
}

Reader span(Span Settings::*member) {
  return {"SPAN", [=](Settings& settings, const std::string& text) { settings.*member = Span::parse(text); }};
}

double positive_duration(const std::string& text) {
  const double seconds = parse_duration(text);
  if (seconds <= 0) fail_usage("give a duration above 0");
  return seconds;
}

class TableMaker {
 public:
  void heading(const char* title) { heading_ = title; }
  // `name` may start with a letter and a comma.
  void add(std::string_view name, SettingInfo::Scope scope, const Reader& reader, const char* default_text,
           const char* help) {
    const bool lettered = name[1] == ',';
    table.push_back({std::string(name.substr(lettered ? 2 : 0)), std::string(name.substr(0, lettered ? 1 : 0)),
                     reader.value_name, help, heading_, default_text, reader.form, scope, reader.set});
  }
  std::vector<SettingInfo> table;

 private:
  std::string heading_;
};

using S = Settings;
using Text = const std::string&;

void add_files_and_model(TableMaker& t) {
  t.heading("Files");
  t.add("data", run, folders(&S::data, "DIR[:REPEATS]"), "",
        "Training shards, and how often an epoch sees them; may be repeated");
  t.add("valid", run, folders(&S::valid, "DIR"), "", "Validation shards; of several, the first decides what is best");
  t.add("o,output", rank, path(&S::run, "RUN"), "", "The run folder. If it holds a checkpoint, the run resumes");
  t.add("m,model", job, path(&S::tokenizer, "BPE"), "", "The tokenizer, for shards that were made without --vocab");
  t.add("config", rank, path(&S::config_file, "FILE"), "",
        "Settings in TOML, named as these flags are; a flag beats them");
  t.add("init-from", job, path(&S::init_from, "CKPT"), "",
        "Fine-tune: start from these weights, with their model and tokenizer");

  t.heading("Model (the preset gives the defaults)");
  t.add("arch", fixed, choice(&S::arch, {"tiny", "small", "base", "big", "lstm"}), "",
        "The preset; by default chosen from the size of the corpus");
  t.add("layers", fixed, size(&model::ModelConfig::encoder_layers, 1, model::most_layers), "",
        "Layers of the encoder, and of the decoder");
  t.add("decoder-layers", fixed, size(&model::ModelConfig::decoder_layers, 1, model::most_layers), "",
        "Layers of the decoder, if not as many");
  t.add("width", fixed, size(&model::ModelConfig::width, 4, model::most_width), "", "Size of the embeddings");
  t.add("ffn", fixed, size(&model::ModelConfig::ffn, 0, model::most_ffn), "",
        "Size of the feed-forward layers; an LSTM has one, or with 0 none");
  t.add("heads", fixed, size(&model::ModelConfig::heads, 0, model::most_width), "",
        "Attention heads; 0 gives an LSTM with no attention");
  t.add("norm", fixed,
        one_of({"pre", "post"},
               [](S& s, Text text) { s.model.norm = text == "pre" ? model::NormPlace::pre : model::NormPlace::post; }),
        "pre", "Where the layer norms stand");
  t.add("max-length", fixed, size(&model::ModelConfig::max_length, 1, model::most_length), "256",
        "Skip pairs with more pieces than this on a side");
}

void add_recipe(TableMaker& t) {
  t.heading("Recipe (the preset gives the defaults)");
  t.add("seed", fixed, number(&S::seed, 0, 9e18), "1", "For the first weights, the order of the data, and dropout");
  t.add("batch-tokens", run, number(&S::batch_tokens, 1, 1 << 28), "", "Target tokens an update, over all ranks");
  t.add("no-shuffle", fixed, flag(&S::no_shuffle), "false", "Read the pairs in their stored order");
  t.add("optimizer", fixed, choice(&S::optimizer, {"muon", "adamw", "adam"}), "",
        "Muon for the inner matrices, or Adam with decoupled weight decay for all");
  t.add("lr", run, {"PEAK", [](S& s, Text text) { s.schedule.peak = number_within(text, 0, 1e30); }}, "",
        "The highest learning rate");
  t.add("scale-lr", run, flag(&S::scale_lr), "false",
        "Scale the rate by the root of --batch-tokens over the preset's, at most 2 times");
  t.add("schedule", run,
        one_of({"inverse-sqrt", "linear", "constant"}, [](S& s, Text text) { s.schedule.kind = text; }), "",
        "The rate after the warm-up; linear reaches 0 at the limit");
  t.add("warmup", run,
        {"N|auto", [](S& s, Text text) { s.schedule.warmup = text == "auto" ? -1 : integer_within(text, 0, 1e12); }},
        "", "Updates of rising rate; auto fits them to the limit");
  t.add("beta1", run, number(&S::beta1, 0, 0.99999), "0.9", "Adam's decay of the mean gradient");
  t.add("beta2", run, number(&S::beta2, 0, 0.99999), "", "Adam's decay of the mean square");
  t.add("epsilon", run, number(&S::epsilon, 1e-18, 1), "", "Added to Adam's denominator");
  t.add("weight-decay", run, number(&S::weight_decay, 0, 10), "", "Decoupled weight decay");
  t.add("clip", run, number(&S::clip, 0, 1e30), "", "The largest gradient norm; 0 for no limit");
  t.add("dropout", run,
        {"P|auto",
         [](S& s, Text text) { s.dropout = text == "auto" ? -1 : static_cast<float>(number_within(text, 0, 0.99)); }},
        "", "On embeddings and residual branches; auto grows with the epochs");
  t.add("attention-dropout", run, number(&S::attention_dropout, 0, 0.99), "", "On attention weights");
  t.add("ffn-dropout", run, number(&S::ffn_dropout, 0, 0.99), "", "Inside the feed-forward layers");
  t.add("word-dropout", run, number(&S::word_dropout, 0, 0.99), "0",
        "The share of input pieces to hide, on both sides");
  t.add("label-smoothing", run, number(&S::label_smoothing, 0, 0.99), "0.1",
        "The share of each target that is spread over the vocabulary");
}

void add_limits(TableMaker& t) {
  t.heading("Limits and saving (a SPAN is 1000 updates, 30m or 1epoch)");
  t.add("max-updates", run,
        {"N", [](S& s, Text text) { s.limits.updates = static_cast<double>(integer_within(text, 1, 1e12)); }}, "",
        "End the run after this many updates");
  t.add("max-epochs", run, {"X", [](S& s, Text text) { s.limits.epochs = number_within(text, 1e-9, 1e9); }}, "",
        "... or epochs; with no limit, chosen from the size of the corpus");
  t.add("max-time", run, {"TIME", [](S& s, Text text) { s.limits.seconds = positive_duration(text); }}, "",
        "... or time, such as 2h, over all its jobs");
  t.add("patience", run, number(&S::patience, 0, 1e9), "0",
        "... or validations in a row with no new best; 0 for never");
  t.add("stop-after", job, span(&S::stop_after), "", "Pause this job: save, and exit with status 75");
  t.add("save-every", run, span(&S::save_every), "10m", "Between checkpoints; a best validation also saves one");
  t.add("valid-every", run, span(&S::valid_every), "",
        "Between validations; by default an epoch, within 200 to 2,000 updates");
  t.add("log-every", run, span(&S::log_every), "10s", "Between log lines");
  t.add("valid-metric", fixed, choice(&S::valid_metric, {"loss", "bleu"}), "loss", "What makes a checkpoint the best");
  t.add("keep-last", run, number(&S::keep_last, 1, 1e9), "5", "How many of the newest checkpoints to keep");
  t.add("keep-best", run, number(&S::keep_best, 0, 1e4), "3", "How many of the best to keep as well");
}

void add_machines(TableMaker& t) {
  t.heading("Devices and ranks");
  t.add("device", job, choice(&S::device, {"auto", "cpu", "cuda"}), "auto", "Auto takes a GPU if there is one");
  t.add("threads", rank, number(&S::threads, 1, 4096), "",
        "By default the cores in the affinity mask, shared among the host's ranks");
  t.add("precision", run, choice(&S::precision, {"auto", "fp32", "bf16", "fp16", "int16"}), "auto",
        "Of activations and working weights; int16 keeps fp32, and multiplies as integers");
  t.add("micro-tokens", run, number(&S::micro_tokens, 1, 1 << 20), "",
        "The most tokens on each side of one pass; by default what suits the device");
  t.add("loss-scale", run, number(&S::loss_scale, 1, 1e30), "16384", "With fp16: the first loss scale");
  t.add("loss-scale-window", run, number(&S::loss_scale_window, 1, 1e9), "2000",
        "With fp16: clean updates before the scale doubles");
  t.add("wire", run, choice(&S::wire, {"auto", "bf16", "fp16", "fp32"}), "auto",
        "The type that gradients travel in; auto follows --precision");
  t.add("no-overlap", job, flag(&S::no_overlap), "false", "Communicate only between the passes, for comparison");
  t.add("balance", job, flag(&S::balance), "false", "Give faster ranks more of each update");
  t.add("local-steps", fixed, number(&S::local_steps, 0, 1e6), "0",
        "For very slow links: updates on each rank alone between outer steps");
  t.add("outer-lr", run, number(&S::outer_lr, 0, 100), "0.8",
        "With --local-steps: the rate of the outer Nesterov step");
  t.add("outer-momentum", run, number(&S::outer_momentum, 0, 0.999), "0.2", "With --local-steps: its momentum");
  t.add("trace", job, path(&S::trace, "FIRST:LAST"), "", "Write a timeline of these updates, for Chrome or Perfetto");
  t.add("timeout", job, {"TIME", [](S& s, Text text) { s.timeout = std::max(positive_duration(text), 1.0); }}, "10m",
        "End the job if a rank is silent, or none makes progress, for this long");
}

}  // namespace

const std::vector<SettingInfo>& setting_table() {
  static const std::vector<SettingInfo> table = [] {
    TableMaker maker;
    add_files_and_model(maker);
    add_recipe(maker);
    add_limits(maker);
    add_machines(maker);
    return maker.table;
  }();
  return table;
}

const SettingInfo* find_setting(const std::string& name) {
  const auto& table = setting_table();
  const auto found =
      std::find_if(table.begin(), table.end(), [&](const SettingInfo& info) { return info.name == name; });
  return found == table.end() ? nullptr : &*found;
}

void declare_settings(Command& command, Fields& given) {
  for (const SettingInfo& info : setting_table()) {
    command.heading(info.heading);
    const std::string names = (info.letter.empty() ? "--" : "-" + info.letter + ",--") + info.name;
    if (info.form == Form::flag) {
      command.flag(
          names, [&] { given[info.name] = "true"; }, info.help);
      continue;
    }
    const Option option = command.option(names, info.value_name, info.help, [&](const std::string& text) {
      if (text.empty() || text.find('\n') != std::string::npos) fail_usage("the value must be one line, and not empty");
      Settings scratch;
      info.set(scratch, text);
      std::string& field = given[info.name];
      field = info.form == Form::list && !field.empty() ? join_list({field, text}) : text;
    });
    info.form == Form::list ? option.repeatable() : option.shows_default(info.default_text);
  }
}

Settings parse_settings(const Fields& fields) {
  Settings settings;
  for (const SettingInfo& info : setting_table()) {
    const auto found = fields.find(info.name);
    const std::string& text = found == fields.end() ? info.default_text : found->second;
    try {
      if (!text.empty()) info.set(settings, text);
    } catch (const UsageError& error) {
      fail_usage("--{}: {}", info.name, error.what());
    }
  }
  if (settings.model.decoder_layers == 0) settings.model.decoder_layers = settings.model.encoder_layers;
  if (settings.arch == "lstm") settings.model.architecture = model::Architecture::lstm;
  return settings;
}

std::pair<std::string, double> parse_data_argument(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || is_folder(text) || text.find('/', colon) != std::string::npos) return {text, 1};
  try {
    return {text.substr(0, colon), number_within(text.substr(colon + 1), 1e-6, 1e4)};
  } catch (const UsageError& error) {
    fail_usage("--data {}: after the colon, {}", text, error.what());
  }
}

}  // namespace nmt::train
