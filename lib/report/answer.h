// An answer to one question about a run, in a form that the text, the JSON and the page all draw on.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "telemetry/printable.h"
#include "telemetry/run_log.h"

namespace nmt::report {

// The first column names the rows, and the others hold figures.
struct Table {
  std::string title;
  std::vector<std::vector<std::string>> rows;  // the headings come first
};

struct Answer {
  std::string key, question;
  std::string verdict;            // one word for scripts, where the question has one
  std::string brief = "unknown";  // a few words, for comparing runs
  std::string text;
  std::string caveat;  // why the evidence is thin, if it is
  std::string advice;  // what to change, if anything
  std::vector<Table> tables;
  telemetry::Record figures = telemetry::Record::object();

  void add_caveat(std::string_view sentence) { caveat.append(caveat.empty() ? "" : " ").append(sentence); }
};

// Each of these gives "?" for a number that is unknown or absurd.
std::string show_count(double count);
std::string show_count(double count, std::string_view noun);
std::string show_bytes(double bytes);
std::string show_duration(double seconds);
std::string show_step(double seconds);  // 12.3 ms
std::string show_percent(double share);
std::string show_fixed(double value, int decimals);
std::string show_scaled(double value, std::string_view unit);  // 1.25 Gbit/s

using telemetry::printable;

}  // namespace nmt::report
