// Parses log.jsonl.
#pragma once

#include "report/history.h"

namespace nmt::report {

// Adds the records to `history`. Fields that are missing or of another type become `unknown`. Throws Error.
void read_log(const std::string& path, History& history);

}  // namespace nmt::report
