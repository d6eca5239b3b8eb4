// The input is the folder of a pretrained model: each file follows a line "==> NAME". One file alone reaches the
// readers of pickles, zip archives and safetensors sooner, so the weights are read on their own too.
#include <filesystem>

#include "checkpoint/checkpoint.h"
#include "convert/foreign_weights.h"
#include "convert/import.h"
#include "fuzz/fuzzing.h"
#include "text/scan.h"

namespace {

void put_folder(std::string_view input) {
  constexpr std::string_view mark = "\n==> ";
  std::filesystem::remove_all("model");
  nmt::make_folders("model");
  for (size_t at = input.find(mark); at != std::string_view::npos; at = input.find(mark)) {
    input.remove_prefix(at + mark.size());
    const std::string_view name = nmt::text::take_until(input, '\n');
    if (name.find('/') == std::string_view::npos)
      nmt::fuzz::put_file(nmt::join_path("model", name), input.substr(0, input.find(mark)));
  }
}

// The seeds that need languages say so in a file of their own.
nmt::convert::Direction direction_for(const std::string& folder) {
  nmt::convert::Direction direction;
  if (nmt::path_exists(folder + "/langs")) direction.set_languages(nmt::read_file(folder + "/langs", 1 << 20));
  return direction;
}

}  // namespace

void nmt::fuzz::read_input(std::string_view input) {
  put_folder(input);
  const auto has = [](const char* name) { return path_exists(join_path("model", name)); };
  if (has("config.json") || has("model.npz") || has("model.bin") || has("model.pt")) {
    convert::import_model("model", "imported", direction_for("model"));
    return use_lexicon(checkpoint::Checkpoint("imported").read_lexicon());
  }
  convert::ForeignWeights weights("model");
  for (const auto& [name, tensor] : weights.tensors())
    weights.read(tensor, 0, tensor.elements(), [](std::span<const float>) {});
}
