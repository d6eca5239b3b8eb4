#include "text/formats/tmx_reader.h"

#include <expat.h>

#include <exception>

#include "base/error.h"

#include "text/charset.h"
#include "text/string_table.h"
#include "text/unicode.h"

namespace nmt::text {
namespace {

constexpr int max_depth = 100;
constexpr size_t max_variants = 1000, most_codes_listed = 30;
// The parser remembers the name of every element and attribute for good, so their number has a limit too.
constexpr int max_names = 10000;

std::string_view local_name(std::string_view name) { return name.substr(name.rfind(':') + 1); }

std::string_view attribute(const XML_Char** attributes, std::string_view name) {
  for (; *attributes != nullptr; attributes += 2) {
    if (local_name(attributes[0]) == name) return is_valid_utf8(attributes[1]) ? trim(attributes[1]) : "";
  }
  return "";
}

// These hold the formatting codes of the original document. <hi> holds text.
bool is_code(std::string_view name) {
  return name == "bpt" || name == "ept" || name == "it" || name == "ph" || name == "ut";
}

std::string_view main_language(std::string_view code) { return code.substr(0, code.find_first_of("-_")); }

// Expat knows only Latin-1 of the older encodings, and asks for a table of any other.
int describe_encoding(void*, const XML_Char* name, XML_Encoding* encoding) {
  const Charset charset(name);
  if (!charset.known()) return XML_STATUS_ERROR;
  for (int byte = 0; byte < 256; ++byte) {
    const std::string converted = charset.to_utf8(std::string(1, static_cast<char>(byte)));
    std::string_view text = converted;
    encoding->map[byte] = !text.empty() && is_valid_utf8(text) ? static_cast<int>(take_character(text)) : -1;
  }
  return XML_STATUS_OK;
}

class TmxReader : public RecordReader {
 public:
  TmxReader(std::unique_ptr<BlockReader> reader, const RecordOptions& options)
      : reader_(std::move(reader)),
        keep_tags_(options.keep_tags),
        asked_(!options.languages.empty()),
        languages_(options.languages) {
    // UTF-16 has been converted by now, and a file that was saved again as UTF-8 often still declares it.
    std::string_view start = reader_->peek(200).substr(0, 200);
    start = start.substr(0, start.find('>'));
    const bool is_utf8 = reader_->is_utf16() || start.starts_with(byte_order_mark) ||
                         to_lower(repair_utf8(start)).find("utf") != std::string::npos;
    parser_.reset(XML_ParserCreate(is_utf8 ? "UTF-8" : nullptr));
    if (!parser_) throw std::bad_alloc();
    set_handlers();
  }

  bool read(RecordBlock& into) override {
    if (ended_) return false;
    into_ = &into;
    std::string_view bytes = reader_->take_bytes();
    ended_ = bytes.empty();
    if (ended_ && !begun_) return false;
    if (!std::exchange(begun_, true)) skip_to_markup(bytes);
    bytes_in_token_ += bytes.size();
    const XML_Status status = XML_Parse(parser_.get(), bytes.data(), static_cast<int>(bytes.size()), ended_ ? 1 : 0);
    if (failure_) std::rethrow_exception(failure_);
    if (status != XML_STATUS_OK) {
      fail_here(
          fmt::format("is not well-formed XML ({}); {}", XML_ErrorString(XML_GetErrorCode(parser_.get())),
                      ended_ ? "the file may be truncated" : "check its encoding, or find the fault with xmllint"));
    }
    if (bytes_in_token_ > max_line_bytes) fail_here("has a tag or comment that is over the limit of 4 MiB; remove it");
    if (ended_ && !paired_ && !codes_.empty()) {
      fail("{} has no pairs{}; choose with --langs from {}", reader_->name(),
           asked_ ? fmt::format(" of {} and {}", languages_[0], languages_[1]) : "", codes_found());
    }
    return true;
  }

  std::string name(size_t) const override { return reader_->name(); }
  std::vector<std::string> assumptions() const override { return assumptions_; }

 private:
  struct Variant {
    std::string language, text;
  };

