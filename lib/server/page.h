// The page at /, for a person. It calls LibreTranslate's routes, and sets users' text only as text.
#pragma once

namespace nmt::server {

extern const char *const page_html, *const page_style, *const page_script;

}  // namespace nmt::server
