// Gives a file to an XmlParser part by part, as UTF-8, with a space for each character that XML forbids.
#pragma once

#include <memory>

#include "formats/xml/xml_parser.h"
#include "text/block_reader.h"
#include "text/charset.h"

namespace nmt::formats {

// What the file declares, unless the reader converts it already. Null for UTF-8.
std::unique_ptr<text::Charset> xml_charset_of(text::BlockReader& reader);

class XmlStream {
 public:
  XmlStream(std::unique_ptr<text::BlockReader> reader, const XmlVisitor& visitor);

  const std::string& name() const { return reader_->name(); }
  // False once the file has ended.
  bool parse_more();

 private:
  std::unique_ptr<text::BlockReader> reader_;
  std::unique_ptr<text::Charset> charset_;
  XmlParser parser_;
  Buffer undecoded_, text_;  // what is held back for the next part
  bool begun_ = false, ended_ = false;
};

}  // namespace nmt::formats
