// The documents of each format. To add one, write its file, and give it a row here, in document.cpp and in format.cpp.
#pragma once

#include "formats/document/document.h"

namespace nmt::formats {

// `earlier` is the path of an earlier translation in the same format, or empty. Only catalogues are given one.
using Opener = std::unique_ptr<Document>(const std::string& path, const std::string& earlier, const DocumentOptions&);

Opener open_po_document, open_xliff_document, open_json_document, open_android_document;
Opener open_html_document, open_markdown_document, open_docx_document, open_pptx_document, open_subtitle_document;

}  // namespace nmt::formats
