#include "server/translator.h"

#include "base/strings.h"
#include "base/units.h"
#include "server/client_file.h"
#include "text/language.h"
#include "text/stored_text.h"
#include "text/unicode.h"
#include "translate/fill.h"

namespace nmt::server {
namespace {

using translate::Result;

// Of a request; a document may have any number.
constexpr size_t most_segments = 100'000, segments_at_once = 4096;

Answer answer_of(const Text& text, std::span<const Result> results, const Order& order) {
  Answer answer{.text = text.join(results), .is_from_memory = !results.empty()};
  size_t count = 0;
  for (size_t i = 0; i < results.size(); ++i) {
    if (answer.issues.size() < 100) add_new_issues(answer.issues, results[i].issues);
    answer.is_from_memory &= results[i].is_from_memory || (results.size() > 1 && text::is_blank(text.segments[i].text));
    count = std::max(count, results[i].alternatives.size());
  }
  // A page is filled only once.
  for (size_t place = 0; place < count && order.syntax != Order::Syntax::html; ++place) {
    std::vector<Result> chosen;
    for (const Result& result : results)
      chosen.push_back({place < result.alternatives.size() ? result.alternatives[place].segment : result.segment});
    answer.alternatives.push_back(text.join(chosen));
  }
  return answer;
}

}  // namespace

void Translator::check(const Order& order) {
  if (is_automatic(order.source) && !directions_.sources_for(order.target).empty()) return;
  if (const Direction* const direction = direction_for({order.source}, order); direction != nullptr && order.glossary)
    order.glossary->dictionary(direction->languages);
}

Detection Translator::source_of(std::span<const markup::Segment> segments, const Order& order) const {
  if (!is_automatic(order.source)) return {order.source};
  std::string sample;
  for (size_t i = 0; i < segments.size() && sample.size() < 4096; ++i) sample += segments[i].prose() + ' ';
  return directions_.detect(sample, order.target);
}

// Null if there is nothing to do.
Direction* Translator::direction_for(const Detection& source, const Order& order) {
  if (Direction* const found = directions_.find(source.language, order.target)) return found;
  const bool is_done = text::is_language_code(order.target) && text::is_same_language(source.language, order.target);
  return is_done ? nullptr : &directions_.choose(source.language, order.target);
}

// A memory may hold a text of several lines as a whole.
Text Translator::take_apart(const std::string& text, const Order& order) {
  if (order.syntax == Order::Syntax::html) return html_text(text);
  if (order.syntax == Order::Syntax::xml) return xml_text(text, order.ignored_tags);
  if (order.syntax == Order::Syntax::whole || !contains(text, '\n')) return whole_text(text);
  if (text.size() <= memory::most_memory_bytes) {
    Text whole = whole_text(text);
    const Direction* const direction = direction_for(source_of(whole.segments, order), order);
    if (direction != nullptr &&
        direction->memory_for(order.target).find(whole.segments[0], direction->languages.target))
      return whole;
  }
  return lines_of(text);
}

std::vector<Result> Translator::run(const Direction& direction, std::span<const markup::Segment> segments,
                                    const Order& order) {
  translate::Request request = direction.request(order.target);
  request.splits = order.splits, request.stop = order.stop;
  request.n_best = order.alternatives + 1, request.beam = std::max(request.beam, request.n_best);
  if (order.glossary) request.glossary = &order.glossary->dictionary(direction.languages).content->glossary;
  std::vector<Result> results;
  for (size_t first = 0; first < segments.size(); first += segments_at_once) {
    const auto part = segments.subspan(first, std::min(segments_at_once, segments.size() - first));
    std::ranges::move(direction.engine.translate(part, request), std::back_inserter(results));
  }
  for (size_t i = 0; i < segments.size(); ++i) {
    metrics_.characters += text::count_characters(segments[i].text);
    metrics_.remembered += results[i].tokens.remembered;
    metrics_.doubtful += results[i].issues.empty() ? 0 : 1;
  }
  metrics_.segments += segments.size();
  return results;
}

std::vector<Answer> Translator::translate_texts(std::span<const std::string> texts, const Order& order) {
  check(order);
  size_t lines = texts.size();
  for (const std::string& text : texts) lines += std::ranges::count(text, '\n');
  const auto check_count = [](size_t count) {
    if (count > most_segments)
      refuse(413, "the request is over the limit of {} lines; send it in parts", format_count(most_segments));
  };
  check_count(lines);
  std::vector<Answer> answers(texts.size());
  std::vector<Text> parted;
  std::map<const Direction*, std::vector<size_t>> groups;
  for (size_t i = 0, count = 0; i < texts.size(); ++i) {
    check_count(count += parted.emplace_back(take_apart(texts[i], order)).segments.size());
    answers[i] = {texts[i], source_of(parted[i].segments, order)};
    if (const Direction* const direction = direction_for(answers[i].source, order)) groups[direction].push_back(i);
  }
  for (const auto& [direction, members] : groups) {
    std::vector<markup::Segment> segments;
    for (const size_t i : members) std::ranges::copy(parted[i].segments, std::back_inserter(segments));
    const std::vector<Result> results = run(*direction, segments, order);
    for (std::span<const Result> rest = results; const size_t i : members) {
      Answer answer = answer_of(parted[i], rest.first(parted[i].segments.size()), order);
      rest = rest.subspan(parted[i].segments.size());
      answer.source = std::move(answers[i].source);
      answers[i] = std::move(answer);
    }
  }
  return answers;
}

Answer Translator::translate_file(const std::string& name, std::string_view bytes, const Order& order) {
  check(order);
  std::unique_lock lock(gettext_mutex_, std::defer_lock);
  std::unique_ptr<formats::Document> document;
  std::string plain;
  read_as_file(bytes, name, [&](const std::string& path) {
    const formats::Format format = formats::document_format_of(path, name);
    if (format == formats::Format::po) lock.lock();
    if (format != formats::Format::text) {
      document = formats::open_document(path, format, {directions_.target_code(order.target)});
    } else {
      text::StoredText stored(path);
      stored.decode("");
      plain = stored.text();
    }
  });
  if (!document) return translate_texts({&plain, 1}, order)[0];

  std::vector<markup::Segment> sample;
  for (size_t i = 0; i < std::min<size_t>(document->units().size(), 200); ++i)
    std::ranges::copy(document->units()[i].sources, std::back_inserter(sample));
  Answer answer{std::string(bytes), source_of(sample, order)};
  const Direction* const direction = direction_for(answer.source, order);
  if (direction == nullptr) return answer;
  const auto translate = [&, holds_lock = lock.owns_lock()](auto segments, const translate::Request& /*usual*/) {
    const std::shared_ptr<void> relock(nullptr, [&](void* /*none*/) { holds_lock ? lock.lock() : void(); });
    if (holds_lock) lock.unlock();
    return run(*direction, segments, order);
  };
  const std::vector<translate::Filling> fillings = translate::fill_document(*document, translate, {});
  answer.text = document->finish();
  for (size_t i = 0; i < fillings.size() && answer.issues.size() < 100; ++i) {
    for (const auto& [kind, message] : fillings[i].issues)
      answer.issues.push_back(
          {kind, fmt::format("{}: {}", text::quote(document->units()[i].sources[0].text), message)});
  }
  return answer;
}

}  // namespace nmt::server