  // No exception may pass through the parser's C frames.
  template <auto Method, class... Args>
  static void handle(void* data, Args... args) {
    auto& self = *static_cast<TmxReader*>(data);
    if (self.failure_) return;
    self.bytes_in_token_ = 0;
    try {
      (self.*Method)(args...);
    } catch (...) {
      self.failure_ = std::current_exception();
      XML_StopParser(self.parser_.get(), XML_FALSE);
    }
  }

  void set_handlers() {
    XML_Parser parser = parser_.get();
    XML_SetUserData(parser, this);
    XML_SetElementHandler(parser, handle<&TmxReader::open_element>, handle<&TmxReader::close_element>);
    XML_SetCharacterDataHandler(parser, handle<&TmxReader::add_text>);
    XML_SetEntityDeclHandler(parser, [](void* data, auto...) { handle<&TmxReader::refuse_entity>(data); });
    XML_SetSkippedEntityHandler(parser, [](void* data, auto...) { handle<&TmxReader::refuse_entity>(data); });
    XML_SetUnknownEncodingHandler(parser, describe_encoding, nullptr);
  }

  // XML allows nothing before its declaration, but people's files have blank lines there.
  void skip_to_markup(std::string_view& bytes) {
    while (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());
    const std::string_view blank = bytes.substr(0, bytes.find_first_not_of(" \t\r\n"));
    skipped_lines_ = std::count(blank.begin(), blank.end(), '\n');
    bytes.remove_prefix(blank.size());
  }

  // Expat 2.9 prefers a new call, which Debian 12 lacks. On a 64-bit system the old one is as wide.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  uint64_t line() const { return XML_GetCurrentLineNumber(parser_.get()) + skipped_lines_; }
#pragma GCC diagnostic pop
  [[noreturn]] void fail_here(std::string_view fault) const { fail("{} line {} {}", reader_->name(), line(), fault); }
  void refuse_entity() const {
    fail_here("has an entity that TMX does not allow; expand it with xmllint --noent --dropdtd");
  }

  void open_element(const XML_Char* full_name, const XML_Char** attributes) {
    const std::string_view name = local_name(full_name);
    if (++depth_ > max_depth) fail_here("is nested deeper than the limit of 100 elements; check that it is TMX");
    if (depth_ == 1 && name != "tmx")
      fail_here(fmt::format("begins {}, not 'tmx'; convert the file to TMX or TSV", quote(name)));
    names_.add(full_name);
    for (const XML_Char** each = attributes; *each != nullptr; each += 2) names_.add(*each);
    if (names_.size() > max_names || names_.text_bytes() > max_line_bytes) {
      fail_here("is over the limit of 10,000 kinds of element and attribute; check that it is TMX");
    }
    if (segment_depth_ > 0) {
      if (code_depth_ > 0 || !is_code(name)) return;
      code_depth_ = depth_;
      code_start_ = variants_.back().text.size();
      breaks_line_ = attribute(attributes, "type") == "lb";
    } else if (name == "header") {
      source_language_ = attribute(attributes, "srclang");
    } else if (name == "tu") {
      variants_.clear();
      unit_bytes_ = 0;
      unit_line_ = line();
    } else if (name == "tuv") {
      if (variants_.size() == max_variants)
        fail_here("is over the limit of 1,000 languages in a unit; check that it is TMX");
      variants_.push_back({std::string(attribute(attributes, "lang").substr(0, 40))});
    } else if (name == "seg" && !variants_.empty()) {
      segment_depth_ = depth_;
      if (!variants_.back().text.empty()) variants_.back().text += ' ';
    }
  }

  void close_element(const XML_Char* name) {
    if (depth_ == code_depth_) {
      code_depth_ = 0;
      std::string& text = variants_.back().text;
      // A line break parts two words, even when its code goes.
      const std::string_view code = std::string_view(text).substr(code_start_);
      const bool parts_words = breaks_line_ || code.starts_with("<br") || code.starts_with("<BR");
      if (!keep_tags_) text.replace(code_start_, std::string::npos, parts_words ? " " : "");
    } else if (depth_ == segment_depth_) {
      segment_depth_ = 0;
    } else if (segment_depth_ == 0 && local_name(name) == "tu") {
      finish_unit();
    }
    --depth_;
  }

