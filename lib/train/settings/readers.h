// How the text of a flag becomes a typed value. Every reader throws UsageError.
#pragma once

#include "base/checks.h"
#include "train/settings/flags.h"

namespace nmt::train {

template <class T>
struct Reader {
  std::string value_name;  // for the help
  std::function<T(const std::string&)> parse;
  Flag::Form form = Flag::Form::value;
};

Reader<int64_t> integer(double low, double high);
Reader<double> number(double low, double high, const char* value_name = "X");
// In seconds, and at least `least` of them.
Reader<double> duration(double least = 0);
Reader<bool> toggle();
Reader<Interval> interval();
Reader<UpdateRange> update_range();
Reader<std::string> word(const char* value_name);
Reader<std::vector<std::string>> words(const char* value_name);
// DIR or DIR:REPEATS.
Reader<std::vector<DataFolder>> data_folders();

template <Named Enum>
Reader<Enum> one_of() {
  return {join_list(all_names<Enum>(), "|"), [](const std::string& text) {
            check_choice(text, all_names<Enum>());
            return value_named<Enum>(text).value_or(Enum{});
          }};
}

template <Named Enum>
Reader<std::optional<Enum>> auto_or_one_of() {
  return {join_list(all_names<Enum>("auto"), "|"), [](const std::string& text) {
            check_choice(text, all_names<Enum>("auto"));
            return value_named<Enum>(text);
          }};
}

template <class T>
Reader<std::optional<T>> or_auto(const Reader<T>& reader) {
  return {reader.value_name + "|auto", [reader](const std::string& text) {
            return text == "auto" ? std::nullopt : std::optional(reader.parse(text));
          }};
}

}  // namespace nmt::train
