// Segments or joins a whole file on several threads. Line N of the output answers line N of the input.
#pragma once

#include <cstdint>
#include <string>

#include "base/error.h"
#include "base/output.h"
#include "tokenizer/tokenizer.h"

namespace nmt::tokenizer {

constexpr Code cut_tag{"cut-tag"}, assumed_source{"assumed-source"};

// Both return the number of lines, and answer a line without waiting for the next.
uint64_t segment_file(const Tokenizer& tokenizer, const SegmentOptions& options, const std::string& path,
                      Output& output, int threads);
uint64_t join_file(const Tokenizer& tokenizer, const std::string& path, Output& output, int threads);

}  // namespace nmt::tokenizer
