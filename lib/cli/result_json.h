// What --json prints of every translation.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/names.h"
#include "translate/result.h"

namespace nmt::inline cli {

inline nlohmann::ordered_json json_of(const std::string& text, double score, std::span<const translate::Issue> issues,
                                      bool is_from_memory = false) {
  nlohmann::ordered_json object{{"text", text},
                                {"score", std::round(score * 1e4) / 1e4},
                                {"origin", is_from_memory ? "memory" : "model"},
                                {"issues", nlohmann::ordered_json::array()}};
  for (const auto& [kind, message] : issues)
    object["issues"].push_back({{"kind", name_of(kind)}, {"message", message}});
  return object;
}

}  // namespace nmt::inline cli
