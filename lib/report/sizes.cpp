// The questions about sizes: of the training set, and of the checkpoint and its parts.
#include <fmt/format.h>

#include <algorithm>

#include "report/questions.h"

namespace nmt::report {
namespace {

struct StoredPart {
  std::string name;
  double values = 0, bytes = 0;
};

void add_to_part(std::vector<StoredPart>& parts, const std::string& name, const StoredTensor& tensor) {
  auto part = std::find_if(parts.begin(), parts.end(), [&](const StoredPart& other) { return other.name == name; });
  if (part == parts.end()) part = parts.insert(part, {name});
  part->values += tensor.elements;
  part->bytes += tensor.bytes;
}

// "optimizer.m.model.shared.weight" and "optimizer.rank1.m.model.shared.weight" are both "optimizer m".
std::string role_in_checkpoint(const std::string& name) {
  if (name.starts_with("model.")) return "weights";
  if (name.starts_with("tokenizer.")) return "tokenizer";
  const std::string prefix = name.substr(0, name.find(".model."));
  return prefix == name ? "optimizer" : "optimizer " + prefix.substr(prefix.rfind('.') + 1);
}

std::string section_of_model(const std::string& name) {
  const size_t start = name.find('.') + 1;
  const std::string section = name.substr(start, name.find('.', start) - start);
  return section == "shared" ? "embedding" : section;
}

StoredPart stored_weights(const StoredCheckpoint& checkpoint) {
  std::vector<StoredPart> parts{{"weights"}};
  for (const StoredTensor& tensor : checkpoint.tensors) add_to_part(parts, role_in_checkpoint(tensor.name), tensor);
  return parts.front();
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
  answer.figures.add("bytes", all.text_bytes)
      .add("megabytes", all.text_bytes / 1e6)
      .add("lines", all.pairs)
      .add("source_tokens", all.source_tokens)
      .add("target_tokens", all.target_tokens)
      .add("epochs", epochs)
      .add("skipped_pairs", run.skipped_pairs);
  return answer;
}

Answer answer_checkpoint_contents(const History& run) {
  Answer answer{"checkpoint_contents", "What is the checkpoint made of?"};
  if (!run.checkpoint) {
    answer.text = fmt::format("The model has {}.", show_count(run.jobs.back().parameters, "parameter"));
    answer.caveat = no_checkpoint;
    answer.figures.add("parameters", run.jobs.back().parameters);
    return answer;
  }
  const StoredCheckpoint& checkpoint = *run.checkpoint;
  const StoredPart weights = stored_weights(checkpoint);
  std::vector<StoredPart> roles, sections;
  double header = checkpoint.bytes;
  for (const StoredTensor& tensor : checkpoint.tensors) {
    add_to_part(roles, role_in_checkpoint(tensor.name), tensor);
    if (tensor.name.starts_with("model.")) add_to_part(sections, section_of_model(tensor.name), tensor);
    header -= tensor.bytes;
  }
  roles.push_back({"header", 0, header});
  Table by_role{.rows = {{"part of the file", "size", "share"}}},
      by_section{.rows = {{"part of the model", "parameters", "share"}}};
  telemetry::Record role_bytes, section_parameters;
  for (const StoredPart& role : roles) {
    by_role.rows.push_back({role.name, show_bytes(role.bytes), show_percent(role.bytes / checkpoint.bytes)});
    role_bytes.add(role.name, role.bytes);
  }
  for (const StoredPart& section : sections) {
    by_section.rows.push_back(
        {section.name, show_count(section.values), show_percent(section.values / weights.values)});
    section_parameters.add(section.name, section.values);
  }
  answer.brief = show_count(weights.values, "parameter");
  answer.text =
      fmt::format("{} in {}. The weights, {}, are {} of the file; translation needs only those and the tokenizer.",
                  show_count(static_cast<double>(checkpoint.tensors.size()), "tensor"), checkpoint.path, answer.brief,
                  show_percent(weights.bytes / checkpoint.bytes));
  answer.tables = {by_role, by_section};
  answer.figures.add("parameters", weights.values)
      .add("bytes_by_role", role_bytes)
      .add("parameters_by_part", section_parameters);
  return answer;
}

Answer answer_checkpoint_size(const History& run) {
  Answer answer{"checkpoint_size", "How big is it?"};
  if (!run.checkpoint) {
    answer.text = "Unknown.";
    answer.caveat = no_checkpoint;
    answer.figures.add("bytes", unknown);
    return answer;
  }
  const StoredCheckpoint& checkpoint = *run.checkpoint;
  const StoredPart weights = stored_weights(checkpoint);
  answer.brief = show_bytes(checkpoint.bytes);
  answer.text = fmt::format(
      "{}, or {} bytes a parameter. The folder holds {}, {} in all. nmt-ckpt strip --dtype bf16 would leave {} of "
      "weights.",
      answer.brief, show_fixed(checkpoint.bytes / weights.values, 1), show_count(checkpoint.folder_count, "checkpoint"),
      show_bytes(checkpoint.folder_bytes), show_bytes(2 * weights.values));
  answer.figures.add("file", checkpoint.path)
      .add("bytes", checkpoint.bytes)
      .add("bytes_per_parameter", checkpoint.bytes / weights.values)
      .add("checkpoints", checkpoint.folder_count)
      .add("folder_bytes", checkpoint.folder_bytes);
  return answer;
}

}  // namespace nmt::report
