#include "server/directions.h"

#include <fmt/ranges.h>

#include <set>

#include "base/strings.h"
#include "prepare/filter/identifier.h"
#include "server/http.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::server {
namespace {

// Below this, the identifier often takes English for something else.
constexpr size_t least_telling_bytes = 40;

// Of one that has the same languages.
int fit(const checkpoint::Languages& languages, std::string_view source, std::string_view target) {
  return (text::is_same_code(languages.source, source) ? 1 : 0) +
         (text::is_same_code(languages.target, target) ? 1 : 0);
}

// The start of a file tells, but for one that has other languages first.
bool names_languages(const memory::PairFile& file) {
  try {
    const auto reader = formats::open_records({file.path}, {.languages = file.languages()});
    formats::RecordBlock block;
    for (bool more = true; more; block.clear()) {
      more = reader->read(block);
      if (std::ranges::count(block.records, formats::Drop::none, &formats::RecordBlock::Record::drop) > 0) return true;
    }
  } catch (const Error& error) {
    if (error.code != formats::ambiguous_languages && error.code != formats::ambiguous_columns &&
        error.code != formats::needless_languages)
      throw;
  }
  return false;
}

}  // namespace

GivenFile GivenFile::parse(const std::string& argument) {
  const std::string before = argument.substr(0, argument.find('='));
  if (before == argument || !contains(before, ',') || path_exists(argument)) return {argument};
  return {argument.substr(before.size() + 1), checkpoint::parse_languages(before)};
}

std::string Direction::variety_of(std::string_view target) const {
  if (text::main_language(target) == target) return "";
  const std::string variety = text::full_code(target);
  return variety == text::full_code(languages.target) ? "" : variety;
}

memory::TranslationMemory& Direction::memory_to_teach(std::string_view target) {
  constexpr size_t most_varieties = 100;
  const std::string variety = variety_of(target);
  if (variety.empty()) return memory;
  const std::lock_guard lock(mutex_);
  if (varieties_.size() == most_varieties && !varieties_.contains(variety))
    refuse(413, "there are corrections for {} varieties of this language, which is the limit", most_varieties);
  return varieties_.try_emplace(variety, &memory).first->second;
}

const memory::TranslationMemory& Direction::memory_for(std::string_view target) const {
  const std::lock_guard lock(mutex_);
  const auto found = varieties_.empty() ? varieties_.end() : varieties_.find(variety_of(target));
  return found != varieties_.end() ? found->second : memory;
}

translate::Request Direction::request(std::string_view target) const {
  return {.language = languages.target,
          .source_language = languages.source,
          .glossary = glossary ? &*glossary : nullptr,
          .memory = &memory_for(target)};
}

Directions::Directions(std::span<const GivenFile> models, const device::DeviceRequest& device) {
  std::vector<translate::Engine*> unrestricted;
  for (auto [path, languages] : models) {
    if (!engines_.contains(path)) engines_.try_emplace(path, translate::Model::load({{path}}, device), device.threads);
    translate::Engine& engine = engines_.at(path);
    const translate::Model& model = engine.model();
    if (!model.lexicon().has_tokenizer()) fail("{} has no tokenizer, and so cannot take raw text", path);
    if (languages.source.empty()) {
      if (model.directions().sources().empty() || model.directions().targets().empty())
        fail_usage(unknown_direction, "{} does not say which language it translates into which", path);
      languages = {model.header().source_language, model.header().target_language};
      unrestricted.push_back(&engine);
    }
    if (languages.source.empty() || languages.target.empty()) continue;
    if (std::ranges::count(pairs_, languages) > 0)
      fail_usage("{} is a second model from {} to {}; leave one out", path, languages.source, languages.target);
    model.directions().choose(languages.source, languages.target);  // refuses what it cannot translate
    offer(languages, engine);
  }
  own_pairs_ = pairs_.size();
  for (translate::Engine* const engine : unrestricted) {
    for (const std::string& source : engine->model().directions().sources()) {
      for (const std::string& target : engine->model().directions().targets()) {
        if (!text::is_same_language(source, target)) offer({source, target}, *engine);
      }
    }
  }
}

void Directions::offer(const checkpoint::Languages& languages, translate::Engine& engine) {
  std::vector<size_t>& alike =
      index_[text::canonical_language(languages.target)][text::canonical_language(languages.source)];
  if (std::ranges::any_of(alike, [&](size_t pair) { return pairs_[pair] == languages; })) return;
  alike.push_back(pairs_.size());
  pairs_.push_back(languages), engine_of_pair_.push_back(&engine);
}

