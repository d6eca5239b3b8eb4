// Reports as terminal text, as JSON, and as one self-contained page. There is at least one report.
#pragma once

#include "report/questions.h"

namespace nmt::report {

// With `brief`, only the verdict and what to change.
std::string render_text(std::span<const Report> reports, bool brief);
// An object for one run, and a list of them for several.
std::string render_json(std::span<const Report> reports);
std::string render_page(std::span<const Report> reports);

}  // namespace nmt::report
