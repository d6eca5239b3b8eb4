"""Writes the files of tests/fixtures/pytorch, with which `make test` compares our models. It runs none of our code.

    "$(tests/peers/python.sh)" tests/peers/torch_fixtures.py tests/fixtures/pytorch

pairs.tsv          a few pairs, whose tokens are spelled as their ids
MODEL.safetensors  a checkpoint of random weights. It also holds `logits` for all the pairs, and under `gradient.` the
                   gradient of their summed loss
training.tsv       model, optimizer, update, loss, NLL, gradient norm and rate of ten updates from each checkpoint

PyTorch computes in double precision. tests/cli/pytorch.bash gives nmt-train the settings that are used here.
"""

import ctypes
import itertools
import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_model import Pair, logits_and_labels

VOCABULARY, WIDTH, FFN, HEADS, LAYERS = 20, 8, 12, 2, 2
FIRST_WORD = 4  # Lower ids are control tokens.
LENGTHS = [(3, 4), (1, 1), (6, 2), (19, 17), (2, 5), (4, 4), (7, 6), (5, 8), (1, 3), (8, 1), (3, 3), (5, 6)]
UPDATES, BATCH_TOKENS, WARMUP = 10, 30, 3
RATE, BETAS, EPSILON, DECAY, CLIP, SMOOTHING = 0.01, (0.9, 0.98), 1e-6, 0.1, 0.8, 0.1
MUON_MOMENTUM = 0.95
MUON_POLYNOMIALS = [(7.4341, -20.5257, 14.6035), (3.2556, -2.4656, 0.5159), (2.2202, -1.5648, 0.3906)]


def describe(architecture: str, norm: str) -> dict[str, str]:
    sizes = {"vocabulary": VOCABULARY, "width": WIDTH, "ffn": FFN, "heads": HEADS, "max_length": 256}
    sizes |= {"encoder_layers": LAYERS, "decoder_layers": LAYERS}
    return {name: str(size) for name, size in sizes.items()} | {
        "architecture": architecture,
        "norm": norm,
        "norm_epsilon": "1e-5",
        "activation": "relu",
        "positions": "none" if architecture == "lstm" else "sines-then-cosines",
        "first_position": "2",
        "embedding_scale": "sqrt-width",
        "tied": "source,target,output",
    }


def random_weights(config: dict[str, str]) -> dict[str, Tensor]:
    """The tensors that nmt-checkpoint(5) lists. Biases and gains are random too, so that leaving one out would show."""
    weights, lstm = {}, config["architecture"] == "lstm"

    def add(name: str, *shape: int, centre: float = 0) -> None:
        weights[f"model.{name}"] = (centre + 0.8 * (torch.rand(shape) - 0.5)).float().double().requires_grad_()

    def linear(name: str, outputs: int, inputs: int) -> None:
        add(f"{name}.weight", outputs, inputs)
        add(f"{name}.bias", outputs)

    def norm(name: str) -> None:
        add(f"{name}.weight", WIDTH, centre=1)
        add(f"{name}.bias", WIDTH)

    def attention(name: str) -> None:
        for part in ("q", "k", "v", "out"):
            linear(f"{name}.{part}_proj", WIDTH, WIDTH)
        norm(f"{name}_layer_norm")

    def feed_forward(name: str, norm_name: str) -> None:
        linear(f"{name}.fc1", FFN, WIDTH)
        linear(f"{name}.fc2", WIDTH, FFN)
        norm(norm_name)

    add("shared.weight", VOCABULARY, WIDTH)
    for stack in ("encoder", "decoder"):
        for layer in (f"{stack}.layers.{index}" for index in range(LAYERS)):
            if lstm:
                for direction in ("forward", "backward") if stack == "encoder" else ("forward",):
                    linear(f"{layer}.{direction}.input", 4 * WIDTH, WIDTH)
                    add(f"{layer}.{direction}.hidden.weight", 4 * WIDTH, WIDTH)
                norm(f"{layer}.lstm_layer_norm")
            else:
                attention(f"{layer}.self_attn")
                feed_forward(layer, f"{layer}.final_layer_norm")
            if stack == "decoder":
                attention(f"{layer}.encoder_attn")
        if config["norm"] == "pre":
            norm(f"{stack}.layer_norm")
    if lstm:
        feed_forward("decoder.readout", "decoder.readout_layer_norm")
    return weights


def checksum(data: bytes) -> str:
    xxh3 = ctypes.CDLL("libxxhash.so.0").XXH3_64bits
    xxh3.argtypes, xxh3.restype = (ctypes.c_char_p, ctypes.c_size_t), ctypes.c_uint64
    return f"{xxh3(data, len(data)):016x}"


