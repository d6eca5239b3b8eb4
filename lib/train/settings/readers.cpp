#include "train/settings/readers.h"

#include "base/file.h"
#include "base/units.h"

namespace nmt::train {
namespace {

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

}  // namespace

Reader<int64_t> integer(double low, double high) {
  return {"N", [=](const std::string& text) {
            number_within(text, low, high);
            return parse_integer(text);
          }};
}

Reader<double> number(double low, double high, const char* value_name) {
  return {value_name, [=](const std::string& text) { return number_within(text, low, high); }};
}

Reader<double> duration(double least) {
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

Reader<UpdateRange> update_range() { return {"FIRST:LAST", parse_update_range}; }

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

}  // namespace nmt::train
