#include "convert/export_note.h"

#include <fmt/core.h>

namespace nmt::convert {
namespace {

constexpr const char* note_start = R"(---
library_name: transformers
pipeline_tag: translation
---

# Translation model

A {}, exported by nmt-tools.
It takes {}, one sentence at a time, of up to {} tokens.

Run the examples in this folder. Each program translates the lines of its standard input.

## transformers

It needs `pip install torch transformers`. Set `num_beams=1` for greedy search.

```python
import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForSeq2SeqLM.from_pretrained(".")
for line in sys.stdin:
    output = model.generate(**tokenizer(line, return_tensors="pt"), num_beams=4)
    print(tokenizer.decode(output[0], skip_special_tokens=True))
```

## CTranslate2

)";

constexpr const char* note_on_converting =
    R"(It needs `pip install ctranslate2` too. Convert once; `--quantization int8` makes the model smaller.

```sh
ct2-transformers-converter --model . --output_dir ct2
```

```python
import sys

from ctranslate2 import Translator
from transformers import AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
translator = Translator("ct2")
for line in sys.stdin:
    source = tokenizer.convert_ids_to_tokens(tokenizer.encode(line))
    target = translator.translate_batch([source], beam_size=4, disable_unk=True)[0].hypotheses[0]
    print(tokenizer.decode(tokenizer.convert_tokens_to_ids(target), skip_special_tokens=True))
```
)";

constexpr const char* note_on_post_norm =
    "Its converter does not take FSMT, the layout of this model. It takes models trained with `--norm pre`.\n";

}  // namespace

std::string usage_note(const model::ModelConfig& config, bool segmented) {
  return fmt::format(note_start, model::describe(config),
                     segmented ? "tokens between spaces, as in training" : "raw text", config.max_length) +
         (config.norm == model::NormPlace::pre ? note_on_converting : note_on_post_norm);
}

}  // namespace nmt::convert
