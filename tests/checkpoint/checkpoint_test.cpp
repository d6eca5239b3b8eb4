#include <fcntl.h>

#include <cmath>
#include <filesystem>

#include "base/random.h"
#include "checkpoint/combine.h"
#include "checkpoint/run_folder.h"
#include "model/model.h"
#include "support/helpers.h"
#include "support/model_rig.h"
#include "support/word_lexicon.h"

using namespace nmt;
using namespace nmt::checkpoint;

namespace {

// Every weight is `value`.
std::string write_constant(const std::string& path, float value, CheckpointHeader header = {}, int vocabulary = 9) {
  header.config = {vocabulary, 1, 1, 4, 4, 1};
  const model::ParameterLayout layout = model::make_model(header.config)->layout();
  CheckpointWriter writer(path, header, layout, test::word_lexicon(vocabulary));
  writer.append(std::vector(layout.parameter_count(), value));
  writer.commit();
  return path;
}

std::vector<float> all_weights(const std::string& path) {
  const Checkpoint checkpoint(path);
  std::vector<float> all, values;
  for (const model::NamedParam& param : checkpoint.layout().tensors()) {
    checkpoint.read_parameter(param, values);
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

bool is_refused_as_damaged(const std::string& path) {
  try {
    Checkpoint(path).verify();
  } catch (const DamagedFile&) {
    return true;
  }
  return false;
}

void average_files(const std::vector<std::string>& paths, const std::string& output, Storage type) {
  average_checkpoints(std::vector<Checkpoint>(paths.begin(), paths.end()), output, type);
}

}  // namespace

TEST_CASE("a flipped bit anywhere in a checkpoint, or any truncation, is reported as damage") {
  const test::TempFolder folder;
  const std::string path = write_constant(folder.path("c"), 0.25F), bytes = read_file(path, 1 << 20);
  REQUIRE(!is_refused_as_damaged(path));
  File file = File::open(path, O_WRONLY);
  Random random(1);
  int missed = 0;
  for (size_t at = 0; at < bytes.size(); at += at < 900 ? 1 : 7) {
    file.write_at(at, std::string(1, static_cast<char>(bytes[at] ^ 1 << random.below(8))));
    missed += !is_refused_as_damaged(path);
    file.write_at(at, bytes.substr(at, 1));
  }
  for (auto size = static_cast<int64_t>(bytes.size()) - 1; size >= 0; size -= size < 20 ? 1 : 97) {
    file.truncate(size);
    missed += !is_refused_as_damaged(path);
  }
  CHECK(missed == 0);
}

TEST_CASE("a value that is not finite never reaches a file") {
  const test::TempFolder folder;
  CHECK_FAILS_WITH(write_constant(folder.path("c"), NAN), "not finite");
  CHECK_FAILS_WITH(average_files({write_constant(folder.path("large"), 1e5F)}, folder.path("c"), Storage::fp16),
                   "not finite in fp16");
  CHECK(!path_exists(folder.path("c")));
}

TEST_CASE("the mean is summed in double, and the mean of copies is the original") {
  const test::TempFolder folder;
  const std::string tenth = write_constant(folder.path("tenth"), 0.1F), mean = folder.path("mean");
  average_files(std::vector(7, tenth), mean, Storage::fp32);
  CHECK(all_weights(mean) == all_weights(tenth));
  // In fp32 the 3 would vanish beside the 1e9.
  average_files({write_constant(folder.path("a"), 1e9F), write_constant(folder.path("b"), 3),
                 write_constant(folder.path("c"), -1e9F)},
                mean, Storage::fp32);
  CHECK(all_weights(mean) == all_weights(write_constant(folder.path("one"), 1)));
  CHECK_FAILS_WITH(average_files({tenth, write_constant(folder.path("other"), 1, {}, 10)}, mean, Storage::fp32),
                   "vocabulary 9");
}

TEST_CASE("an int8 file has each weight within half a step of its row, from pieces of any size") {
  const test::TempFolder folder;
  const CheckpointHeader header{.config = {9, 1, 1, 20, 36, 1}};
  const model::ParameterLayout layout = model::make_model(header.config)->layout();
  Random random(1);
  std::vector<float> values(layout.parameter_count());
  for (size_t i = 20; i < values.size(); ++i) values[i] = static_cast<float>(random.uniform(-1, 1) * (1 + i / 50 % 9));
  CheckpointWriter writer(folder.path("bytes"), header, layout, test::word_lexicon(9), Storage::int8);
  for (std::span<const float> rest = values; !rest.empty();) {
    const size_t count = std::min<size_t>(rest.size(), 1 + random.below(300));
    writer.append(rest.first(count));
    rest = rest.subspan(count);
  }
  writer.commit();
  const std::vector<float> found = all_weights(folder.path("bytes"));
  REQUIRE(found.size() == values.size());
  int64_t at = 0, wrong = 0;
  for (const model::NamedParam& param : layout.tensors()) {
    for (int64_t row = 0; row < param.rows; ++row, at += param.cols) {
      float most = 0;
      for (int64_t i = at; i < at + param.cols; ++i) most = std::max(most, std::abs(values[i]));
      const double allowed = param.role == model::Role::vector ? 0 : most / 253.9;
      for (int64_t i = at; i < at + param.cols; ++i) wrong += std::abs(found[i] - values[i]) <= allowed ? 0 : 1;
    }
  }
  CHECK(wrong == 0);
}

// Rows of 32 are used where they lie in the file, and those of 36 are filled up.
TEST_CASE("a matrix has the same bytes from an fp32 file as from its int8 file, which is checked before it is used") {
  const test::TempFolder folder;
  const CheckpointHeader header{.config = {9, 1, 1, 32, 36, 1}};
  const model::ParameterLayout layout = model::make_model(header.config)->layout();
  Random random(1);
  std::vector<float> values(layout.parameter_count());
  for (float& value : values) value = static_cast<float>(random.uniform(-1, 1));
  for (const Storage type : {Storage::fp32, Storage::int8}) {
    CheckpointWriter writer(folder.path(std::string(name_of(type))), header, layout, test::word_lexicon(9), type);
    writer.append(values);
    writer.commit();
  }
  for (const model::NamedParam& param : layout.tensors()) {
    if (param.role == model::Role::vector) continue;
    const device::ByteRows wide = Checkpoint(folder.path("fp32")).read_byte_rows(param);
    const device::ByteRows narrow = Checkpoint(folder.path("int8")).read_byte_rows(param);
    REQUIRE(narrow.size() == param.rows);
    for (int64_t row = 0; row < param.rows; ++row) {
      CHECK(std::equal(wide.rows[row], wide.rows[row] + round_up(param.cols, 32), narrow.rows[row]));
      CHECK(wide.scales[row] == doctest::Approx(narrow.scales[row]).epsilon(1e-7));
    }
  }
  const Checkpoint file(folder.path("int8"));
  const TensorInfo& last = file.tensors().back();
  File::open(file.path(), O_WRONLY).write_at(file.file_bytes() - last.offset - last.bytes(), "damage");
  CHECK_FAILS_WITH(file.read_byte_rows(layout.input_embedding()), "fails its checksum");
}

TEST_CASE("a run means its best intact checkpoint") {
  const test::TempFolder run;
  const std::vector<double> losses{5, 2, 3, 4, 0, 6, 0};  // 0: not validated
  for (int64_t update = 1; update <= std::ssize(losses); ++update) {
    CheckpointHeader header{.update = update};
    if (losses[update - 1] > 0) header.score = {Metric::loss, losses[update - 1]};
    write_constant(checkpoint_path(run.path(), update), 1, header);
  }
  const auto at = [&](int update) { return checkpoint_path(run.path(), update); };
  CHECK(list_checkpoints(run.path()) == std::vector{at(7), at(6), at(5), at(4), at(3), at(2), at(1)});
  CHECK(open_checkpoint(run.path()).path() == at(2));
  std::filesystem::resize_file(at(2), 100);
  CHECK(open_checkpoint(run.path()).path() == at(3));
}

TEST_CASE("scores of another subset have a ranking of their own, after that of the latest") {
  const auto loss = [](double value, const char* basis) { return ValidationScore{Metric::loss, value, basis}; };
  const std::vector<SavedCheckpoint> saved{{"f"},
                                           {"e", loss(4, "")},
                                           {"d", loss(3, "")},
                                           {"c", loss(2, "9 of 90 pairs")},
                                           {"b", loss(1, "9 of 90 pairs")},
                                           {"a", loss(2, "9 of 90 pairs")}};
  CHECK(rank_by_score(saved) == std::vector<std::vector<std::string>>{{"d", "e"}, {"b", "c", "a"}});
}

// It checks no clock. Work in the square of the tensors would be 2e9 steps here, against 60,000.
TEST_CASE("a header with 60,000 tensors opens, and one that is nested deeply is refused") {
  constexpr int count = 60000;
  std::string text = R"({"__metadata__":{"note":"[[[[[[\"{{{{{{"})";
  for (int i = 0; i < count; ++i)
    text += fmt::format(R"(,"t{}":{{"dtype":"U8","shape":[1],"data_offsets":[{},{}]}})", i, i, i + 1);
  const SafetensorsHeader header(text + "}");
  REQUIRE(header.tensors.size() == count);
  CHECK(header.tensors.back().name == "t59999");
  CHECK_FAILS_WITH(SafetensorsHeader(std::string(1000, '[')), "nested too deeply");
}

TEST_CASE("every model's description reads back") {
  for (model::ModelConfig config : test::small_configs()) {
    CHECK(parse_config(config_fields(config)) == config);
    if (config.architecture == model::Architecture::lstm) continue;
    config.conventions.norm_epsilon = 1e-6F;
    config.conventions.target_tag = config.architecture == model::Architecture::ssru ? 0 : 7;
    Fields fields = config_fields(config);
    CHECK(parse_config(fields) == config);
    fields["gated"] = "twice";
    CHECK_FAILS_WITH(parse_config(fields), "kind of gated");
  }
}