// A file that was given no languages serves the models' own pairs.
std::map<Direction*, std::vector<memory::PairFile>> Directions::share_out(std::span<const GivenFile> files) {
  std::map<Direction*, std::vector<memory::PairFile>> shares;
  for (const auto& [path, given] : files) {
    bool is_used = false;
    for (const auto& [source, target] :
         given.source.empty() ? std::span(pairs()).first(own_pairs_) : std::span(&given, 1)) {
      const memory::PairFile file{path, source, target};
      Direction* const direction = find(source, target);
      if (direction != nullptr && (!given.source.empty() || own_pairs_ == 1 || names_languages(file)))
        shares[direction].push_back(file), is_used = true;
    }
    if (!is_used) fail_usage(unknown_direction, "{} is not said to be for the languages of any model", path);
  }
  return shares;
}

void Directions::read_memories(std::span<const GivenFile> files) {
  for (const auto& [direction, share] : share_out(files)) direction->memory.read(share);
}

void Directions::read_glossaries(std::span<const GivenFile> files) {
  for (const auto& [direction, share] : share_out(files)) {
    if (share.size() > 1) fail_usage("{} and {} are for the same languages; join them", share[0].path, share[1].path);
    direction->glossary = memory::Glossary::read(share[0]);
  }
}

Direction* Directions::find(std::string_view source, std::string_view target) {
  if (!text::is_language_code(source) || !text::is_language_code(target)) return nullptr;
  const auto into = index_.find(text::canonical_language(target));
  if (into == index_.end()) return nullptr;
  const auto alike = into->second.find(text::canonical_language(source));
  if (alike == into->second.end()) return nullptr;
  const size_t best =
      std::ranges::max(alike->second, {}, [&](size_t pair) { return fit(pairs_[pair], source, target); });
  const std::lock_guard lock(mutex_);
  return &made_.try_emplace(best, pairs_[best], *engine_of_pair_[best]).first->second;
}

Direction& Directions::choose(std::string_view source, std::string_view target) {
  if (Direction* const found = find(source, target)) return *found;
  refuse(400, "no model translates {} to {}; the server has {}", text::quote(source), text::quote(target), text());
}

std::vector<Directions::Language> Directions::languages() const {
  std::map<std::string, Language> known;
  for (const auto& [source, target] : pairs_) known[source].targets.push_back(target), known[target].is_target = true;
  std::vector<Language> list;
  list.reserve(known.size());
  for (auto& [code, language] : known) list.emplace_back(std::move(language)).code = code;
  return list;
}

std::vector<std::string> Directions::sources_for(std::string_view target) const {
  std::set<size_t> pairs;
  const std::string wanted = text::is_language_code(target) ? text::canonical_language(target) : std::string(target);
  for (const auto& [code, by_source] : index_) {
    if (!target.empty() && code != wanted) continue;
    for (const auto& [source, alike] : by_source) pairs.insert(alike.front());
  }
  std::vector<std::string> sources;
  for (std::set<std::string_view> seen; const size_t pair : pairs) {
    if (seen.insert(pairs_[pair].source).second) sources.push_back(pairs_[pair].source);
  }
  return sources;
}

std::string Directions::text() const {
  constexpr size_t most_named = 8;
  std::vector<std::string> names;
  for (const auto& [source, target] : std::span(pairs_).first(std::min(pairs_.size(), most_named)))
    names.push_back(fmt::format("{} to {}", source, target));
  if (pairs_.size() > most_named) names.push_back(fmt::format("and {} more", pairs_.size() - most_named));
  return fmt::to_string(fmt::join(names, ", "));
}

std::string Directions::target_code(std::string_view target) {
  const std::vector<std::string> sources = sources_for(target);
  const Direction* const direction = sources.empty() ? nullptr : find(sources[0], target);
  return direction != nullptr ? direction->languages.target : std::string(target);
}

Detection Directions::detect(std::string_view text, std::string_view target) const {
  namespace filter = prepare::filter;
  std::vector<std::string> likely = sources_for(target);
  if (likely.empty()) likely.push_back(pairs_.front().source);
  std::string sample = markup::scan(text.substr(0, text::valid_utf8_prefix(text.substr(0, 4096)))).prose();
  std::ranges::replace_if(
      sample, [](unsigned char byte) { return byte < ' '; }, ' ');
  const filter::LanguageCode hint =
      likely.size() == 1 ? filter::language_of_code(text::canonical_language(likely[0])) : filter::unidentified;
  const filter::Guess guess = filter::weigh_language(sample, hint);
  const std::string code = filter::code_of(guess.language);
  for (const std::string& source : likely) {
    if (text::is_same_language(source, code)) return {source, guess.percent};
  }
  const bool is_clear = guess.is_reliable && guess.bytes >= least_telling_bytes && !code.empty();
  return is_clear ? Detection{code, guess.percent} : Detection{likely[0], 0};
}

}  // namespace nmt::server
