// The questions about sizes: of the training set, and of the checkpoint and its parts.
#include <fmt/format.h>

#include "checkpoint/inspect.h"
#include "report/questions.h"

namespace nmt::report {
namespace {

using checkpoint::Total;

// "optimizer.m.model.shared.weight" and "optimizer.rank1.m.model.shared.weight" are both "optimizer m".
std::string role_in_checkpoint(const checkpoint::TensorInfo& tensor) {
  const std::string& name = tensor.name;
  if (name.starts_with("model.")) return "weights";
  if (name.starts_with("tokenizer.")) return "tokenizer";
  const std::string prefix = name.substr(0, name.find(".model."));
  return prefix == name ? "optimizer" : "optimizer " + prefix.substr(prefix.rfind('.') + 1);
}

std::string section_of_model(const checkpoint::TensorInfo& tensor) {
  if (!tensor.name.starts_with("model.")) return "";
  const std::string section = tensor.name.substr(6, tensor.name.find('.', 6) - 6);
  return section == "shared" ? "embedding" : section;
}

double sum_over_weights(const StoredCheckpoint& stored, uint64_t Total::*part) {
  uint64_t sum = 0;
  for (const Total& section : totals_by(stored.tensors, section_of_model)) sum += section.*part;
  return static_cast<double>(sum);
}

constexpr const char* no_checkpoint = "The folder holds no checkpoint.";

}  // namespace

Answer answer_data(const History& run) {
  Answer answer{"data", "How big was the training set?"};
  const JobHistory& job = run.jobs.back();
  if (job.data.empty()) {
    answer.text = "The log does not say.";
    return answer;
  }
  DataFolder all{};
  Table table{.rows = {{"folder", "repeats", "text", "lines", "source tokens", "target tokens"}}};
  for (const DataFolder& folder : job.data) {
    all.pairs += folder.pairs;
    all.source_tokens += folder.source_tokens;
    all.target_tokens += folder.target_tokens;
    all.text_bytes += folder.text_bytes;
    table.rows.push_back({folder.path, fmt::format("{:g}", folder.repeats), show_bytes(folder.text_bytes),
                          show_count(folder.pairs), show_count(folder.source_tokens),
                          show_count(folder.target_tokens)});
  }
  const double epochs = run.train.empty() ? 0 : run.train.back().epoch;
  answer.brief = fmt::format("{}, {}", show_bytes(all.text_bytes), show_count(all.pairs, "line"));
  answer.text = fmt::format(
      "{} of text, in {} for each language, with {} source and {} target tokens. The run trained for {} epochs.",
      show_bytes(all.text_bytes), show_count(all.pairs, "line"), show_count(all.source_tokens),
      show_count(all.target_tokens), show_fixed(epochs, 2));
  if (run.skipped_pairs > 0)
    answer.text += fmt::format(" It skipped {} longer than --max-length, summed over the epochs.",
                               show_count(run.skipped_pairs, "pair"));
  if (job.data.size() > 1 || job.data.front().repeats != 1) answer.tables.push_back(table);
  answer.figures.update({{"bytes", all.text_bytes},
                         {"megabytes", all.text_bytes / 1e6},
                         {"lines", all.pairs},
                         {"source_tokens", all.source_tokens},
                         {"target_tokens", all.target_tokens},
                         {"epochs", epochs},
                         {"skipped_pairs", run.skipped_pairs}});
  return answer;
}

Answer answer_checkpoint_contents(const History& run) {
  Answer answer{"checkpoint_contents", "What is the checkpoint made of?"};
  if (!run.checkpoint) {
    answer.text = fmt::format("The model has {}.", show_count(run.jobs.back().parameters, "parameter"));
    answer.caveat = no_checkpoint;
    answer.figures["parameters"] = run.jobs.back().parameters;
    return answer;
  }
  const StoredCheckpoint& checkpoint = *run.checkpoint;
  const double parameters = sum_over_weights(checkpoint, &Total::parameters);
  std::vector<Total> roles = totals_by(checkpoint.tensors, role_in_checkpoint);
  Total header{.name = "header", .bytes = static_cast<uint64_t>(checkpoint.bytes)};
  for (const Total& role : roles) header.bytes -= role.bytes;
  roles.push_back(header);
  answer.figures["parameters"] = parameters;
  Table by_role{.rows = {{"part of the file", "size", "share"}}},
      by_section{.rows = {{"part of the model", "parameters", "share"}}};
  for (const Total& role : roles) {
    by_role.rows.push_back({role.name, show_bytes(role.bytes), show_percent(role.bytes / checkpoint.bytes)});
    answer.figures["bytes_by_role"][role.name] = role.bytes;
  }
  for (const Total& part : totals_by(checkpoint.tensors, section_of_model)) {
    by_section.rows.push_back({part.name, show_count(part.parameters), show_percent(part.parameters / parameters)});
    answer.figures["parameters_by_part"][part.name] = part.parameters;
  }
  answer.brief = show_count(parameters, "parameter");
  answer.text =
      fmt::format("{} in {}. The weights, {}, are {} of the file; translation needs only those and the tokenizer.",
                  show_count(static_cast<double>(checkpoint.tensors.size()), "tensor"), checkpoint.path, answer.brief,
                  show_percent(sum_over_weights(checkpoint, &Total::bytes) / checkpoint.bytes));
  answer.tables = {by_role, by_section};
  return answer;
}

Answer answer_checkpoint_size(const History& run) {
  Answer answer{"checkpoint_size", "How big is it?"};
  if (!run.checkpoint) {
    answer.text = "Unknown.";
    answer.caveat = no_checkpoint;
    answer.figures["bytes"] = unknown;
    return answer;
  }
  const StoredCheckpoint& checkpoint = *run.checkpoint;
  const double parameters = sum_over_weights(checkpoint, &Total::parameters);
  answer.brief = show_bytes(checkpoint.bytes);
  answer.text = fmt::format(
      "{}, or {} bytes a parameter. The folder holds {}, {} in all. nmt-ckpt strip --dtype bf16 would leave {} of "
      "weights.",
      answer.brief, show_fixed(checkpoint.bytes / parameters, 1), show_count(checkpoint.folder_count, "checkpoint"),
      show_bytes(checkpoint.folder_bytes), show_bytes(2 * parameters));
  answer.figures.update({{"file", checkpoint.path},
                         {"bytes", checkpoint.bytes},
                         {"bytes_per_parameter", checkpoint.bytes / parameters},
                         {"checkpoints", checkpoint.folder_count},
                         {"folder_bytes", checkpoint.folder_bytes}});
  return answer;
}

}  // namespace nmt::report
