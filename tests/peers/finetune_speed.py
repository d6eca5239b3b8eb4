"""Prints the target tokens a second at which a hand-written PyTorch loop fine-tunes a Hugging Face model.

It has bf16 autocast where the processor multiplies bf16, fused Adam, and batches sorted by length. Padding is not
counted. The batches are taken evenly from the shortest pairs to the longest.
"""

import argparse
import time
from pathlib import Path

import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


def sorted_batches(lengths: list[int], tokens: int) -> list[list[int]]:
    batches: list[list[int]] = [[]]
    total = 0
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if total + lengths[index] > tokens:
            batches.append([])
            total = 0
        batches[-1].append(index)
        total += lengths[index]
    return batches


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--tokens", type=int, default=2048)
    parser.add_argument("--updates", type=int, default=6)
    arguments = parser.parse_args()

    tokenizer = AutoTokenizer.from_pretrained(arguments.model)
    model = AutoModelForSeq2SeqLM.from_pretrained(arguments.model).train()
    optimizer = torch.optim.AdamW(model.parameters(), 1e-4, fused=True)
    pairs = [line.split("\t") for line in arguments.pairs.read_text(encoding="utf-8").split("\n")[:-1]]
    lengths = [len(ids) for ids in tokenizer(text_target=[target for _, target in pairs])["input_ids"]]
    batches = sorted_batches(lengths, arguments.tokens)
    timed = [batches[(2 * n + 1) * len(batches) // (2 * arguments.updates)] for n in range(arguments.updates)]
    has_bf16 = "avx512_bf16" in Path("/proc/cpuinfo").read_text()

    def update(indices: list[int]) -> None:
        sources = [arguments.prefix + pairs[index][0] for index in indices]
        batch = tokenizer(
            sources, text_target=[pairs[index][1] for index in indices], padding=True, return_tensors="pt"
        )
        batch["labels"][batch["labels"] == tokenizer.pad_token_id] = -100
        with torch.autocast("cpu", torch.bfloat16, enabled=has_bf16):
            loss = model(**batch, use_cache=False).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    update(timed[0])
    start = time.perf_counter()
    for indices in timed:
        update(indices)
    print(round(sum(lengths[index] for indices in timed for index in indices) / (time.perf_counter() - start)))


if __name__ == "__main__":
    main()
