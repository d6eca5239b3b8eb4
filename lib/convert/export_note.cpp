#include "convert/export_note.h"

#include <fmt/format.h>

namespace nmt::convert {
namespace {

constexpr const char* note_start = R"(It takes {text}, one sentence at a time, of up to {length} tokens.{caveat}

Run the examples in this folder. Each program translates the lines of its standard input.

## transformers

It needs `pip install torch transformers`. Set `num_beams=1` for greedy search.

```python
import sys

from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(".")
model = AutoModelForSeq2SeqLM.from_pretrained(".")
{table}for line in sys.stdin:
    output = model.generate(**tokenizer({line}, return_tensors="pt"), num_beams=4)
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
{table}for line in sys.stdin:
    source = tokenizer.convert_ids_to_tokens(tokenizer.encode({line}))
    target = translator.translate_batch([source]{target_prefix}, beam_size=4, disable_unk=True)[0].hypotheses[0]
    print(tokenizer.decode(tokenizer.convert_tokens_to_ids(target), skip_special_tokens=True))
```
)";

constexpr const char* note_on_fsmt =
    "Its converter does not take FSMT, the layout of this model. It takes the folder of `nmt-ckpt export --format "
    "marian`.\n";

constexpr const char* own_marian_caveat =
    "\n\nIts positions are not Marian's usual ones, and `save_pretrained` would leave them out. To train it further "
    "in\n"
    "transformers, export it without `--format marian`.";

}  // namespace

// A string of JSON is one of Python too.
std::string usage_note(const model::ModelConfig& config, Layout layout, bool segmented, const std::string& prefix,
                       const std::string& target_tag, const Fields& plain_forms) {
  const std::string table =
      plain_forms.empty() ? "" : fmt::format("plain = str.maketrans({})\n", Json(plain_forms).dump());
  const std::string line = (prefix.empty() ? "" : Json(prefix + " ").dump() + " + ") +
                           (table.empty() ? "line.strip()" : "line.translate(plain).strip()");
  const std::string target_prefix =
      target_tag.empty() ? "" : fmt::format(", target_prefix=[[{}]]", Json(target_tag).dump());
  return fmt::format(note_start, fmt::arg("text", segmented ? "tokens between spaces, as in training" : "raw text"),
                     fmt::arg("length", config.max_length),
                     fmt::arg("caveat", layout == Layout::own_marian ? own_marian_caveat : ""), fmt::arg("line", line),
                     fmt::arg("table", table)) +
         (layout == Layout::fsmt ? note_on_fsmt
                                 : fmt::format(note_on_converting, fmt::arg("line", line), fmt::arg("table", table),
                                               fmt::arg("target_prefix", target_prefix)));
}

}  // namespace nmt::convert
