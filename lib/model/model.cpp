#include "model/model.h"

#include "base/error.h"
#include "model/recurrent.h"
#include "model/transformer.h"

namespace nmt {

std::unique_ptr<Model> make_model(const ModelConfig& config) {
  if (const std::string problem = config_problem(config); !problem.empty()) fail("{}", problem);
  if (config.lstm) return std::make_unique<Recurrent>(config);
  return std::make_unique<Transformer>(config);
}

}  // namespace nmt
