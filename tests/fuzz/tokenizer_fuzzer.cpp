// The input is a tokenizer, a dictionary or a vocabulary.
#include "corpus/lexicon_source.h"
#include "fuzz/fuzzing.h"

void nmt::fuzz::read_input(std::string_view input) { use_lexicon(corpus::load_lexicon(put_file("tokenizer", input))); }
