#include "train/settings/flags.h"

#include <algorithm>

#include "base/checks.h"
#include "base/fields.h"
#include "base/file.h"
#include "base/units.h"

namespace nmt::train {
namespace {

using enum Flag::Scope;
using S = Settings;

// How the text of a flag becomes a typed value. Every reader throws UsageError.
template <class T>
struct Reader {
  std::string value_name;  // for the help
  std::function<T(const std::string&)> parse;
  Flag::Form form = Flag::Form::value;
};

double number_within(const std::string& text, double low, double high) {
  const double value = parse_number(text);
  check_range(value, low, high);
  return value;
}

DataFolder parse_data_folder(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || is_folder(text) || text.find('/', colon) != std::string::npos) return {text};
  try {
    return {text.substr(0, colon), number_within(text.substr(colon + 1), 1e-6, 1e4)};
  } catch (const UsageError& error) {
    fail_usage("after the colon of {}, {}", text, error.what());
  }
}

UpdateRange parse_update_range(const std::string& text) {
  constexpr int64_t most_updates = 1000;
  UpdateRange range;
  if (const size_t colon = text.find(':'); colon != std::string::npos) {
    try {
      range = {parse_integer(text.substr(0, colon)), parse_integer(text.substr(colon + 1))};
    } catch (const UsageError&) {
      range = {};
    }
  }
  if (range.first < 1 || range.last < range.first)
    fail_usage("'{}' is not a range of updates such as 10:12; the first update is 1", text);
  if (range.last - range.first >= most_updates)
    fail_usage("{} is more than {}; a few show as much", text, format_count(most_updates, "update"));
  return range;
}

Reader<int64_t> integer(double low, double high) {
  return {"N", [=](const std::string& text) {
            number_within(text, low, high);
            return parse_integer(text);
          }};
}

Reader<double> number(double low, double high, const char* value_name = "X") {
  return {value_name, [=](const std::string& text) { return number_within(text, low, high); }};
}

// In seconds, and at least `least` of them.
Reader<double> duration(double least = 0) {
  return {"TIME", [=](const std::string& text) {
            const double seconds = parse_duration(text);
            if (seconds <= 0) fail_usage("give a duration above 0");
            return std::max(seconds, least);
          }};
}

Reader<bool> toggle() {
  const auto parse = [](const std::string& text) {
    check_choice(text, {"true", "false"});
    return text == "true";
  };
  return {"", parse, Flag::Form::toggle};
}

Reader<Interval> interval() { return {"SPAN", Interval::parse}; }

Reader<std::string> word(const char* value_name) { return {value_name, std::identity()}; }

Reader<std::vector<std::string>> words(const char* value_name) { return {value_name, split_list, Flag::Form::list}; }

Reader<std::vector<DataFolder>> data_folders() {
  const auto parse = [](const std::string& text) {
    std::vector<DataFolder> folders;
    for (const std::string& item : split_list(text)) folders.push_back(parse_data_folder(item));
    return folders;
  };
  return {"DIR[:REPEATS]", parse, Flag::Form::list};
}

template <Named Enum>
Reader<Enum> one_of() {
  return {join_list(all_names<Enum>(), "|"), [](const std::string& text) {
            check_choice(text, all_names<Enum>());
            return value_named<Enum>(text).value_or(Enum{});
          }};
}

template <Named Enum>
Reader<std::optional<Enum>> auto_or_one_of() {
  return {join_list(all_names<Enum>("auto"), "|"), [](const std::string& text) {
            check_choice(text, all_names<Enum>("auto"));
            return value_named<Enum>(text);
          }};
}

template <class T>
Reader<std::optional<T>> or_auto(const Reader<T>& reader) {
  return {reader.value_name + "|auto", [reader](const std::string& text) {
            return text == "auto" ? std::nullopt : std::optional(reader.parse(text));
          }};
}

struct FlagTable {
  // `name` may start with a letter and a comma.
  template <class T, class Parsed>
  void add(std::string_view name, Flag::Scope scope, T Settings::*member, const Reader<Parsed>& reader,
           const char* default_text, const char* help) {
    const bool lettered = name[1] == ',';
    flags.push_back({std::string(name.substr(lettered ? 2 : 0)), std::string(name.substr(0, lettered ? 1 : 0)),
                     reader.value_name, help, heading, default_text, reader.form, scope, place_of(member),
                     [=](Settings& settings, const std::string& text) { settings.*member = T(reader.parse(text)); },
                     [=](const Settings& a, const Settings& b) { return a.*member == b.*member; }});
  }

