// Several runs side by side.
#pragma once

#include "report/questions.h"

namespace nmt::report {

// A column for each run: the settings that differ, the final scores, and each answer in brief.
Table comparison(std::span<const Report> reports);

// A row for each set of runs that were given the same settings but for the seed. Empty if no two were.
std::optional<Table> spread_over_seeds(std::span<const Report> reports);

}  // namespace nmt::report
