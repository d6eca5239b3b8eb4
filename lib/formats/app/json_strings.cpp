// Strings in JSON: those of i18next and its like, Flutter's ARB, and the messages.json of a browser's extension.
#include <algorithm>
#include <set>

#include "base/diagnostics.h"
#include "base/strings.h"
#include "formats/app/json_tree.h"
#include "formats/document/document.h"
#include "text/language.h"
#include "text/unicode.h"

namespace nmt::formats {
namespace {

constexpr std::string_view arb_note_key = "x-nmt-review", arb_locale_key = "@@locale";

template <class Node>
Node* member_of(Node& object, std::string_view key) {
  const auto found = std::ranges::find(object.children, key, &StringNode::key);
  return found != object.children.end() ? &*found : nullptr;
}

// The text that an object describes, in the messages of Chrome or FormatJS; or null.
StringNode* described_message(StringNode& object) {
  const auto belongs = [](const StringNode& node) {
    return lists(" message defaultMessage description placeholders example hash ", node.key);
  };
  StringNode* message = member_of(object, "message");
  if (message == nullptr) message = member_of(object, "defaultMessage");
  const bool is_one = message != nullptr && message->kind == StringNode::Kind::text;
  return is_one && std::ranges::all_of(object.children, belongs) ? message : nullptr;
}

void fix_all(StringNode& node) {
  if (node.is_leaf()) node.kind = StringNode::Kind::fixed;
  for (StringNode& child : node.children) fix_all(child);
}

// Chrome's $NAME$, $1 and $$.
void mark_dollar_signs(StringNode& message) {
  const std::string whole = message.text();
  std::string_view rest = whole;
  message.content = {};
  for (size_t at = 0; (at = rest.find('$')) != rest.npos;) {
    message.content.add_text(rest.substr(0, at));
    rest.remove_prefix(at);
    size_t end = 1;
    while (end < rest.size() && (std::isalnum(static_cast<unsigned char>(rest[end])) != 0 || contains("_@", rest[end])))
      ++end;
    const size_t size = rest.substr(end).starts_with('$') ? end + 1 : end > 1 && text::is_ascii_digit(rest[1]) ? 2 : 1;
    message.content.add_code(rest.substr(0, size), markup::Role::value);
    rest.remove_prefix(size);
  }
  message.content.add_text(rest);
}

// As a path, an address, a version or a colour is.
bool is_setting(std::string_view value) {
  const std::string_view core = strip_back(value, ".:");
  const auto is_odd = [](char byte) { return contains("./:_@#^=\\", byte) || text::is_ascii_digit(byte); };
  return core.find_first_of(" {%<") == core.npos && text::count_characters(core) == core.size() &&
         std::ranges::any_of(core, is_odd);
}

struct ValueCensus {
  size_t texts = 0, settings = 0, others = 0;

