// The kit's tools and tests as one program, which goes by the name that it is called with. So their common code is
// packed once.
#include <map>
#include <string_view>

using Main = int(int, char**);
// Each tool's `main`, renamed.
extern "C" Main main_train, main_translate, main_clean, main_bpe, main_shard, main_score, main_ckpt, main_tests;

int main(int argc, char** argv) {
  const std::map<std::string_view, Main*> tools{
      {"train", main_train}, {"translate", main_translate}, {"clean", main_clean}, {"bpe", main_bpe},
      {"shard", main_shard}, {"score", main_score},         {"ckpt", main_ckpt},   {"tests", main_tests}};
  const std::string_view path = argv[0];
  return tools.at(path.substr(path.rfind('-') + 1))(argc, argv);
}