  void add_text(const XML_Char* text, int size) {
    if (segment_depth_ == 0) return;
    unit_bytes_ += size;
    if (unit_bytes_ > max_line_bytes) fail_here("is in a unit that is over the limit of 4 MiB; remove it");
    variants_.back().text.append(text, size);
  }

  std::string codes_found() const {
    std::string list;
    for (const std::string& code : codes_) list += (list.empty() ? "" : ", ") + (code.empty() ? "(none)" : code);
    return list;
  }

  // The source is the header's, or else the first of the first unit.
  void choose_languages() {
    std::string_view source = variants_[0].language, target = variants_[1].language;
    const bool varieties = matches_language(source, main_language(target));
    const std::string_view declared = varieties ? std::string_view(source_language_) : main_language(source_language_);
    if (!declared.empty() && matches_language(target, declared) && !matches_language(source, declared))
      std::swap(source, target);
    languages_ = {std::string(varieties ? source : main_language(source)),
                  std::string(varieties ? target : main_language(target))};
    assumptions_ = {
        fmt::format("{} is read from {} to {} (see --langs)", reader_->name(), quote(source), quote(target))};
  }

  // An exact code is better than a variety of it.
  const Variant* find_variant(size_t side, const Variant* taken) const {
    for (const bool exact : {true, false}) {
      for (const Variant& variant : variants_) {
        const bool is_exact = variant.language.size() == languages_[side].size();
        const bool is_others = !is_exact && languages_[1 - side].size() > languages_[side].size() &&
                               matches_language(variant.language, languages_[1 - side]);
        if (&variant != taken && is_exact == exact && !is_others &&
            matches_language(variant.language, languages_[side]))
          return &variant;
      }
    }
    return nullptr;
  }

  void finish_unit() {
    for (const Variant& variant : variants_) {
      const bool is_new = std::find(codes_.begin(), codes_.end(), variant.language) == codes_.end();
      if (is_new && codes_.size() < most_codes_listed) codes_.push_back(variant.language);
    }
    if (languages_.empty() && variants_.size() >= 2) choose_languages();
    const Variant* const source = languages_.empty() ? nullptr : find_variant(0, nullptr);
    const Variant* const target = languages_.empty() ? nullptr : find_variant(1, source);
    for (const Variant& variant : variants_) {
      if (asked_ || languages_.empty()) break;
      if (!matches_language(variant.language, languages_[0]) && !matches_language(variant.language, languages_[1])) {
        fail_here("has a third language; choose two with --langs from " + codes_found());
      }
    }
    const bool whole = source != nullptr && target != nullptr;
    paired_ = paired_ || whole;
    const auto text_of = [](const Variant* variant) {
      return variant != nullptr ? std::string_view(variant->text) : "";
    };
    into_->add(unit_line_, text_of(source), text_of(target), whole ? Drop::none : Drop::language);
    variants_.clear();
  }

  std::unique_ptr<BlockReader> reader_;
  bool keep_tags_, asked_;
  std::vector<std::string> languages_, codes_, assumptions_;
  std::string source_language_;

  std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{nullptr, XML_ParserFree};
  std::exception_ptr failure_;
  RecordBlock* into_ = nullptr;
  StringTable names_;
  bool begun_ = false, ended_ = false, paired_ = false;
  uint64_t skipped_lines_ = 0;
  size_t bytes_in_token_ = 0;  // given to the parser since it last reported anything

  int depth_ = 0, segment_depth_ = 0, code_depth_ = 0;  // the last two are 0 outside such an element
  std::vector<Variant> variants_;
  uint64_t unit_line_ = 0;
  size_t unit_bytes_ = 0, code_start_ = 0;
  bool breaks_line_ = false;
};

}  // namespace

std::unique_ptr<RecordReader> open_tmx(std::unique_ptr<BlockReader> reader, const RecordOptions& options) {
  return std::make_unique<TmxReader>(std::move(reader), options);
}

}  // namespace nmt::text
