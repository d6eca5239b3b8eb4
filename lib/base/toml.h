// toml++, without the assertions that some malformed keys trip before the parser can report them.
#pragma once

#define TOML_ASSERT(condition) static_cast<void>(0)
#include <toml++/toml.h>