  std::string heading;
  std::vector<Flag> flags;
};

void add_files(FlagTable& t) {
  t.heading = "Files";
  t.add("data", run, &S::data, data_folders(), "",
        "Training shards, and how often an epoch sees them; may be repeated");
  t.add("valid", run, &S::valid, words("DIR"), "", "Validation shards; of several, the first decides what is best");
  t.add("langs", run, &S::languages, Reader<checkpoint::Languages>{"SRC,TGT", checkpoint::parse_languages}, "",
        "The languages that the model states, such as en,de; by default those of the shards");
  t.add("o,output", rank, &S::run, word("RUN"), "", "The run folder. If it holds a checkpoint, the run resumes");
  t.add("m,model", job, &S::tokenizer, word("BPE"), "", "The tokenizer, for shards that were made without --vocab");
  t.add("config", rank, &S::config_file, word("FILE"), "",
        "Settings in TOML, named as these flags are; a flag beats them");
  t.add("init-from", job, &S::init_from, word("CKPT"), "",
        "Fine-tune: start from these weights, with their model and tokenizer");
  t.add("dry-run", job, &S::dry_run, toggle(), "false",
        "Print the settings, with all that is chosen, and do not train");
}

void add_model(FlagTable& t) {
  t.heading = "Model (the preset gives the defaults)";
  t.add("arch", fixed, &S::arch, one_of<Preset>(), "",
        "The preset. Auto, the default, fits the model to the corpus, the limit and the devices");
  t.add("layers", fixed, &S::layers, integer(1, model::most_layers), "", "Layers of the encoder, and of the decoder");
  t.add("decoder-layers", fixed, &S::decoder_layers, integer(1, model::most_layers), "",
        "Layers of the decoder, if not as many");
  t.add("width", fixed, &S::width, integer(4, model::most_width), "", "Size of the embeddings");
  t.add("ffn", fixed, &S::ffn, integer(0, model::most_ffn), "",
        "Size of the feed-forward layers; an LSTM has one, or with 0 none");
  t.add("heads", fixed, &S::heads, integer(0, model::most_width), "",
        "Attention heads; 0 gives an LSTM with no attention");
  t.add("norm", fixed, &S::norm, one_of<model::NormPlace>(), "pre", "Where the layer norms stand");
  t.add("max-length", fixed, &S::max_length, integer(1, model::most_length), "256",
        "Skip pairs with more subwords than this on a side");
}

void add_recipe(FlagTable& t) {
  const Reader<double> share = number(0, 0.99);
  t.heading = "Recipe (the preset gives the defaults)";
  t.add("freeze", fixed, &S::freeze, words("encoder|embeddings|PATTERN"), "",
        "Leave these parameters as they are; may be repeated");
  t.add("adapter-rank", fixed, &S::adapter_rank, integer(0, 1024), "",
        "Fine-tune through low-rank adapters; 0 trains the weights themselves");
  t.add("seed", fixed, &S::seed, integer(0, 9e18), "1", "For the first weights, the order of the data, and dropout");
  t.add("batch-tokens", run, &S::batch_tokens, integer(1, 1 << 28), "", "Target tokens an update, over all ranks");
  t.add("no-shuffle", fixed, &S::no_shuffle, toggle(), "false", "Read the pairs in their stored order");
  t.add("optimizer", fixed, &S::optimizer, one_of<OptimizerKind>(), "",
        "Muon for the inner matrices, or Adam with decoupled weight decay for all");
  t.add("lr", run, &S::lr, number(0, 1e30, "PEAK"), "", "The highest learning rate");
  t.add("scale-lr", run, &S::scale_lr, toggle(), "false",
        "Scale the rate by the root of --batch-tokens over the preset's, at most 2 times");
  t.add("lr-by-size", fixed, &S::lr_by_size, number(0, 1, "POWER"), "0",
        "In fine-tuning, give each tensor a rate that grows with this power of its weights' size");
  t.add("adam-factor", run, &S::adam_factor, number(1e-3, 1e3), "2",
        "With Muon: the rate of embeddings and vectors over --lr; --arch auto fits it");
  t.add("schedule", run, &S::schedule, one_of<Decay>(), "",
        "The rate after the warm-up; linear reaches 0 at the limit");
  t.add("warmup", run, &S::warmup, or_auto(integer(0, 1e12)), "",
        "Updates of rising rate; auto fits them to the limit");
  t.add("beta1", run, &S::beta1, number(0, 0.99999), "", "Adam's decay of the mean gradient");
  t.add("beta2", run, &S::beta2, number(0, 0.99999), "", "Adam's decay of the mean square");
  t.add("epsilon", run, &S::epsilon, number(1e-18, 1), "", "Added to Adam's denominator");
  t.add("weight-decay", run, &S::weight_decay, number(0, 10), "", "Decoupled weight decay");
  t.add("embedding-decay", run, &S::embedding_decay, number(0, 100), "1",
        "With Muon: how many times as fast as the matrices the embeddings decay; --arch auto fits it");
  t.add("clip", run, &S::clip, number(0, 1e30), "", "The largest gradient norm; 0 for no limit");
  t.add("dropout", run, &S::dropout, or_auto(number(0, 0.99, "P")), "",
        "On embeddings and residual branches; auto grows with the epochs");
  t.add("attention-dropout", run, &S::attention_dropout, share, "", "On attention weights");
  t.add("ffn-dropout", run, &S::ffn_dropout, share, "", "Inside the feed-forward layers");
  t.add("word-dropout", run, &S::word_dropout, share, "0", "The share of input subwords to hide, on both sides");
  t.add("label-smoothing", run, &S::label_smoothing, share, "0.1",
        "The share of each target that is spread over the vocabulary");
  t.add("softmax-share", run, &S::softmax_share, number(0.001, 1, "P"), "",
        "Train faster: score only the subwords of an update's targets, and this share of the others");
}

void add_transforms(FlagTable& t) {
  const auto augment = [](const std::string& text) { return corpus::AugmentRates::parse(split_list(text)); };
  t.heading = "Transforms of the training pairs";
  t.add("augment", run, &S::augment, Reader<corpus::AugmentRates>{"NAME[:RATE]", augment, Flag::Form::list}, "",
        "all, or capitals, title, punctuation, typos, words or copy; may be repeated");
  t.add("bpe-dropout", run, &S::bpe_dropout, number(0, 1, "P"), "0",
        "Cut words anew in each epoch, leaving out each merge with this chance");
  t.add("both-directions", run, &S::both_directions, number(0, 1e9, "EPOCHS"), "0",
        "Swap source and target in half of the pairs, for this many epochs at the start");
}

void add_limits(FlagTable& t) {
  t.heading = "Limits and saving (a SPAN is 1000 updates, 30m or 1epoch)";
  t.add("max-updates", run, &S::max_updates, integer(1, 1e12), "", "End the run after this many updates");
  t.add("max-epochs", run, &S::max_epochs, number(1e-9, 1e9), "",
        "... or epochs; with no limit, chosen from the size of the corpus");
  t.add("max-time", run, &S::max_seconds, duration(), "", "... or time, such as 2h, over all its jobs");
  t.add("patience", run, &S::patience, integer(0, 1e9), "0",
        "... or validations in a row with no new best; 0 for never");
  t.add("stop-after", job, &S::stop_after, interval(), "", "Pause this job: save, and exit with status 75");
  t.add("save-every", run, &S::save_every, interval(), "10m", "Between checkpoints; a best validation also saves one");
  t.add("valid-every", run, &S::valid_every, or_auto(interval()), "auto",
        "Between validations; auto fits them into 3% of the run");
  t.add("log-every", run, &S::log_every, interval(), "10s", "Between log lines");
  t.add("valid-metric", fixed, &S::valid_metric, one_of<checkpoint::Metric>(), "loss",
        "What makes a checkpoint the best");
  t.add("keep-last", run, &S::keep_last, integer(1, 1e9), "5", "How many of the newest checkpoints to keep");
  t.add("keep-best", run, &S::keep_best, integer(0, 1e4), "3", "How many of the best to keep as well");
}

void add_machines(FlagTable& t) {
  t.heading = "Devices and ranks";
  t.add("device", job, &S::device, auto_or_one_of<device::DeviceKind>(), "auto", "Auto takes a GPU if there is one");
  t.add("threads", rank, &S::threads, integer(1, 4096), "",
        "By default the physical cores in the affinity mask, shared among the host's ranks");
  t.add("precision", run, &S::precision, auto_or_one_of<device::Precision>(), "auto",
        "Of activations and working weights; int16 and int8 keep fp32, and multiply as integers");
  t.add("micro-tokens", run, &S::micro_tokens, integer(1, 1 << 20), "",
        "The most tokens on each side of a micro-batch; by default what suits the device");
  t.add("loss-scale", run, &S::loss_scale, number(1, 1e30), "128", "With fp16: the first scale of each token's loss");
  t.add("loss-scale-window", run, &S::loss_scale_window, integer(1, 1e9), "2000",
        "With fp16: clean updates before the scale doubles");
  t.add("wire", run, &S::wire, auto_or_one_of<comm::Wire>(), "auto",
        "What gradients and weights travel in; between hosts auto is 16 bits, and int8 halves that");
  t.add("no-overlap", job, &S::no_overlap, toggle(), "false", "Do not communicate while computing, for comparison");
  t.add("balance", job, &S::balance, toggle(), "false", "Give faster ranks more of each update");
  t.add("local-steps", run, &S::local_steps, or_auto(integer(0, 1e6)), "0",
        "For slow links: updates between two merges of the hosts' weights; auto under --max-time");
  t.add("outer-lr", run, &S::outer_lr, number(0, 100), "1", "With --local-steps: the rate of the outer Nesterov step");
  t.add("outer-momentum", run, &S::outer_momentum, number(0, 0.999), "0", "With --local-steps: its momentum");
  t.add("trace", job, &S::trace, Reader<UpdateRange>{"FIRST:LAST", parse_update_range}, "",
        "Write a timeline of these updates, for Chrome or Perfetto");
  t.add("timeout", job, &S::timeout, duration(1), "10m",
        "End the job if a rank is silent, or none makes progress, for this long");
}

}  // namespace

const std::vector<Flag>& all_flags() {
  static const std::vector<Flag> flags = [] {
    FlagTable table;
    for (const auto add : {add_files, add_model, add_recipe, add_transforms, add_limits, add_machines}) add(table);
    return table.flags;
  }();
  return flags;
}

const Flag* find_flag(const std::string& name) {
  const auto found = std::ranges::find(all_flags(), name, &Flag::name);
  return found == all_flags().end() ? nullptr : &*found;
}

const Flag& flag_at(size_t place) { return *std::ranges::find(all_flags(), place, &Flag::place); }

}  // namespace nmt::train
