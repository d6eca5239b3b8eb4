// copy-document IN OUT [LANGUAGE [upper]]: "translates" a document with no model, for other parsers to judge.
// Each segment stays as it is, or has its prose put in capitals. The segments are printed, one on a line.
#include <fstream>

#include "formats/document/document.h"

int main(int argc, char** argv) try {
  using namespace nmt;
  if (argc < 3) fail("usage: copy-document IN OUT [LANGUAGE [upper]]");
  const auto document = formats::open_document(argv[1], formats::choose_document_format(argv[1], "", argv[2]),
                                               {argc > 3 ? argv[3] : "", "", argv[2]});
  for (size_t unit = 0; unit < document->units().size(); ++unit) {
    std::vector<markup::Segment> translations;
    for (const markup::Segment& source : document->units()[unit].sources) {
      fmt::print("{:?}\n", source.text);
      markup::Segment& translation = translations.emplace_back();
      size_t done = 0;
      const auto add_prose = [&](size_t end) {
        const std::string_view prose = text::Range{done, end}.in(source.text);
        translation.text += argc > 4 ? text::to_upper(prose) : std::string(prose);
      };
      for (const markup::InlineCode& code : source.codes) {
        add_prose(code.range.begin);
        translation.append(source, code.range);
        done = code.range.end;
      }
      add_prose(source.text.size());
    }
    if (!document->units()[unit].obstacle.empty()) continue;
    if (const std::string reason = document->fill(unit, translations); !reason.empty()) fail("{}", reason);
  }
  std::ofstream(argv[2], std::ios::binary) << document->finish();
} catch (const std::exception& error) {
  std::fprintf(stderr, "copy-document: %s\n", error.what());  // NOLINT(cert-err33-c)
  return 1;
}
