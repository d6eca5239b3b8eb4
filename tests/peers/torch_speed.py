"""Prints the target tokens a second of the same model, written as a PyTorch expert would write it.

It has bf16 autocast where the processor multiplies bf16, fused attention, fused Adam and batches sorted by length.
Padding is not counted. Its LSTMs run over the padding too, which oneDNN does faster than packed sequences.
"""

import argparse
import random
import time
from pathlib import Path

import sentencepiece
import torch
from torch_models import EOS, PAD, SIZES, batches, make_model, make_update, prepared

BATCH_TOKENS = 4096


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tokenizer")
    parser.add_argument("pairs")
    parser.add_argument("--arch", default="tiny", choices=[*SIZES, "lstm"])
    parser.add_argument("--warm-up", type=int, default=10)
    parser.add_argument("--updates", type=int, default=20)
    arguments = parser.parse_args()
    torch.manual_seed(1)
    random.seed(1)

    pieces = sentencepiece.SentencePieceProcessor(arguments.tokenizer)
    with open(arguments.pairs, encoding="utf-8", newline="\n") as lines:
        sides = pieces.encode([side for line in lines for side in line.rstrip("\n").split("\t")])
    pairs = [(source + [EOS], [EOS] + target + [EOS]) for source, target in zip(sides[::2], sides[1::2])]
    model = make_model(arguments.arch, len(pieces))
    has_bf16 = "bf16" in Path("/proc/cpuinfo").read_text(encoding="utf-8")
    train = make_update(arguments.arch, model, "cpu", has_bf16)

    seconds, tokens = 0.0, 0
    for update, (source, target) in zip(range(-arguments.warm_up, arguments.updates), batches(pairs, BATCH_TOKENS)):
        batch = prepared(arguments.arch, source, target, len(pieces), "cpu")
        start = time.perf_counter()
        train(batch)
        if update >= 0:
            seconds += time.perf_counter() - start
            tokens += int((target[:, 1:] != PAD).sum())
    print(round(tokens / seconds))


if __name__ == "__main__":
    main()