  void add(const StringNode& node) {
    if (node.key.starts_with('@')) return;
    for (const StringNode& child : node.children) add(child);
    if (!node.text().empty())
      ++(node.kind == StringNode::Kind::fixed ? others : is_setting(node.text()) ? settings : texts);
  }
};

// Manifests have prose too, but also a schema or a version.
bool is_data(const StringNode& root) {
  const auto marks_manifest = [&](const StringNode& node) {
    const bool is_version = !node.text().empty() && text::is_ascii_digit(node.text()[0]) && !contains(node.text(), ' ');
    return (lists(" version manifest_version openapi swagger ", node.key) && is_version) ||
           lists(" $schema compilerOptions devDependencies start_url ", node.key);
  };
  ValueCensus census;
  census.add(root);
  return std::ranges::any_of(root.children, marks_manifest) || census.settings + census.others > census.texts ||
         (census.others > 2 && 2 * census.others >= census.texts);
}

// The keys are STEM_one and STEM_other, or only the categories; or STEM and STEM_plural up to version 20 of i18next.
// But step_one, step_two and step_other are no plural, and neither is gender_other.
void mark_plurals(StringNode& parent) {
  std::map<std::string, std::map<std::string, StringNode*>> stems;
  std::map<std::string_view, StringNode*> by_key;
  for (StringNode& child : parent.children) {
    mark_plurals(child);
    if (child.kind != StringNode::Kind::text) continue;
    by_key[child.key] = &child;
    const size_t end = child.key.rfind('_') + 1;
    if (const std::string category = child.key.substr(end); lists(" zero one two few many other ", category))
      stems[child.key.substr(0, end)][category] = &child;
  }
  for (const auto& [stem, forms] : stems) {
    if (!forms.contains("other")) continue;
    const std::string& other = forms.at("other")->text();
    const bool has_count = contains(other, "{count") || contains(other, "{ count");
    const bool is_pair = forms.contains("one") && forms.size() == (forms.contains("zero") ? 3 : 2);
    if (!has_count && !(is_pair && (!stem.empty() || other.find_first_of("{%") != other.npos))) continue;
    for (const auto& [category, form] : forms) form->stem = stem, form->category = category;
  }
  for (const auto& [key, plural] : by_key) {
    const auto singular = key.ends_with("_plural") ? by_key.find(key.substr(0, key.rfind('_'))) : by_key.end();
    if (singular == by_key.end() || !singular->second->category.empty()) continue;
    singular->second->stem = plural->stem = key;
    singular->second->category = "one", plural->category = "other";
  }
}

class JsonStrings : public StringFile {
 public:
  explicit JsonStrings(const std::string& path) : StringFile(path) {
    separator_ = ",";
    stored.decode("");
    const std::string& json = stored.text();
    root = parse_json_tree(json, stored.name());
    only_ascii_ = text::count_characters(json) == json.size() && contains(json, "\\u00");
    if (!root.children.empty() && root.kind == StringNode::Kind::group &&
        std::ranges::all_of(root.children, described_message)) {
      read_described();
      return;
    }
    is_arb_ = text::to_lower(text::repair_utf8(path)).ends_with(".arb");
    if (root.kind != StringNode::Kind::group || (!is_arb_ && is_data(root))) {
      fail("{} is JSON, but data or settings, not an app's strings; put the texts to translate in a file of their own",
           stored.name());
    }
    std::map<std::string, StringNode*> members;
    for (StringNode& child : root.children) members[child.key] = &child;
    is_arb_ = is_arb_ || members.contains("@@locale");
    for (StringNode& child : root.children) {
      if (!child.key.starts_with('@')) continue;
      const bool describes = !child.is_leaf() && members.contains(child.key.substr(1));
      is_arb_ = is_arb_ || describes;
      child.is_metadata = is_arb_ || !child.is_leaf() || child.key.starts_with("@@");
      if (child.is_metadata) fix_all(child);
    }
    is_arb_ ? read_arb(members) : mark_plurals(root);
  }

  void adapt(const std::string& target_language, const std::string& output_path) override {
    StringFile::adapt(target_language, output_path);
    if (target_language.empty() && !language.empty())
      warn(no_target_language, "the target language is not known, so the @@locale of {} stays", stored.name());
  }

  bool put(StringNode& node, const markup::Segment& translation) const override {
    std::string text;
    for (const auto& [part, code] : node.content.parts_of(translation)) {
      for (const char byte : part) text.append(byte == '$' && !code && has_dollar_signs_ ? 2 : 1, byte);
    }
    node.value = json_string(text, node.value, only_ascii_);
    node.set_text(text);
    return true;
  }

  bool has_note_for(const StringNode& node) const override {
    const std::less_equal<> is_up_to;
    return is_arb_ && is_up_to(&root.children.front(), &node) && is_up_to(&node, &root.children.back());
  }

  void set_language(const std::string& code) override {
    StringNode* const locale = member_of(root, arb_locale_key);
    if (locale == nullptr || !locale->is_leaf()) return;
    std::string spelling = code;
    std::ranges::replace(spelling, '-', '_');
    locale->value = json_string(spelling);
    locale->set_text(spelling);
  }

