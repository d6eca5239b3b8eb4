#include "convert/marian/yaml.h"

#include <yaml.h>

#include <memory>

#include "base/error.h"

namespace nmt::convert {

std::vector<std::pair<std::string, std::string>> read_flat_yaml(std::string_view text, const std::string& name) {
  yaml_parser_t parser;
  yaml_parser_initialize(&parser);
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input_string(&parser, reinterpret_cast<const unsigned char*>(text.empty() ? "" : text.data()),
                               text.size());
  std::vector<std::pair<std::string, std::string>> entries;
  bool is_open = false, awaits_value = false, is_in_list = false;
  for (yaml_event_t event; yaml_parser_parse(&parser, &event) != 0;) {
    const std::unique_ptr<yaml_event_t, void (*)(yaml_event_t*)> event_owner(&event, yaml_event_delete);
    const yaml_event_type_t type = event.type;
    if (type == YAML_STREAM_START_EVENT || type == YAML_DOCUMENT_START_EVENT) continue;
    if (type == YAML_MAPPING_END_EVENT) return entries;
    if (type == YAML_MAPPING_START_EVENT && !is_open) {
      is_open = true;
    } else if (type == YAML_SEQUENCE_START_EVENT && awaits_value && !is_in_list) {
      is_in_list = true;
    } else if (type == YAML_SEQUENCE_END_EVENT) {
      is_in_list = awaits_value = false;
    } else if (type == YAML_SCALAR_EVENT && is_open) {
      if (!awaits_value) entries.emplace_back();
      std::string& part = awaits_value ? entries.back().second : entries.back().first;
      part.append(part.empty() ? "" : ",")
          .append(reinterpret_cast<const char*>(event.data.scalar.value), event.data.scalar.length);
      awaits_value = !awaits_value || is_in_list;
    } else {
      fail_at({name, event.start_mark.line + 1}, {}, "is not a name with a value or a list, as Marian writes them");
    }
  }
  fail_at({name, parser.problem_mark.line + 1}, {}, "is not YAML ({}); copy it again",
          parser.problem != nullptr ? parser.problem : "out of memory");
}

}  // namespace nmt::convert
