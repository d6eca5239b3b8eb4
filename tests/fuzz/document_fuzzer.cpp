// The first line names a format, and the rest is the document. Lines "==> NAME" part it into the files of a zip, which
// are packed here. A model that says signs of every syntax fills it, twice, and what comes out must open again.
#include <filesystem>

#include "base/archive.h"
#include "fuzz/fuzzing.h"
#include "markup/message.h"
#include "markup/outline.h"
#include "markup/signs.h"
#include "text/scan.h"
#include "translate/fill.h"

namespace {

using namespace nmt;

std::string packed(std::string_view input) {
  constexpr std::string_view mark = "==> ";
  std::vector<ZipMember> members;
  while (input.starts_with(mark)) {
    const std::string_view name = text::take_until(input, '\n').substr(mark.size());
    members.push_back({std::string(name), std::string(input.substr(0, input.find(mark)))});
    input.remove_prefix(members.back().bytes.size());
  }
  return members.empty() ? std::string(input) : pack_zip(members);
}

markup::Segment reworded(markup::Segment source) {
  markup::Segment bare = source;
  const markup::Signs signs = markup::take_signs(bare, {[](std::string_view word) { return word.size() < 6; }});
  markup::outline_of(bare, {.can_pass = [](std::string_view word) { return word.size() == 1; }});
  markup::put_signs(bare, signs);
  source.text += " <&\"'\\*]]>";
  return source;
}

markup::Segment answer(const markup::Segment& source) {
  if (!markup::Message::is_one(source)) return reworded(source);
  const markup::Message message(source, "pl");
  std::vector<markup::Segment> variants = message.variants();
  for (markup::Segment& variant : variants) variant = reworded(variant);
  return variants.empty() ? source : message.join(variants);
}

std::vector<translate::Result> answer_all(std::span<const markup::Segment> sources, const translate::Request& /*any*/) {
  std::vector<translate::Result> results;
  for (const markup::Segment& source : sources)
    results.push_back({answer(source), 0, {{translate::Issue::Kind::term, "--> \"a doubt\""}}});
  return results;
}

}  // namespace

void nmt::fuzz::read_input(std::string_view input) {
  const std::string name(text::take_until(input, '\n'));
  if (std::ranges::count(formats::document_format_names(), name) == 0 || name == "text") return;
  std::filesystem::remove_all("out");
  std::filesystem::create_directory("out");
  const std::string path = put_file("source", packed(input)), output = "out/translation";
  const formats::Format format = formats::choose_document_format(path, name, output);
  for (int run = 0; run < 2; ++run) {
    const std::unique_ptr<formats::Document> document = formats::open_document(path, format, {"pl", "", output});
    translate::fill_document(*document, answer_all, {});
    put_file(output, document->finish());
    try {
      formats::open_document(output, format, {"pl"});
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
      std::abort();
    }
  }
}
