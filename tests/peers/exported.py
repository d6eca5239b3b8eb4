"""Uses a folder from nmt-ckpt export as a stranger would, through stock transformers and CTranslate2.

exported.py noise COUNT                        prints seeded lines of awkward text
exported.py tokens (FOLDER TEXT PIECES)...     checks the tokenizer against `line number<TAB>tidied text<TAB>pieces`
exported.py scores (FOLDER PAIRS SCORES)...    checks the log-probability of each pair
exported.py greedy FOLDER SOURCE               writes transformers.txt and ctranslate2.txt
"""

import random
import sys
from pathlib import Path
from typing import Any


def read_lines(path: str) -> list[str]:
    return Path(path).read_bytes().decode().split("\n")[:-1]


def print_noise(count: int) -> None:
    parts = [
        *"the a dog running Straße über aaa aaaaa ... !!!! 1000 <2de> <2de>x <2d __fr__ </s> <s> <pad> <unk>".split(),
        *"<0x41> ▁ ▁▁ @@ ☃ 😀 中文 한 é e\u0301 a\u0323\u0308 \u1112\u1161\u11ab か\u3099 \u0301".split(),
        *"\u095b \u0928\u093c \u09c7\u09be \u0628\u0651\u064e \x1b[1;32m \x1b[ \ufeff \u200b".split(" "),
        *"          \t\r\x0b\x7f\x85\xa0\u2028\u3000",
    ]
    generator = random.Random(1)
    for _ in range(count):
        print("".join(generator.choices(parts, k=generator.randint(2, 12))))


def load_tokenizer(folder: str) -> Any:
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder)


def load_model(folder: str) -> Any:
    import torch
    from transformers import AutoModelForSeq2SeqLM

    torch.set_grad_enabled(False)
    model, report = AutoModelForSeq2SeqLM.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    return model


def check_tokens(folder: str, text_path: str, pieces_path: str) -> None:
    tokenizer, text, expected = load_tokenizer(folder), read_lines(text_path), read_lines(pieces_path)
    assert len(expected) > 0.9 * len(text)
    wrong = 0
    for number, tidied, pieces in (line.split("\t") for line in expected):
        ids = tokenizer.encode(text[int(number) - 1])
        tokens = tokenizer.convert_ids_to_tokens(ids)
        if tokens != [*pieces.split(" "), "</s>"] or tokenizer.decode(ids, skip_special_tokens=True) != tidied:
            wrong += 1
            print(f"{text_path} line {number}: {ascii(' '.join(tokens))} against {ascii(pieces)}", file=sys.stderr)
    assert wrong == 0, f"{wrong} lines differ"


def check_scores(folder: str, pairs_path: str, scores_path: str) -> None:
    tokenizer, model = load_tokenizer(folder), load_model(folder)
    for pair, score in zip(read_lines(pairs_path), read_lines(scores_path), strict=True):
        source, target = (tokenizer(side, return_tensors="pt") for side in pair.split("\t"))
        labels = target["input_ids"]
        logits = model(**source, decoder_input_ids=labels.roll(1, 1), use_cache=False).logits
        found = logits.log_softmax(-1).gather(-1, labels[..., None]).sum().item()
        assert abs(found - float(score)) < 1e-3, f"{folder}: {pair!r} has {found}, not {score}"


def write_greedy(folder: str, source_path: str) -> None:
    from ctranslate2 import Translator
    from ctranslate2.converters import TransformersConverter

    tokenizer, model, lines = load_tokenizer(folder), load_model(folder), read_lines(source_path)
    sources = tokenizer(lines)["input_ids"]
    # nmt-translate stops each sentence at a length of its own, which neither peer can do in a batch.
    limits = [3 * (len(source) - 1) + 11 for source in sources]

    def write(path: str, outputs: list[list[int]]) -> None:
        cut = [ids[:limit] for ids, limit in zip(outputs, limits, strict=True)]
        Path(path).write_text("".join(f"{line}\n" for line in tokenizer.batch_decode(cut, skip_special_tokens=True)))

    outputs = []
    for first in range(0, len(lines), 50):
        batch = tokenizer(lines[first : first + 50], padding=True, return_tensors="pt")
        outputs += model.generate(**batch, num_beams=1, max_length=1 + max(limits[first : first + 50]))[:, 1:].tolist()
    write("transformers.txt", outputs)

    TransformersConverter(folder).convert("ct2")
    tokens = [tokenizer.convert_ids_to_tokens(source) for source in sources]
    results = Translator("ct2", compute_type="float32").translate_batch(tokens, beam_size=1, max_batch_size=64)
    write("ctranslate2.txt", [tokenizer.convert_tokens_to_ids(result.hypotheses[0]) for result in results])


def main(command: str, *arguments: str) -> None:
    if command == "noise":
        print_noise(int(arguments[0]))
    elif command == "greedy":
        write_greedy(*arguments)
    else:
        for first in range(0, len(arguments), 3):
            {"tokens": check_tokens, "scores": check_scores}[command](*arguments[first : first + 3])


if __name__ == "__main__":
    main(*sys.argv[1:])