def write_checkpoint(path: Path, config: dict[str, str], tensors: dict[str, Tensor]) -> None:
    vocabulary = "nmt-vocabulary 1\n" + "".join(f"{token}\n" for token in range(FIRST_WORD, VOCABULARY))
    arrays = {name: ("F32", tensor.detach().float()) for name, tensor in tensors.items()}
    arrays["tokenizer.vocabulary"] = "U8", torch.tensor(list(vocabulary.encode()), dtype=torch.uint8)
    header, data, checksums, blank = {}, b"", "", "0" * 16
    for name, (dtype, array) in arrays.items():
        raw = array.numpy().tobytes()
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [len(data), len(data) + len(raw)]}
        data, checksums = data + raw, checksums + checksum(raw)
    metadata = {"header_checksum": blank, "format_version": "1", "update": "0", "checksums": checksums}
    metadata |= {f"model.{name}": value for name, value in config.items()}
    header["__metadata__"] = {f"nmt.{name}": value for name, value in metadata.items()}
    text = json.dumps(header, separators=(",", ":"))
    text += " " * (-len(text) % 8)
    text = text.replace(f'"{blank}"', f'"{checksum(text.encode())}"', 1)
    path.write_bytes(len(text).to_bytes(8, "little") + text.encode() + data)


class Muon(torch.optim.Optimizer):
    """Where nmt-train multiplies matrices, this applies the Newton-Schulz polynomials to the singular values."""

    def __init__(self, matrices: list[Tensor]) -> None:
        super().__init__(matrices, {"lr": RATE})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:
        rate = self.param_groups[0]["lr"]
        for matrix in self.param_groups[0]["params"]:
            momentum = self.state[matrix].setdefault("momentum", torch.zeros_like(matrix))
            momentum.mul_(MUON_MOMENTUM).add_(matrix.grad)
            left, values, right = torch.linalg.svd(matrix.grad + MUON_MOMENTUM * momentum, full_matrices=False)
            values = values / values.norm(4)
            for a, b, c in MUON_POLYNOMIALS:
                values = a * values + b * values**3 + c * values**5
            matrix.mul_(1 - rate * DECAY).sub_(left * values @ right, alpha=rate * 0.2 * max(matrix.shape) ** 0.5)


def make_optimizers(kind: str, weights: dict[str, Tensor]) -> list[torch.optim.Optimizer]:
    if kind == "adamw":
        return [torch.optim.AdamW(weights.values(), RATE, BETAS, EPSILON, DECAY)]
    embedding = weights["model.shared.weight"]
    matrices = [weight for weight in weights.values() if weight.dim() == 2 and weight is not embedding]
    vectors = [weight for weight in weights.values() if weight.dim() == 1]
    groups = [{"params": [embedding], "weight_decay": DECAY / 2}, {"params": vectors, "weight_decay": 0}]
    return [Muon(matrices), torch.optim.AdamW(groups, 2 * RATE, BETAS, EPSILON)]


def share_of_peak_rate(kind: str, update: int) -> float:
    """AdamW runs with --schedule inverse-sqrt and Muon with linear, so that both are checked."""
    decay = (WARMUP / update) ** 0.5 if kind == "adamw" else (UPDATES + 1 - update) / (UPDATES + 1 - WARMUP)
    return min(update / WARMUP, decay)


def batches(pairs: list[Pair]) -> Iterator[list[Pair]]:
    """The pairs in their order, as many as fit in BATCH_TOKENS. A batch never spans two epochs."""
    epoch: list[list[Pair]] = [[]]
    for pair in pairs:
        if sum(len(target) + 1 for _, target in [*epoch[-1], pair]) > BATCH_TOKENS:
            epoch.append([])
        epoch[-1].append(pair)
    return itertools.cycle(epoch)


def train(start: dict[str, Tensor], config: dict[str, str], pairs: list[Pair], kind: str) -> Iterator[list[float]]:
    weights = {name: weight.detach().clone().requires_grad_() for name, weight in start.items()}
    optimizers = make_optimizers(kind, weights)
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(optimizer, lambda done: share_of_peak_rate(kind, done + 1))
        for optimizer in optimizers
    ]
    for update, batch in zip(range(1, UPDATES + 1), batches(pairs)):
        logits, labels = logits_and_labels(weights, config, batch)
        loss = F.cross_entropy(logits, labels, label_smoothing=SMOOTHING)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(weights.values(), CLIP)
        yield [update, loss.item(), F.cross_entropy(logits, labels).item(), norm.item(), schedules[0].get_last_lr()[0]]
        for optimizer, schedule in zip(optimizers, schedules):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()


def main(folder: Path) -> None:
    torch.set_default_dtype(torch.float64)
    torch.manual_seed(1)
    random.seed(1)
    words = range(FIRST_WORD, VOCABULARY)
    pairs = [(random.choices(words, k=source), random.choices(words, k=target)) for source, target in LENGTHS]
    lines = ["\t".join(" ".join(map(str, side)) for side in pair) + "\n" for pair in pairs]
    (folder / "pairs.tsv").write_text("".join(lines), encoding="utf-8")

    rows = []
    for architecture, norm in itertools.product(("transformer", "lstm"), ("pre", "post")):
        model, config = f"{architecture}-{norm}", describe(architecture, norm)
        weights = random_weights(config)
        logits, labels = logits_and_labels(weights, config, pairs)
        F.cross_entropy(logits, labels, label_smoothing=SMOOTHING, reduction="sum").backward()
        gradients = {f"gradient.{name}": weight.grad for name, weight in weights.items()}
        write_checkpoint(folder / f"{model}.safetensors", config, weights | gradients | {"logits": logits})
        for kind in ("adamw", "muon"):
            for figures in train(weights, config, pairs, kind):
                rows.append("\t".join([model, kind, *(f"{figure:.8g}" for figure in figures)]) + "\n")
    (folder / "training.tsv").write_text("".join(rows), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
