#include "model/model.h"

#include "base/error.h"
#include "model/lstm/lstm_model.h"
#include "model/transformer/transformer.h"

namespace nmt::model {

std::unique_ptr<Model> make_model(const ModelConfig& config, const Freezer& freezer) {
  if (const std::string problem = config_problem(config); !problem.empty()) fail("{}", problem);
  if (config.architecture == Architecture::lstm) return std::make_unique<LstmModel>(config, freezer);
  return std::make_unique<Transformer>(config, freezer);
}

}  // namespace nmt::model
