#include "convert/marian/export.h"

#include "base/hash.h"
#include "convert/export_folder.h"
#include "convert/marian/files.h"
#include "convert/marian/layout.h"
#include "convert/marian/vocabularies.h"
#include "convert/stored_zip.h"

namespace nmt::convert {
namespace {

std::string usage_for_marian(const MarianVocabularies& vocabularies, const std::string& prefix) {
  const bool is_listed = vocabularies.names[0].ends_with(".yml"), segments = vocabularies.files.contains("source.spm");
  return fmt::format(
      "It takes {}, one sentence a line{}. In this folder, this translates its standard input:\n\n"
      "```sh\n{}marian-decoder -m {} -v {} {} --cpu-threads 1{}\n```\n",
      is_listed && !segments ? "subwords between spaces" : "raw text",
      prefix.empty() ? "" : fmt::format(", with `{}` before the subwords of each", prefix),
      segments ? "spm_encode --model source.spm | " : "", ExportFolder::marian_weights_name, vocabularies.names[0],
      vocabularies.names[1], segments ? " | spm_decode --model target.spm" : "");
}

// `rows` are those of a table's side.
std::vector<float> in_marians_order(const model::NamedParam& param, const std::vector<float>& values,
                                    const std::vector<int32_t>& rows) {
  std::vector<float> ordered;
  if (is_by_token(param)) {
    const int64_t cols = param.role == model::Role::vector ? 1 : param.cols;
    for (const int32_t row : rows)
      ordered.insert(ordered.end(), values.begin() + row * cols, values.begin() + (row + 1) * cols);
    return ordered;
  }
  for (int64_t col = 0; col < param.cols; ++col) {
    for (int64_t row = 0; row < param.rows; ++row) ordered.push_back(values[row * param.cols + col]);
  }
  return ordered;
}

// Returns the hash of the file.
uint64_t write_npz(const checkpoint::Checkpoint& checkpoint, const MarianVocabularies& vocabularies, File file) {
  const model::ModelConfig& config = checkpoint.header().config;
  StreamHash hash;
  StoredZipWriter zip([&](std::string_view bytes) {
    file.write(bytes);
    hash.add(bytes);
  });
  for (const model::NamedParam& param : checkpoint.layout().tensors()) {
    const std::vector<int32_t>& rows = vocabularies.rows[param.name == source_embedding_param ? 0 : 1];
    std::vector<float> values;
    checkpoint.read_parameter(param, values);
    values = in_marians_order(param, values, rows);
    zip.add(marian_name(param, config) + ".npy",
            npy_file("<f4", marian_shape(param, std::ssize(rows)), bytes_of(std::span(values))));
  }
  const std::string yaml = marian_settings(config, {static_cast<int32_t>(vocabularies.rows[0].size()),
                                                    static_cast<int32_t>(vocabularies.rows[1].size())}) +
                           '\0';
  zip.add(fmt::format("{}.npy", marian_settings_item), npy_file("<i1", {std::ssize(yaml)}, yaml));
  zip.finish();
  file.sync();
  file.close();
  return hash.value();
}

}  // namespace

std::string export_for_marian(const checkpoint::Checkpoint& checkpoint, const std::string& folder,
                              const std::string& card) {
  const tokenizer::Lexicon lexicon = checkpoint.read_lexicon();
  const MarianVocabularies vocabularies =
      marian_vocabularies(lexicon, checkpoint.header().config.conventions.tied_source);
  const std::string prefix = lexicon.is_imported() ? lexicon.imported()->prefix : "";
  ExportFolder output(folder);
  output.write("README.md", card + usage_for_marian(vocabularies, prefix));
  for (const auto& [name, content] : vocabularies.files) output.write(name, content);
  Record record{{export_version_key, export_version},
                {export_traits_key, checkpoint::trait_fields(checkpoint.header())}};
  if (!prefix.empty()) record["prefix"] = prefix;
  output.commit(std::move(record),
                write_npz(checkpoint, vocabularies, output.create(ExportFolder::marian_weights_name)));
  return "a .npz model for Marian";
}

}  // namespace nmt::convert
