// A second run keeps what its output holds. These give the file to be filled: the input's messages, with the
// translations and notes of the earlier output. Where that has just the same messages, it is the earlier output itself.
//
// A reviewed translation of the earlier output comes first, then the input's own, and then a draft.
#pragma once

#include "formats/document/document.h"
#include "text/stored_text.h"

namespace nmt::formats {

// Whether the language of a template, which is that of its own messages, gives way to another.
bool replaces_language(const std::string& path, std::string_view its_language, const std::string& earlier,
                       const DocumentOptions& options);

// If the input is such a template, it loses that language, and the text that stands in place of translations.
void clear_po_template(text::StoredText& input, const std::string& earlier, const DocumentOptions& options);
void clear_xliff_template(text::StoredText& input, const std::string& earlier, const DocumentOptions& options);

// The texts are decoded. The translation of a message that is gone stays as an obsolete entry. If it was reviewed, a
// new message that is much like the old one gets it too, as fuzzy.
text::StoredText merge_po(text::StoredText input, text::StoredText earlier, const DocumentOptions& options,
                          Document::Displaced& displaced);

// Likewise. A unit that is gone, or whose source has changed, stays in a comment until it returns.
text::StoredText merge_xliff(text::StoredText input, text::StoredText earlier, DocumentOptions& options,
                             Document::Displaced& displaced);

// Whether one code is the other, or a variety of it.
bool languages_agree(std::string_view first, std::string_view second);

// Whether an earlier output is for the language of this run, which is the first that is named. If not, it is refused
// unless it is empty, as a person may have mended a draft and left its mark.
bool is_for_same_language(const text::StoredText& earlier, std::string_view its_language, bool has_text,
                          std::string_view input_language, const DocumentOptions& options);

}  // namespace nmt::formats
