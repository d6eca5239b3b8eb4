"""Checks one update's loss and every gradient against PyTorch's own Transformer and LSTM layers.

The run must have had a single update, over all the pairs, with no dropout or clipping, and with --lr 0 and --beta1 0:
its checkpoint then holds the weights that were used, and as Adam's first moment their gradient.
"""

import json
import sys
from pathlib import Path

import sentencepiece
import torch.nn.functional as F
from safetensors import safe_open
from torch_model import logits_and_labels

TOLERANCE = 1e-4


def main(run: Path, pairs: Path) -> None:
    with safe_open(run / "ckpt-00000001.safetensors", "pt") as file:
        tensors = {name: file.get_tensor(name) for name in file.keys()}
        config = {name.removeprefix("nmt.model."): value for name, value in file.metadata().items()}
    weights = {name: tensor.requires_grad_() for name, tensor in tensors.items() if name.startswith("model.")}
    pieces = sentencepiece.SentencePieceProcessor(model_proto=tensors["tokenizer.model"].numpy().tobytes())

    lines = pairs.read_text(encoding="utf-8").rstrip("\n").split("\n")
    batch = [tuple(pieces.encode(line.split("\t"))) for line in lines]
    loss = F.cross_entropy(*logits_and_labels(weights, config, batch), label_smoothing=0.1)
    loss.backward()

    records = map(json.loads, (run / "log.jsonl").read_text(encoding="utf-8").splitlines())
    loss_error = abs(next(record for record in records if record["event"] == "train")["loss"] - loss.item())
    # Relative to the tensor's largest entry. A key's bias has no gradient at all, hence the floor.
    errors = {
        name: ((tensors[f"optimizer.m.{name}"] - weight.grad).abs().max() / weight.grad.abs().max().clamp(1e-3)).item()
        for name, weight in weights.items()
    }
    worst = max(errors, key=lambda name: errors[name])
    print(f"{run}: loss off by {loss_error:.1e}; worst of {len(errors)} gradients {errors[worst]:.1e}")
    assert loss_error < TOLERANCE and all(error < TOLERANCE for error in errors.values()), worst


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
