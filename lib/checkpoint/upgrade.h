// Every migration of stored files. What an earlier release wrote is brought to the present form as it is opened, so no
// other code knows the past.
#pragma once

#include "checkpoint/checkpoint.h"
#include "checkpoint/traits.h"
#include "tokenizer/lexicon.h"

namespace nmt::checkpoint {

// Gives the metadata of a checkpoint of an earlier format the fields of the present one, but for its traits.
// Throws Error.
void upgrade_metadata(Fields& metadata);

// Under which a checkpoint has what is now stored under `prefix` for this parameter.
std::string prefix_in(const Checkpoint& checkpoint, const std::string& prefix, const std::string& name);

// For a checkpoint or an export that states none.
Traits traits_shown_by(const tokenizer::Lexicon& lexicon);

// Whether this is a run's config.toml from before its title had a checksum, as nobody has edited it.
bool is_unedited_config_without_checksum(std::string_view text);

}  // namespace nmt::checkpoint
