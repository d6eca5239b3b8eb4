// An app's strings, in JSON or Android's XML. An app shows an empty string as it is, so one that is not filled keeps
// its source, and the record says that it still wants a translation.
#include <filesystem>

#include "base/diagnostics.h"
#include "base/overwrite.h"
#include "base/units.h"
#include "formats/document/catalogue/catalogue_messages.h"
#include "formats/document/catalogue/earlier_work.h"
#include "formats/document/catalogue/string_merge.h"
#include "formats/document/openers.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

class AppDocument : public Document {
 public:
  AppDocument(StringReader* read, const std::string& path, const std::string& earlier_path,
              const DocumentOptions& options)
      : source_(read(path)), output_path_(is_replaced(options.output_path) ? options.output_path : "") {
    std::error_code absent;
    if (std::filesystem::equivalent(path, output_path_, absent))
      fail_usage("{} holds one language, which its translation would replace; write to another file", path);
    bool is_same_language = false;
    if (!earlier_path.empty()) is_same_language = read_earlier(read, earlier_path, options);
    record_.language = options.language.empty() && !language_.empty() ? language_ : options.target_language();
    source_->adapt(record_.language, output_path_);
    if (!record_.language.empty()) source_->set_language(record_.language);
    mark_as_new(source_->root);
    if (earlier_) merge(options, is_same_language);
    add_units(file().root);
    find_obstacles(units_, /*has_keys=*/false);
  }

  std::string fill(size_t unit, std::span<const markup::Segment> translations) override {
    StringNode& node = *nodes_[unit];
    const markup::Segment& translation = translations[0];
    if (text::is_blank(translation.text)) return "the translation is empty";
    if (translation.text != node.text()) {
      if (!source_->put(node, translation))
        return "the translation has a sign that the app would take for a placeholder";
    }
    node.author = Author::machine;
    return "";
  }

  bool annotate(size_t unit, std::string_view note) override {
    nodes_[unit]->note = as_one_line(note);
    return file().has_note_for(*nodes_[unit]);
  }

  std::string finish() override {
    if (!output_path_.empty()) record_.save(output_path_, file().root);
    std::string bytes = file().write();
    size_t unit = 0;
    report_lines(file().root, "", unit);
    return bytes;
  }

 private:
  StringFile& file() { return earlier_ ? *earlier_ : *source_; }

  // Returns whether it is for the language of this run. A mere copy of the source is no earlier work.
  bool read_earlier(StringReader* read, const std::string& path, const DocumentOptions& options) {
    earlier_ = read(path);
    record_ = RunRecord(path);
    if (record_.empty() && earlier_->stored.text() == source_->stored.text()) {
      earlier_.reset();
      return false;
    }
    if (earlier_->language == source_->language) earlier_->language.clear();
    earlier_language_ = earlier_->language.empty() ? record_.language : earlier_->language;
    const bool is_same = is_for_same_language(earlier_->stored, earlier_language_, false, "", options);
    if (is_same) language_ = earlier_language_;
    return is_same;
  }

  void merge(const DocumentOptions& options, bool is_same_language) {
    const std::string& name = earlier_->stored.name();
    const MergeFindings found = merge_strings(source_->root, earlier_->root, name, record_, !is_same_language);
    is_for_same_language(earlier_->stored, earlier_language_, found.has_own_work, "", options);
    if (!record_.language.empty() && (earlier_->language.empty() || !is_same_language))
      earlier_->set_language(record_.language);
    if (found.has_news) earlier_->adopt(*source_);
    if (found.has_own_work && record_.empty()) {
      note("{} has no record {}, so its text counts as a person's, and earlier changes of the source go unnoticed",
           name, RunRecord::path_for(name));
    }
    if (found.copies > 0)
      note("{} only repeats the source in {}, which will be translated", name, format_count(found.copies, "sentence"));
    if (found.gone > 0) {
      note("{} keeps {} that the source no longer has, the first being {}", name, format_count(found.gone, "key"),
           found.first_gone);
    }
  }

  void add_units(StringNode& node) {
    for (StringNode& child : node.children) add_units(child);
    if (node.kind != StringNode::Kind::text) return;
    node.is_unit = node.author == Author::nobody;
    if (!node.is_unit) {
      ++other_units_;
      return;
    }
    units_.push_back({{node.scanned()}});
    if (is_joined_name(node.text())) units_.back().obstacle = key_obstacle;
    nodes_.push_back(&node);
  }

  // Writing the notes may have moved the nodes. A key is the whole path, but for the start of a very long one.
  void report_lines(const StringNode& node, const std::string& key, size_t& unit) {
    constexpr size_t longest_path = 300;
    for (size_t i = 0; i < node.children.size(); ++i) {
      const StringNode& child = node.children[i];
      const std::string name = node.kind == StringNode::Kind::list ? std::to_string(i) : child.key;
      report_lines(child, key.empty() || key.size() > longest_path ? name : fmt::format("{}.{}", key, name), unit);
    }
    if (node.is_unit) units_[unit].key = key, units_[unit++].line = node.line;
    if (node.new_source) {
      outdated_.push_back({key, *node.new_source, node.text(), node.note, node.line});
      warn("{} line {} keeps a person's text for {}, but {}; edit it, or empty it to have it translated", output_path_,
           node.line, text::quote(key), node.note);
    }
  }

  std::unique_ptr<StringFile> source_, earlier_;
  std::string output_path_;  // empty unless it is a file
  std::string earlier_language_;
  RunRecord record_;
  std::vector<StringNode*> nodes_;  // of the units
};

}  // namespace

std::unique_ptr<Document> open_json_document(const std::string& path, const std::string& earlier,
                                             const DocumentOptions& options) {
  return std::make_unique<AppDocument>(read_json_strings, path, earlier, options);
}

std::unique_ptr<Document> open_android_document(const std::string& path, const std::string& earlier,
                                                const DocumentOptions& options) {
  return std::make_unique<AppDocument>(read_android_strings, path, earlier, options);
}

}  // namespace nmt::formats
