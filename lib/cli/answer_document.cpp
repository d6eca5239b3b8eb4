#include "cli/answer_document.h"

#include <fmt/ranges.h>

#include <filesystem>

#include "base/diagnostics.h"
#include "base/input.h"
#include "base/overwrite.h"
#include "base/units.h"
#include "cli/doubts.h"
#include "cli/result_json.h"
#include "formats/document/output_name.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::inline cli {

using formats::Document;
using translate::Filling;

namespace {

void refuse_other_language(const translate::Model& model, const std::string& source, const std::string& path,
                           formats::Format format, const std::string& output_path) {
  const std::string& own = model.header().target_language;
  if (own.empty()) return;
  const std::string named = formats::other_language_in_name(
      output_path, path, formats::is_catalogue(format), source.empty() ? model.header().source_language : source, own);
  if (named.empty()) return;
  if (text::closest_language(model.directions().targets(), named))
    fail_usage("{0} is named for the language {1}, but the model writes {2} by default; give --language {1}",
               output_path, named, own);
  fail_usage(
      "{0} is named for the language {1}, but the model writes {2}; name another output or model, or give "
      "--language {2} if that is meant",
      output_path, named, own);
}

// Nothing tells a document that a person has mended, or an original, from an earlier translation.
void keep_earlier_file(const std::string& path, std::string_view new_bytes) {
  std::error_code error;
  const uint64_t size = std::filesystem::file_size(path, error);
  if (error || size == 0 || (size == new_bytes.size() && read_file(path, size) == new_bytes)) return;
  std::string backup;
  int number = 0;
  do backup = fmt::format("{}.~{}~", path, ++number);
  while (std::filesystem::exists(std::filesystem::symlink_status(backup, error)));
  if (!std::filesystem::copy_file(path, backup, error)) fail_system("write", backup, error.value());
  note("{} had other content, which is kept as {}", path, backup);
}

}  // namespace

std::string entries(size_t count) { return format_count(count) + (count == 1 ? " entry" : " entries"); }

DocumentAnswer answer_document(translate::Engine& engine, translate::Request request, const std::string& path,
                               formats::Format format, const std::string& output_path, Output& output) {
  if (request.language.empty())
    refuse_other_language(engine.model(), request.source_language, path, format, output_path);
  std::error_code absent;
  const auto saved = std::filesystem::last_write_time(output_path, absent);
  DocumentAnswer answer{
      formats::open_document(path, format, {request.language, engine.model().header().target_language, output_path})};
  if (engine.model().directions().needs_target() && request.language.empty() && answer.document->language().empty())
    fail_usage(formats::no_target_language, "the model writes several languages, and {} names none", path);
  const std::string &named = answer.document->language(),
                    remembered = request.memory != nullptr ? request.memory->language() : "";
  if (!named.empty() && !remembered.empty() && !text::is_same_language(named, remembered))
    fail_usage(formats::no_target_language, "{} is for the language {}, but the memory was read for {}", path, named,
               remembered);
  uint64_t bytes = 0;
  for (const Document::Unit& unit : answer.document->units()) {
    for (const markup::Segment& source : unit.sources) bytes += source.text.size();
  }
  ProgressMeter meter(bytes);
  request.progress = [&](double share) { meter.update(static_cast<uint64_t>(share * static_cast<double>(bytes))); };
  answer.fillings = translate::fill_document(
      *answer.document, [&](auto segments, const auto& own) { return engine.translate(segments, own); }, request);
  const std::string translation = answer.document->finish();
  output.write(translation);
  if (is_replaced(output_path) && std::filesystem::last_write_time(output_path, absent) != saved)
    fail("{} was saved by another program meanwhile, and is left as it is; run the command again", output_path);
  if (is_replaced(output_path) && !formats::is_catalogue(format)) keep_earlier_file(output_path, translation);
  output.commit();
  return answer;
}

translate::TokenCounts DocumentAnswer::tokens() const {
  translate::TokenCounts all;
  for (const Filling& filling : fillings) all += filling.tokens;
  return all;
}

void DocumentAnswer::report(const std::string& output_path) const {
  const size_t filled = std::ranges::count_if(fillings, &Filling::is_filled);
  const size_t empty = fillings.size() - filled, others = document->other_units();
  if (document->marks_drafts() || others > 0) {
    note("filled {}{}{}{}", entries(filled), document->marks_drafts() ? ", marked for review" : "",
         empty > 0
             ? fmt::format("; left {} {}", format_count(empty), document->marks_drafts() ? "empty" : "untranslated")
             : "",
         others > 0 ? fmt::format("; left {} as before", format_count(others)) : "");
  }
  const auto [obsolete, fuzzy] = document->displaced();
  if (obsolete > 0) note("kept the reviewed text of {} aside, as the source has gone or changed", entries(obsolete));
  if (fuzzy > 0) note("gave {} the reviewed text of an earlier source, marked for review", entries(fuzzy));
  const std::string file = is_standard_input(output_path) ? "the output" : output_path;
  const char* const fate = document->marks_drafts() ? "left empty" : "not translated";
  Doubts noted;
  size_t listed = 0;
  for (size_t i = 0; i < fillings.size(); ++i) {
    const Document::Unit& unit = document->units()[i];
    const Filling& filling = fillings[i];
    if (filling.is_annotated) noted.add(unit.line, filling.issues);
    if (filling.is_annotated || filling.issues.empty() || ++listed > Doubts::most_named) continue;
    const std::string place = unit.line > 0       ? fmt::format(" line {}", unit.line)
                              : unit.part.empty() ? ""
                                                  : ", " + unit.part;
    warn("{}{}, {}: {}{}", file, place, text::quote(filling.is_filled() ? filling.texts[0] : unit.sources[0].text),
         filling.is_filled() ? "" : fmt::format("{}, as ", fate), translate::describe(filling.issues));
  }
  if (listed > Doubts::most_named)
    warn("{} has {} more doubts; --json lists all", file, format_count(listed - Doubts::most_named));
  noted.report(file, fate);
}

void DocumentAnswer::write_json(Output& output) const {
  for (size_t i = 0; i < fillings.size(); ++i) {
    const Document::Unit& unit = document->units()[i];
    std::vector<std::string_view> sources;
    for (const markup::Segment& source : unit.sources) sources.emplace_back(source.text);
    nlohmann::ordered_json object = json_of(fmt::to_string(fmt::join(fillings[i].texts, "\n")), fillings[i].score,
                                            fillings[i].issues, fillings[i].is_from_memory);
    if (!fillings[i].is_filled()) object["score"] = nullptr;
    object["source"] = fmt::to_string(fmt::join(sources, "\n"));
    if (!unit.key.empty()) object["key"] = text::repair_utf8(unit.key);
    if (unit.line > 0) object["line"] = unit.line;
    if (!unit.part.empty()) object["part"] = unit.part;
    output.write(object.dump() + '\n');
  }
  for (const auto& [key, source, text, reason, line] : document->outdated()) {
    nlohmann::ordered_json object = json_of(text, 0, {});
    object["score"] = nullptr, object["origin"] = "person";
    object["issues"].push_back({{"kind", "outdated"}, {"message", reason}});
    object["source"] = source, object["key"] = key, object["line"] = line;
    output.write(object.dump() + '\n');
  }
  output.commit();
}

}  // namespace nmt::inline cli
