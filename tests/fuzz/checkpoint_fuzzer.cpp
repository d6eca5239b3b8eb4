// The input is a checkpoint. Its header's checksum is put right, so that mutations reach what lies behind that check.
#include <cstring>

#include "checkpoint/checkpoint.h"
#include "fuzz/fuzzing.h"
#include "train/state/run_state.h"

void nmt::fuzz::read_input(std::string_view input) {
  constexpr std::string_view key = R"("nmt.header_checksum":")";
  std::string bytes(input);
  uint64_t length = 0;
  if (const size_t at = bytes.find(key); at != std::string::npos && at > 8 && at + key.size() + 16 < bytes.size()) {
    std::memcpy(&length, bytes.data(), sizeof length);
    bytes.replace(at + key.size(), 16, format_hash(0));
    bytes.replace(at + key.size(), 16, format_hash(hash_bytes(std::string_view(bytes).substr(8, length))));
  }
  const checkpoint::Checkpoint checkpoint(put_file("checkpoint", bytes));
  use_lexicon(checkpoint.read_lexicon());
  std::vector<float> values;
  for (const model::NamedParam& param : checkpoint.layout().tensors()) checkpoint.read_parameter(param, values);
  checkpoint.verify();
  train::RunState::from_fields(checkpoint.header().state);
}
