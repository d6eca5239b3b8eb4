#include "model/model.h"

#include "base/error.h"
#include "model/lstm/lstm_model.h"
#include "model/transformer/transformer.h"

namespace nmt::model {

std::unique_ptr<Model> make_model(const ModelConfig& config) {
  if (const std::string problem = config_problem(config); !problem.empty()) fail("{}", problem);
  if (config.architecture == Architecture::lstm) return std::make_unique<LstmModel>(config);
  return std::make_unique<Transformer>(config);
}

}  // namespace nmt::model
