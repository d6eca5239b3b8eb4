#include "telemetry/event_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/protobuf.h"
#include "telemetry/printable.h"

namespace nmt::telemetry {
namespace {

// The field numbers of TensorBoard's messages.
constexpr uint32_t event_wall_time = 1, event_step = 2, event_file_version = 3, event_summary = 5,
                   event_session_log = 7, summary_value = 1, value_tag = 1, value_simple = 2, value_tensor = 8,
                   value_metadata = 9, metadata_plugin = 1, plugin_name = 1, tensor_type = 1, tensor_strings = 8,
                   session_status = 1;
constexpr int32_t session_start = 1, string_type = 7;
// A record is a u64 length, its u32 checksum, the event, and its u32 checksum.
constexpr uint64_t head_bytes = 12, tail_bytes = 4, longest_event = 1 << 20;

std::string with_checksum(std::string_view bytes) {
  const uint32_t masked = std::rotr(crc32c(bytes), 15) + 0xA282EAD8;
  return std::string(bytes).append(bytes_of(std::span(&masked, 1)));
}

using proto::Message;

std::string event_record(int64_t step, uint32_t field, std::string_view content) {
  const std::string event = Message()
                                .add_wide_real(event_wall_time, unix_seconds())
                                .add_integer(event_step, step)
                                .add_bytes(field, content)
                                .bytes;
  const uint64_t length = event.size();
  return with_checksum(bytes_of(std::span(&length, 1))) + with_checksum(event);
}

// TensorBoard renders a text as Markdown, in which nothing within an indented block is markup.
Message text_value(std::string_view tag, const std::vector<std::string>& lines) {
  constexpr size_t longest_line = 4000;
  std::string block;
  for (const std::string_view line : lines) block += "    " + printable(line.substr(0, longest_line)) + "\n";
  return Message()
      .add_bytes(value_tag, tag)
      .add_message(value_metadata, Message().add_message(metadata_plugin, Message().add_bytes(plugin_name, "text")))
      .add_message(value_tensor, Message().add_integer(tensor_type, string_type).add_bytes(tensor_strings, block));
}

// Cuts the file at the first record that is broken, or later than `last_step`.
void cut_after(const std::string& path, int64_t last_step) {
  File file = File::open(path, O_RDWR);
  const uint64_t size = file.size();
  uint64_t kept = 0;
  for (std::string event; kept + head_bytes <= size;) {
    uint64_t length = 0;
    file.read_at(kept, writable_bytes_of(std::span(&length, 1)));
    if (length == 0 || length > longest_event || kept + head_bytes + length + tail_bytes > size) break;
    event.resize(length);
    file.read_at(kept + head_bytes, event);
    try {
      proto::Field step;
      for (std::string_view rest = event; step.key != proto::integer(event_step);) step = proto::take_field(rest);
      if (static_cast<int64_t>(step.integer) > last_step) break;
    } catch (const proto::Malformed&) {
      break;
    }
    kept += head_bytes + length + tail_bytes;
  }
  if (kept < size) file.truncate(kept);
  file.close();
}

std::string event_file_name(int64_t time, int64_t from_update) {
  return fmt::format("events.out.tfevents.{:010}.nmt-{:012}", time, from_update);
}

// Returns the latest time in the name of a file.
int64_t forget_after(const std::string& folder, int64_t update) {
  std::vector<std::pair<int64_t, int64_t>> jobs;  // the update that each began from, and its time
  std::error_code code;
  for (const auto& entry : std::filesystem::directory_iterator(folder, code)) {
    const std::string name = entry.path().filename();
    int64_t time = 0, from = 0;
    if (std::sscanf(name.c_str(), "events.out.tfevents.%12" SCNd64 ".nmt-%15" SCNd64, &time, &from) == 2 &&
        name == event_file_name(time, from)) {
      jobs.emplace_back(from, time);
    }
  }
  if (code) fail_system("list", folder, code.value());
  std::sort(jobs.begin(), jobs.end(), std::greater<>());
  int64_t latest = 0;
  for (const auto& job : jobs) latest = std::max(latest, job.second);
  for (const auto& [from, time] : jobs) {
    const std::string path = join_path(folder, event_file_name(time, from));
    if (from < update) {
      cut_after(path, update);
      break;
    }
    if (unlink(path.c_str()) != 0) fail_system("remove", path);
  }
  return latest;
}

}  // namespace

uint32_t crc32c(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> entries{};
    for (uint32_t i = 0; i < entries.size(); ++i) {
      entries[i] = i;
      for (int bit = 0; bit < 8; ++bit) entries[i] = (entries[i] >> 1) ^ ((entries[i] & 1) != 0 ? 0x82F63B78 : 0);
    }
    return entries;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8) ^ table[(crc ^ static_cast<uint8_t>(byte)) & 0xFF];
  return ~crc;
}

EventFile::EventFile(const std::string& folder, int64_t from_update) {
  // TensorBoard reads files in the order of their names, so the time in them must rise even if the clock does not.
  const int64_t time = std::max(forget_after(folder, from_update) + 1, static_cast<int64_t>(unix_seconds()));
  file_ = File::open(join_path(folder, event_file_name(time, from_update)), O_WRONLY | O_CREAT | O_TRUNC);
  file_.write(
      event_record(0, event_file_version, "brain.Event:2") +
      event_record(from_update + 1, event_session_log, Message().add_integer(session_status, session_start).bytes));
}

void EventFile::write(int64_t step, const Scalars& scalars, const Texts& texts) {
  Message summary;
  for (const auto& [tag, number] : scalars) {
    if (std::isfinite(number))
      summary.add_message(summary_value,
                          Message().add_bytes(value_tag, tag).add_real(value_simple, static_cast<float>(number)));
  }
  for (const auto& [tag, lines] : texts) summary.add_message(summary_value, text_value(tag, lines));
  file_.write(event_record(step, event_summary, summary.bytes));
}

}  // namespace nmt::telemetry
