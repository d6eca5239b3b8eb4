// Gives a file to an XmlParser part by part, as UTF-8, with a space for each character that XML forbids.
#pragma once

#include <memory>

#include "text/block_reader.h"
#include "text/charset.h"
#include "text/formats/xml_parser.h"

namespace nmt::text {

class XmlStream {
 public:
  XmlStream(std::unique_ptr<BlockReader> reader, XmlVisitor& visitor);

  const std::string& name() const { return reader_->name(); }
  // False once the file has ended.
  bool parse_more();

 private:
  std::unique_ptr<BlockReader> reader_;
  std::unique_ptr<Charset> charset_;
  XmlParser parser_;
  Buffer undecoded_, text_;  // what is held back for the next part
  bool begun_ = false, ended_ = false;
};

}  // namespace nmt::text
