#include "server/directions.h"

#include <fmt/ranges.h>

#include "base/strings.h"
#include "prepare/filter/identifier.h"
#include "server/http.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::server {
namespace {

// Below this, the identifier often takes English for something else.
constexpr size_t least_telling_bytes = 40;

// 0 for other languages, and up to 3 for the very codes.
int fit(const checkpoint::Languages& languages, std::string_view source, std::string_view target) {
  if (!text::is_same_language(languages.source, source) || !text::is_same_language(languages.target, target)) return 0;
  return 1 + (text::is_same_code(languages.source, source) ? 1 : 0) +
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

translate::Request Direction::request() const {
  return {.language = languages.target,
          .source_language = languages.source,
          .glossary = glossary ? &*glossary : nullptr,
          .memory = &memory};
}

Directions::Directions(std::span<const GivenFile> models, const device::DeviceRequest& device) {
  for (auto [path, languages] : models) {
    if (!engines_.contains(path)) engines_.try_emplace(path, translate::Model::load({{path}}, device), device.threads);
    translate::Engine& engine = engines_.at(path);
    const checkpoint::CheckpointHeader& header = engine.model().header();
    if (!engine.model().lexicon().has_tokenizer()) fail("{} has no tokenizer, and so cannot take raw text", path);
    if (languages.source.empty()) languages = {header.source_language, header.target_language};
    if (languages.source.empty() || languages.target.empty())
      fail_usage(unknown_direction, "{} does not say which language it translates into which", path);
    if (std::ranges::count(all_, languages, &Direction::languages) > 0)
      fail_usage("{} is a second model from {} to {}; leave one out", path, languages.source, languages.target);
    engine.translate({}, all_.emplace_back(languages, engine).request());  // refuses another language than its own
  }
}

// The files of each direction.
std::vector<std::vector<memory::PairFile>> Directions::share_out(std::span<const GivenFile> files) const {
  std::vector<std::vector<memory::PairFile>> shares(all_.size());
  for (const auto& [path, given] : files) {
    bool is_used = false;
    for (size_t i = 0; i < all_.size(); ++i) {
      const auto& [source, target] = all_[i].languages;
      const memory::PairFile file{path, source, target};
      if (!given.source.empty() ? fit(given, source, target) > 0 : all_.size() == 1 || names_languages(file))
        shares[i].push_back(file), is_used = true;
    }
    if (!is_used) fail_usage(unknown_direction, "{} is not said to be for the languages of any model", path);
  }
  return shares;
}

void Directions::read_memories(std::span<const GivenFile> files) {
  for (size_t i = 0; const std::vector<memory::PairFile>& share : share_out(files)) all_[i++].memory.read(share);
}

void Directions::read_glossaries(std::span<const GivenFile> files) {
  for (size_t i = 0; const std::vector<memory::PairFile>& share : share_out(files)) {
    if (share.size() > 1) fail_usage("{} and {} are for the same languages; join them", share[0].path, share[1].path);
    if (!share.empty()) all_[i].glossary = memory::Glossary::read(share[0]);
    ++i;
  }
}

Direction* Directions::find(std::string_view source, std::string_view target) {
  if (!text::is_language_code(source) || !text::is_language_code(target)) return nullptr;
  const auto fit_of = [&](const Direction& direction) { return fit(direction.languages, source, target); };
  Direction& best = *std::ranges::max_element(all_, {}, fit_of);
  return fit_of(best) > 0 ? &best : nullptr;
}

Direction& Directions::choose(std::string_view source, std::string_view target) {
  if (Direction* const found = find(source, target)) return *found;
  refuse(400, "no model translates {} to {}; the server has {}", text::quote(source), text::quote(target), text());
}

std::vector<Directions::Language> Directions::languages() const {
  std::map<std::string, Language> known;
  for (const Direction& direction : all_) {
    known[direction.languages.source].targets.push_back(direction.languages.target);
    known[direction.languages.target].is_target = true;
  }
  std::vector<Language> list;
  for (auto& [code, language] : known) list.emplace_back(std::move(language)).code = code;
  return list;
}

std::string Directions::text() const {
  std::vector<std::string> names;
  for (const Direction& one : all_) names.push_back(one.languages.source + " to " + one.languages.target);
  return fmt::to_string(fmt::join(names, ", "));
}

std::string Directions::target_code(std::string_view target) const {
  const auto fit_of = [&](const Direction& one) { return fit(one.languages, one.languages.source, target); };
  const Direction& best = *std::ranges::max_element(all_, {}, fit_of);
  return fit_of(best) > 0 ? best.languages.target : std::string(target);
}

Detection Directions::detect(std::string_view text, std::string_view target) const {
  namespace filter = prepare::filter;
  std::vector<std::string> likely;
  for (const Direction& direction : all_) {
    if (target.empty() || text::is_same_language(direction.languages.target, target))
      likely.push_back(direction.languages.source);
  }
  if (likely.empty()) likely.push_back(all_.front().languages.source);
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
