#include "checkpoint/config_fields.h"

#include <algorithm>

#include "base/error.h"

namespace nmt::checkpoint {
namespace {

// A truth value with its two spellings.
struct Switch {
  bool& value;
  const char *on = "yes", *off = "no";
};

// Which of the source and the output layer share the target's embedding.
struct Ties {
  bool &source, &output;
};

// Calls visit(name, member) for each field.
template <class Visit>
void for_each_field(model::ModelConfig& config, const Visit& visit) {
  model::Conventions& conventions = config.conventions;
  visit("architecture", config.architecture);
  visit("vocabulary", config.vocabulary);
  visit("encoder_layers", config.encoder_layers);
  visit("decoder_layers", config.decoder_layers);
  visit("width", config.width);
  visit("ffn", config.ffn);
  visit("heads", config.heads);
  visit("max_length", config.max_length);
  visit("norm", config.norm);
  visit("norm_epsilon", conventions.norm_epsilon);
  visit("activation", conventions.activation);
  if (config.architecture != model::Architecture::lstm) visit("positions", conventions.positions);
  visit("first_position", conventions.first_position);
  visit("embedding_scale", Switch{conventions.scaled_embedding, "sqrt-width", "none"});
  visit("tied", Ties{conventions.tied_source, conventions.tied_output});
  visit("norm_kind", conventions.norm_kind);
  visit("gated", Switch{conventions.gated});
  visit("biases", Switch{conventions.biases});
  visit("relative_buckets", conventions.relative_buckets);
  visit("relative_reach", conventions.relative_reach);
  visit("head_width", conventions.head_width);
  visit("scaled_attention", Switch{conventions.scaled_attention});
  visit("scaled_output", Switch{conventions.scaled_output});
  visit("final_dropout", Switch{conventions.final_dropout});
  visit("output_bias", Switch{conventions.output_bias});
  visit("has_bos", Switch{conventions.has_bos});
  visit("fixed_padding", Switch{conventions.fixed_padding});
  visit("decoder_start", conventions.decoder_start);
  visit("target_tag", conventions.target_tag);
}

struct Writer {
  Fields& fields;

  void operator()(const char* name, int32_t value) const { fields[name] = std::to_string(value); }
  void operator()(const char* name, float value) const {
    fields[name] = value == 1e-5F ? "1e-5" : fmt::format("{}", value);
  }
  void operator()(const char* name, const Switch& choice) const {
    fields[name] = choice.value ? choice.on : choice.off;
  }
  void operator()(const char* name, const Ties& ties) const {
    fields[name] = fmt::format("{}target{}", ties.source ? "source," : "", ties.output ? ",output" : "");
  }
  void operator()(const char* name, Named auto value) const { fields[name] = name_of(value); }
};

struct Reader {
  const Fields& fields;

  void operator()(const char* name, int32_t& value) const {
    value = static_cast<int32_t>(integer_field(fields, name, 0, INT32_MAX));
  }
  void operator()(const char* name, float& value) const {
    value = static_cast<float>(std::clamp(number_field(fields, name), 0.0, 1.0));
  }
  void operator()(const char* name, const Switch& choice) const {
    choice.value = text_field(fields, name) == choice.on;
  }
  void operator()(const char* name, const Ties& ties) const {
    ties.source = text_field(fields, name).starts_with("source");
    ties.output = text_field(fields, name).ends_with("output");
  }
  template <Named Enum>
  void operator()(const char* name, Enum& value) const {
    value = named_field<Enum>(fields, name);
  }
};

}  // namespace

Fields config_fields(const model::ModelConfig& config) {
  Fields fields{{"positions", "none"}};
  model::ModelConfig copy = config;
  for_each_field(copy, Writer{fields});
  return fields;
}

model::ModelConfig parse_config(const Fields& fields) {
  model::ModelConfig config;
  for_each_field(config, Reader{fields});
  for (const auto& [name, value] : config_fields(config)) {
    if (text_field(fields, name) != value) fail("its model has a kind of {} that this release does not know", name);
  }
  if (const std::string problem = model::config_problem(config); !problem.empty()) fail("{}", problem);
  return config;
}

}  // namespace nmt::checkpoint
