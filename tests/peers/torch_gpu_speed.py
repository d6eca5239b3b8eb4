"""Prints `PRESET eager|compiled TARGET_TOKENS_A_SECOND` for PyTorch on a GPU, for each file PRESET.tsv of tokens.

It has bf16 autocast, fused attention, fused Adam, and batches that are sorted by length and already on the card.
Padding is not counted. Compiling goes layer by layer, with dynamic shapes, so that all presets fit in two minutes.
"""

import argparse
import itertools
import random
import time
from pathlib import Path

import torch
from torch_models import EOS, PAD, Attention, Layer, Pair, SmoothedLoss, batches, make_model, make_update, prepared

BATCH_TOKENS = {"tiny": 2048, "lstm": 2048, "small": 3072, "base": 25000, "big": 28672, "auto": 8192}


def read_pairs(path: Path) -> tuple[list[Pair], int]:
    """Returns the pairs as ids, and the size of their vocabulary."""
    ids: dict[str, int] = {}
    sides = [
        [ids.setdefault(token, len(ids) + 4) for token in side.split()]
        for line in path.read_text(encoding="utf-8").splitlines()
        for side in line.split("\t")
    ]
    return [(source + [EOS], [EOS] + target + [EOS]) for source, target in zip(sides[::2], sides[1::2])], len(ids) + 4


def tokens_a_second(path: Path, compiled: bool, device: str, count: int) -> int:
    pairs, vocabulary = read_pairs(path)
    chosen = list(itertools.islice(batches(pairs, BATCH_TOKENS[path.stem]), count))
    tokens = sum(int((target[:, 1:] != PAD).sum()) for _, target in chosen)
    chosen = [prepared(path.stem, source, target, vocabulary, device) for source, target in chosen]
    with torch.device(device):
        model = make_model(path.stem, vocabulary)
    if compiled:
        torch.compiler.reset()
        for module in model.modules():
            if isinstance(module, (Attention if path.stem == "lstm" else Layer, SmoothedLoss)):
                module.compile(dynamic=True)
    update = make_update(path.stem, model, device, in_bf16=True)

    def train() -> float:
        start = time.perf_counter()
        for batch in chosen:
            update(batch)
        model.table[0, 0].item()  # waits for the card
        return time.perf_counter() - start

    train()  # The same batches again meet nothing new to compile or plan.
    return round(tokens / train())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--updates", type=int, default=16)
    arguments = parser.parse_args()
    torch.manual_seed(1)
    random.seed(1)
    for kind, path in itertools.product(("eager", "compiled"), arguments.files):
        rate = tokens_a_second(path, kind == "compiled", arguments.device, arguments.updates)
        print(path.stem, kind, rate, flush=True)


if __name__ == "__main__":
    main()