 private:
  void read_described() {
    for (StringNode& entry : root.children) {
      StringNode* const message = described_message(entry);
      for (StringNode& child : entry.children) {
        if (&child != message) fix_all(child);
        child.is_metadata = &child != message && child.key != "placeholders";
      }
      if (message->key != "message") continue;
      has_dollar_signs_ = true;
      mark_dollar_signs(*message);
    }
  }

  void read_arb(const std::map<std::string, StringNode*>& members) {
    if (StringNode* const locale = member_of(root, arb_locale_key)) {
      locale->is_metadata = false;
      if (text::is_language_code(locale->text())) language = locale->text();
    }
    for (StringNode& child : root.children) {
      const StringNode* const note = child.is_metadata ? member_of(child, arb_note_key) : nullptr;
      if (note == nullptr || !members.contains(child.key.substr(1))) continue;
      members.at(child.key.substr(1))->note = note->text();
      child.children.erase(child.children.begin() + (note - child.children.data()));
      const bool is_ours = child.children.empty() && child.value.empty() && child.open.ends_with("\": {");
      if (is_ours) child.open.clear();
    }
    std::erase_if(root.children, [](const StringNode& child) { return child.is_metadata && child.open.empty(); });
  }

  // The older keys count only the forms of whole numbers, in an order of their own for two languages.
  // The newer have a form for 0 in every language.
  std::vector<text::PluralForm> forms_for(const StringNode& other, const std::string& target_language,
                                          bool has_zero) const override {
    std::vector<text::PluralForm> forms = text::plural_forms(target_language, other.stem.ends_with("_ordinal_"));
    if (other.stem.ends_with("_plural")) {
      std::erase_if(forms, [](const text::PluralForm& form) { return !form.sample && form.category != "zero"; });
      if (text::is_same_language(target_language, "sl")) std::rotate(forms.begin(), forms.end() - 1, forms.end());
      if (text::is_same_language(target_language, "lv")) std::rotate(forms.begin(), forms.begin() + 1, forms.end());
    } else if (has_zero && forms[0].category != "zero") {
      forms.insert(forms.begin(), {"zero", 0});
    }
    return forms;
  }

  void name_form(StringNode& node, std::span<const text::PluralForm> forms, size_t index) const override {
    std::string key = node.stem + forms[index].category;
    if (node.stem.ends_with("_plural")) {
      key = node.stem.substr(0, node.stem.rfind('_'));
      key += forms.size() != 2 ? fmt::format("_{}", index) : index == 1 ? "_plural" : "";
    }
    if (key == node.key) return;
    node.open = json_string(key) + (node.open.ends_with(' ') ? ": " : ":");
    node.key = key;
  }

  void place_notes() override {
    if (!is_arb_) return;
    std::map<std::string, std::string> notes;  // by the key of their metadata
    std::set<std::string> described;
    for (const StringNode& child : root.children) {
      if (!child.note.empty()) notes["@" + child.key] = child.note;
      if (child.is_metadata) described.insert(child.key);
    }
    std::vector<StringNode> children;
    for (StringNode& child : root.children) {
      const std::string key = "@" + child.key, before = child.indentation();
      children.push_back(std::move(child));
      if (notes.contains(key) && described.insert(key).second)
        children.push_back({StringNode::Kind::group, key, 0, before, json_string(key) + ": {", "", "}"});
    }
    root.children = std::move(children);
    for (StringNode& child : root.children) {
      if (child.kind != StringNode::Kind::group || !notes.contains(child.key)) continue;
      child.children.push_back({.before = child.children.empty() ? "" : child.children.back().indentation(),
                                .open = json_string(arb_note_key) + ": ",
                                .value = json_string(notes.extract(child.key).mapped(), "", only_ascii_)});
    }
  }

  bool is_arb_ = false, only_ascii_ = false, has_dollar_signs_ = false;
};

}  // namespace

std::unique_ptr<StringFile> read_json_strings(const std::string& path) { return std::make_unique<JsonStrings>(path); }

}  // namespace nmt::formats
