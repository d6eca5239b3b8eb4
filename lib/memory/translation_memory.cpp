#include "memory/translation_memory.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/strings.h"
#include "memory/adapt.h"
#include "text/unicode.h"

namespace nmt::memory {
namespace {

// Thousands of pairs may share a pattern, such as "Error 12".
constexpr int most_tries = 12;
// Less similar pairs only cost time, and would change the translations of unrelated text.
constexpr size_t most_examples = 6;
constexpr double least_similarity = 0.4;

std::string hash_of(std::string_view text) {
  const uint64_t hash = hash_bytes(text);
  return {reinterpret_cast<const char*>(&hash), sizeof(hash)};
}

std::string evenly_spaced(std::string_view text) {
  std::string spaced;
  for (const text::Range& word : text::split_at_spaces(text)) (spaced += word.in(text)) += ' ';
  return spaced;
}

// Sets the newest pair of a key, and returns the one before.
int32_t replace_newest(std::vector<int32_t>& newest, int32_t key, int32_t pair) {
  if (key == std::ssize(newest)) newest.push_back(-1);
  return std::exchange(newest[key], pair);
}

// With the white space that the new source has at its ends, and on one line if that is.
std::string spaced_as(std::string_view source, std::string_view old_source, std::string_view target) {
  const std::string_view core = text::trim(source);
  const bool is_one_line = core.find_first_of("\n\r") == std::string_view::npos;
  if (source == old_source && (contains(source, '\n') || target.find_first_of("\n\r") == std::string_view::npos))
    return std::string(target);
  std::string spaced(source.data(), core.data());
  for (target = text::trim(target); is_one_line && target.find_first_of("\n\r") != std::string_view::npos;) {
    const size_t end = target.find_first_of("\n\r");
    (spaced += text::trim(target.substr(0, end))) += ' ';
    target = text::trim(target.substr(end));
  }
  return spaced.append(target).append(core.data() + core.size(), source.data() + source.size());
}

// A stored source with no tags, and with the values of another where that has one in their place.
markup::Segment with_values_of(const Pattern& wanted, const Pattern& stored, std::span<const int> places) {
  std::vector<const Slot*> values;
  for (const Slot& slot : wanted.slots) {
    if (slot.kind == Slot::Kind::value) values.push_back(&slot);
  }
  markup::Segment segment;
  size_t done = 0;
  for (const Slot& slot : stored.slots) {
    if (slot.kind == Slot::Kind::tag) continue;
    const size_t sign = stored.key.find_first_of({Pattern::value_sign, Pattern::number_sign}, done);
    segment.text.append(stored.key, done, sign - done);
    done = sign + 1;
    if (slot.kind == Slot::Kind::number) {
      segment.text += stored.spelling(slot);
    } else {
      const size_t id = segment.codes.size();
      const Slot* const value = id < places.size() && places[id] >= 0 ? values[places[id]] : nullptr;
      segment.add_code(value != nullptr ? wanted.spelling(*value) : "Z9", markup::Role::value);
      if (value != nullptr) {
        segment.codes.back().token = value->code->token;
        segment.codes.back().is_ordered = value->code->is_ordered;
      }
      segment.codes.back().id = static_cast<int>(id);
    }
  }
  segment.text.append(stored.key, done);
  return segment;
}

}  // namespace

void TranslationMemory::read(std::span<const PairFile> files) {
  constexpr uint64_t beyond_dates = 1'000'000'000'000'000;
  formats::RecordBlock all;
  uint64_t newest = 0;
  for (const PairFile& file : files) {
    language_ = file.target_language;
    read_pairs(file, {.tags = formats::Tags::mark}, {"text", most_memory_bytes},
               [&](std::string_view source, std::string_view target, const formats::RecordBlock::Record& record) {
                 newest = std::max(newest, record.date);
                 all.add(0, source, target);
                 all.records.back().date =
                     (record.date > 0 ? record.date : newest) + (record.is_other_variety ? 0 : beyond_dates);
               });
  }
  std::ranges::stable_sort(all.records, {}, &formats::RecordBlock::Record::date);
  for (const formats::RecordBlock::Record& record : all.records) add(all.sides(record)[0], all.sides(record)[1]);
}

void TranslationMemory::add(std::string_view source, std::string_view target) {
  const markup::Segment segment = markup::scan(source);
  const Pattern pattern(segment);
  const std::unique_lock lock(mutex_);
  const auto pair = static_cast<int32_t>(pairs_.size());
  const int32_t text = sources_.add(source);
  if (replace_newest(by_source_, text, pair) < 0) words_.add(pattern.key);
  replace_newest(by_wording_, wordings_.add(hash_of(evenly_spaced(source))), pair);
  targets_ += target;
  pairs_.push_back({text, replace_newest(by_pattern_, patterns_.add(hash_of(pattern.key)), pair), targets_.size()});
}

size_t TranslationMemory::size() const {
  const std::shared_lock lock(mutex_);
  return by_source_.size();
}

std::string_view TranslationMemory::target_of(int32_t pair) const {
  return text::Range{pair > 0 ? pairs_[pair - 1].target : 0, pairs_[pair].target}.in(targets_);
}

// The newest pair of this text in any spacing, or -1. If that one says nothing new, the very same text keeps the layout
// of its own translation.
int32_t TranslationMemory::pair_for(std::string_view source) const {
  const int32_t wording = wordings_.find(hash_of(evenly_spaced(source))), same = sources_.find(source);
  if (wording < 0) return -1;
  const int32_t newest = by_wording_[wording], own = same >= 0 ? by_source_[same] : newest;
  return own != newest && evenly_spaced(target_of(own)) == evenly_spaced(target_of(newest)) ? own : newest;
}

bool TranslationMemory::holds_own(std::string_view source) const {
  const std::shared_lock lock(mutex_);
  return pair_for(source) >= 0;
}

bool TranslationMemory::holds(std::string_view source) const {
  return holds_own(source) || (general_ != nullptr && general_->holds(source));
}

std::optional<markup::Segment> TranslationMemory::find(const markup::Segment& source, std::string_view language) const {
  const bool only_general_holds = general_ != nullptr && general_->holds(source.text) && !holds_own(source.text);
  std::optional<markup::Segment> found = only_general_holds ? std::nullopt : find_own(source, language);
  return found || general_ == nullptr ? found : general_->find(source, language);
}

std::optional<markup::Segment> TranslationMemory::find_own(const markup::Segment& source,
                                                           std::string_view language) const {
  if (source.text.size() > most_memory_bytes || text::shows_nothing(source.text)) return std::nullopt;
  const Pattern wanted(source);
  const std::shared_lock lock(mutex_);
  const auto use = [&](int32_t pair) {
    const std::string_view old_source = sources_[pairs_[pair].source];
    const std::string target = spaced_as(source.text, old_source, target_of(pair));
    if (auto found = old_source == source.text ? adapt(wanted, target, wanted, language) : std::nullopt) return found;
    const markup::Segment segment = markup::scan(old_source);
    const Pattern stored(segment);
    return stored.key == wanted.key ? adapt(stored, target, wanted, language) : std::nullopt;
  };
  if (const int32_t pair = pair_for(source.text); pair >= 0) {
    if (auto found = use(pair)) return found;
  }
  // Of a text without words, a pattern says nothing.
  const int32_t key = text::has_letter(wanted.key) ? patterns_.find(hash_of(wanted.key)) : -1;
  for (int32_t pair = key >= 0 ? by_pattern_[key] : -1, tries = 0; pair >= 0 && tries < most_tries;
       pair = pairs_[pair].before, ++tries) {
    if (pair_for(sources_[pairs_[pair].source]) != pair) continue;
    if (auto found = use(pair)) return found;
  }
  return std::nullopt;
}

std::vector<TranslationMemory::Example> TranslationMemory::find_near(const markup::Segment& source,
                                                                     std::string_view language) const {
  const Pattern wanted(source);
  const std::shared_lock lock(mutex_);
  std::vector<Example> examples = general_ != nullptr ? general_->find_near(source, language) : std::vector<Example>();
  for (const auto& [text, similarity, values] : words_.find(wanted.key, most_examples, least_similarity)) {
    if (pair_for(sources_[text]) != by_source_[text]) continue;
    const markup::Segment old = markup::scan(sources_[text]);
    const Pattern stored(old);
    // Nothing would show that a number which was spelt out, or converted, is the old one.
    const auto hides_number = [&, text = text](const Slot& slot) {
      return slot.kind == Slot::Kind::number && !has_digits(source.text, stored.spelling(slot)) &&
             !has_digits(target_of(by_source_[text]), stored.spelling(slot));
    };
    if (std::ranges::any_of(stored.slots, hides_number)) continue;
    const markup::Segment renamed = with_values_of(wanted, stored, values);
    if (const auto target = adapt(stored, target_of(by_source_[text]), Pattern(renamed), language)) {
      std::erase_if(examples,
                    [&](const Example& other) { return general_ != nullptr && other.source == renamed.text; });
      examples.push_back({renamed.text, target->text, similarity});
    }
  }
  std::ranges::stable_sort(examples, std::greater(), &Example::similarity);
  return examples;
}

}  // namespace nmt::memory
