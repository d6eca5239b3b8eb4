// The plain segments that are translated for one segment, and how their results are joined again. Most segments have
// one, which lacks only their accelerator and escapes. An ICU message has one for each choice of branches.
#pragma once

#include "markup/message.h"
#include "markup/signs.h"
#include "memory/translation_memory.h"
#include "translate/mask.h"
#include "translate/result.h"

namespace nmt::translate {

class Variants {
 public:
  // The source must outlive it.
  Variants(const markup::Segment& source, const MaskRules& rules, const memory::TranslationMemory* memory = nullptr);

  // None if the memory has its translation, or if it is a message that cannot be taken apart.
  std::span<const markup::Segment> segments() const { return segments_; }
  // Takes the result of each.
  Result join(std::span<Result> results) const;

 private:
  Result join_one(std::vector<Result> results) const;

  const markup::Segment& source_;
  std::optional<markup::Segment> remembered_;
  std::vector<Issue> issues_;  // of that
  std::optional<markup::Message> message_;
  std::vector<markup::Segment> segments_;
  std::vector<markup::Signs> signs_;  // of each
};

}  // namespace nmt::translate
