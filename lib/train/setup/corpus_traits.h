// What a model may state about itself once it has been trained on a corpus.
#pragma once

#include "checkpoint/traits.h"
#include "train/setup/training_data.h"

namespace nmt::train {

// `before` is what the model stated when this job began. It keeps what it knew. The rest comes from --langs, the
// shards' languages, and a sample of their pairs that depends on nothing else.
checkpoint::Traits traits_after_training(const checkpoint::Traits& before, const Settings& settings,
                                         const TrainingData& data, const tokenizer::Lexicon& lexicon);

// Refuses to tune a pretrained model of several target languages on pairs that do not tell it which one they have, or
// that tell it twice.
void check_direction(const checkpoint::Traits& traits, const TrainingData& data, const tokenizer::Lexicon& lexicon);

}  // namespace nmt::train
