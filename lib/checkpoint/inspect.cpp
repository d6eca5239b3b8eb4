#include "checkpoint/inspect.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/units.h"
#include "tokenizer/imported_file.h"
#include "tokenizer/tokenizer.h"

namespace nmt::checkpoint {
namespace {

struct Statistics {
  double mean = 0, deviation = 0, least = 0, most = 0;
};

// Also checks the checksum of a tensor that holds no numbers.
std::optional<Statistics> statistics_of(const Checkpoint& checkpoint, const TensorInfo& tensor) {
  if (tensor.dtype == "U8") {
    checkpoint.read_bytes(tensor);
    return std::nullopt;
  }
  std::vector<float> values;
  checkpoint.read_floats(tensor, values);
  const auto count = static_cast<double>(values.size());
  double sum = 0, squares = 0;
  for (const float value : values) sum += value;
  const double mean = sum / count;
  for (const float value : values) squares += (value - mean) * (value - mean);
  const auto [least, most] = std::minmax_element(values.begin(), values.end());
  return Statistics{mean, std::sqrt(squares / count), *least, *most};
}

std::string role_of(const TensorInfo& tensor) {
  return tensor.name.starts_with("model.")          ? "weights"
         : tensor.name.starts_with("adapter.")      ? "adapters"
         : tensor.name.starts_with("tokenizer.")    ? "tokenizer"
         : tensor.name.starts_with(scales_name("")) ? "scales"
                                                    : "optimizer";
}

// "encoder.layers.3", "encoder.layer_norm" or "shared", for a weight or its optimizer state; else empty.
std::string layer_of(const TensorInfo& tensor) {
  constexpr std::string_view model = "model.", layers = ".layers.";
  const size_t start = tensor.name.find(model);
  if (start == std::string::npos) return "";
  const std::string name = tensor.name.substr(start + model.size());
  const size_t numbered = name.find(layers);
  return name.substr(0, numbered == std::string::npos ? name.rfind('.') : name.find('.', numbered + layers.size()));
}

double bytes_a_parameter(const Checkpoint& checkpoint) {
  return static_cast<double>(checkpoint.file_bytes()) / static_cast<double>(checkpoint.layout().parameter_count());
}

// Empty for a model that nmt-train started. It is not in the header.
Fields imported_fields(const Checkpoint& checkpoint) {
  const tokenizer::Lexicon lexicon = checkpoint.read_lexicon();
  if (!lexicon.is_imported()) return {};
  const tokenizer::ImportedFile& file = *lexicon.imported();
  return {{"family", std::string(name_of(file.family))}, {"prefix", file.prefix}, {"target_tag", file.target_tag}};
}

std::string tensor_table(const Checkpoint& checkpoint, bool statistics) {
  size_t width = 0;
  for (const TensorInfo& tensor : checkpoint.tensors())
    width = std::max(width, std::min<size_t>(tensor.name.size(), 100));
  std::string text = fmt::format("{:<{}} {:>13} {:>5} {:>13}", "variable", width, "shape", "type", "bytes");
  if (statistics) text += fmt::format(" {:>10} {:>10} {:>10} {:>10}", "mean", "std", "min", "max");
  for (const TensorInfo& tensor : checkpoint.tensors()) {
    text += fmt::format("\n{:<{}} {:>13} {:>5} {:>13}", tensor.name, width, shape_text(tensor.shape), tensor.dtype,
                        format_count(tensor.bytes()));
    if (const auto found = statistics ? statistics_of(checkpoint, tensor) : std::nullopt) {
      text += fmt::format(" {:>10.3g} {:>10.3g} {:>10.3g} {:>10.3g}", found->mean, found->deviation, found->least,
                          found->most);
    }
  }
  return text + "\n";
}

std::string totals_table(const char* title, const std::vector<Total>& totals, uint64_t file_bytes) {
  std::string text =
      fmt::format("\n{:<22} {:>8} {:>13} {:>10} {:>7}\n", title, "tensors", "parameters", "size", "share");
  for (const Total& total : totals) {
    text += fmt::format("{:<22} {:>8} {:>13} {:>10} {:>6.1f}%\n", total.name, total.tensors,
                        format_count(total.parameters), format_bytes(total.bytes),
                        100 * static_cast<double>(total.bytes) / static_cast<double>(file_bytes));
  }
  return text;
}

std::string describe_traits(const Traits& traits) {
  const auto seen = [](bool knows) { return knows ? "seen" : "not seen"; };
  return fmt::format("languages   {}\ntext        printf formats {}, Moses' escapes {}\n",
                     Languages{traits.source_language, traits.target_language}.text(), seen(traits.knows_formats),
                     seen(traits.knows_escapes));
}

}  // namespace

std::string shape_text(const std::vector<int64_t>& shape) { return fmt::to_string(fmt::join(shape, " x ")); }

std::vector<Total> totals_by(std::span<const TensorInfo> tensors, std::string (*group_of)(const TensorInfo&)) {
  std::vector<Total> totals;
  std::map<std::string, size_t> places;
  for (const TensorInfo& tensor : tensors) {
    const std::string name = group_of(tensor);
    if (name.empty()) continue;
    if (places.emplace(name, totals.size()).second) totals.push_back({name});
    Total& total = totals[places[name]];
    ++total.tensors;
    total.bytes += tensor.bytes();
    if (role_of(tensor) == "weights") total.parameters += tensor.elements();
  }
  return totals;
}

std::string inspect_as_text(const Checkpoint& checkpoint, bool statistics) {
  const CheckpointHeader& header = checkpoint.header();
  std::string text = tensor_table(checkpoint, statistics);
  text += totals_table("layer", totals_by(checkpoint.tensors(), layer_of), checkpoint.file_bytes());
  text += totals_table("role", totals_by(checkpoint.tensors(), role_of), checkpoint.file_bytes());
  text += "\nconfiguration\n";
  for (const auto& [name, value] : config_fields(header.config)) text += fmt::format("  {} = {}\n", name, value);
  if (const Fields imported = statistics ? imported_fields(checkpoint) : Fields{}; !imported.empty()) {
    text += "\nimported\n";
    for (const auto& [name, value] : imported) text += fmt::format("  {} = {}\n", name, value);
  }
  text += "\ntraining settings\n";
  for (const auto& [name, value] : header.settings)
    text += fmt::format("  {} = {}\n", name, join_list(split_list(value), ", "));
  text += fmt::format("\nfile        {}\nmodel       {}\n", checkpoint.path(), model::describe(header.config));
  text += describe_traits(header);
  text += fmt::format("update      {}{}\n", format_count(header.update), header.state.empty() ? " (weights only)" : "");
  if (const std::optional<ValidationScore>& score = header.score) {
    text += fmt::format("validation  {} {:.4f}{}\n", name_of(score->metric), score->value,
                        score->basis.empty() ? "" : " (" + score->basis + ")");
  }
  if (header.length_penalty) text += fmt::format("search      length penalty {}\n", *header.length_penalty);
  text += fmt::format("parameters  {}\n", format_count(checkpoint.layout().parameter_count()));
  return text + fmt::format("size        {}, {:.2f} bytes a parameter\n", format_bytes(checkpoint.file_bytes()),
                            bytes_a_parameter(checkpoint));
}

std::string inspect_as_json(const Checkpoint& checkpoint, bool statistics) {
  using Json = nlohmann::json;
  const CheckpointHeader& header = checkpoint.header();
  Json json{{"file", checkpoint.path()},
            {"parameters", checkpoint.layout().parameter_count()},
            {"update", header.update},
            {"bytes", checkpoint.file_bytes()},
            {"bytes_per_parameter", bytes_a_parameter(checkpoint)},
            {"resumable", !header.state.empty()},
            {"settings", header.settings},
            {"source_language", header.source_language},
            {"target_language", header.target_language},
            {"knows_formats", header.knows_formats},
            {"knows_escapes", header.knows_escapes}};
  if (const Fields imported = statistics ? imported_fields(checkpoint) : Fields{}; !imported.empty())
    json["imported"] = imported;
  for (const auto& [name, value] : config_fields(header.config)) {
    const Json number = Json::parse(value, nullptr, false);
    json["config"][name] = number.is_number() ? number : Json(value);
  }
  if (header.score) json["validation"] = {{"metric", name_of(header.score->metric)}, {"value", header.score->value}};
  if (header.score && !header.score->basis.empty()) json["validation"]["basis"] = header.score->basis;
  if (header.length_penalty) json["length_penalty"] = *header.length_penalty;
  for (const auto& [key, group_of] : {std::pair("roles", &role_of), std::pair("layers", &layer_of)}) {
    for (const Total& total : totals_by(checkpoint.tensors(), group_of)) {
      json[key][total.name] = {{"tensors", total.tensors}, {"parameters", total.parameters}, {"bytes", total.bytes}};
    }
  }
  for (const TensorInfo& tensor : checkpoint.tensors()) {
    Json entry{{"name", tensor.name},
               {"shape", tensor.shape},
               {"dtype", tensor.dtype},
               {"bytes", tensor.bytes()},
               {"role", role_of(tensor)}};
    if (const auto found = statistics ? statistics_of(checkpoint, tensor) : std::nullopt) {
      entry.update({{"mean", found->mean}, {"std", found->deviation}, {"min", found->least}, {"max", found->most}});
    }
    json["tensors"].push_back(std::move(entry));
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace nmt::checkpoint
