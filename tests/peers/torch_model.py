"""Our models, built from PyTorch's own Transformer and LSTM layers as nmt-checkpoint(5) describes them.

`weights` has a checkpoint's tensors by name, and `config` its `nmt.model.*` metadata without that prefix.
"""

import math
from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor, nn

EOS = 2
Pair = tuple[list[int], list[int]]


def layer_weights(weights: dict[str, Tensor], layer: str, decoder: bool) -> dict[str, Tensor]:
    """Our tensors of one layer, under PyTorch's names."""
    attentions = {"self_attn": "self_attn"} | ({"multihead_attn": "encoder_attn"} if decoder else {})
    plain = {"linear1": "fc1", "linear2": "fc2"}
    plain |= {f"{theirs}.out_proj": f"{ours}.out_proj" for theirs, ours in attentions.items()}
    plain |= {f"norm{i + 1}": f"{ours}_layer_norm" for i, ours in enumerate([*attentions.values(), "final"])}
    mapped = {}
    for kind in ("weight", "bias"):
        mapped |= {f"{theirs}.{kind}": weights[f"{layer}.{ours}.{kind}"] for theirs, ours in plain.items()}
        for theirs, ours in attentions.items():
            mapped[f"{theirs}.in_proj_{kind}"] = torch.cat([weights[f"{layer}.{ours}.{p}_proj.{kind}"] for p in "qkv"])
    return mapped


def run_stack(weights: dict[str, Tensor], config: dict[str, str], ids: list[int], memory: Tensor | None) -> Tensor:
    stack, width, pre_norm = "encoder" if memory is None else "decoder", int(config["width"]), config["norm"] == "pre"
    kind = nn.TransformerEncoderLayer if memory is None else nn.TransformerDecoderLayer
    layer = kind(width, int(config["heads"]), int(config["ffn"]), dropout=0.0, norm_first=pre_norm)
    angle = torch.arange(2, len(ids) + 2)[:, None] * 1e4 ** (-torch.arange(width // 2) / (width // 2 - 1))
    x = weights["model.shared.weight"][ids] * math.sqrt(width) + torch.cat([angle.sin(), angle.cos()], 1)
    others = () if memory is None else (memory, nn.Transformer.generate_square_subsequent_mask(len(ids)))
    for index in range(int(config[f"{stack}_layers"])):
        own = layer_weights(weights, f"model.{stack}.layers.{index}", memory is not None)
        x = torch.func.functional_call(layer, own, (x, *others), strict=True)
    norm = f"model.{stack}.layer_norm"
    return F.layer_norm(x, (width,), weights[f"{norm}.weight"], weights[f"{norm}.bias"]) if pre_norm else x


def run_recurrent(weights: dict[str, Tensor], config: dict[str, str], source: list[int], target: list[int]) -> Tensor:
    width, pre_norm = int(config["width"]), config["norm"] == "pre"
    lstm, attention = nn.LSTM(width, width), nn.MultiheadAttention(width, int(config["heads"]))
    states = []

    def pair(name: str) -> tuple[Tensor, Tensor]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(x: Tensor, name: str, wanted: bool) -> Tensor:
        return F.layer_norm(x, (width,), *pair(name)) if wanted else x

    def residual(x: Tensor, name: str, branch: Callable[..., Tensor], *others: object) -> Tensor:
        return norm(x + branch(norm(x, name, pre_norm), *others), name, not pre_norm)

    def cell(x: Tensor, name: str, state: object = None) -> Tensor:
        own = dict(zip(("weight_ih_l0", "bias_ih_l0"), pair(f"{name}.input")))
        own |= {"weight_hh_l0": weights[f"{name}.hidden.weight"], "bias_hh_l0": torch.zeros(4 * width)}
        out, last = torch.func.functional_call(lstm, own, (x, state), strict=True)
        states.append(last)
        return out

    def both_ways(x: Tensor, layer: str) -> Tensor:
        return cell(x, f"{layer}.forward") + cell(x.flip(0), f"{layer}.backward").flip(0)

    def attend(x: Tensor, name: str) -> Tensor:
        own = dict(zip(("out_proj.weight", "out_proj.bias"), pair(f"{name}.out_proj")))
        for kind in ("weight", "bias"):
            own[f"in_proj_{kind}"] = torch.cat([weights[f"{name}.{part}_proj.{kind}"] for part in "qkv"])
        return torch.func.functional_call(attention, own, (x, memory, memory), strict=True)[0]

    def read_out(x: Tensor, name: str) -> Tensor:
        return F.linear(F.linear(x, *pair(f"{name}.fc1")).relu(), *pair(f"{name}.fc2"))

    memory, x = (weights["model.shared.weight"][ids] * math.sqrt(width) for ids in (source, target))
    for index in range(int(config["encoder_layers"])):
        layer = f"model.encoder.layers.{index}"
        memory = residual(memory, f"{layer}.lstm_layer_norm", both_ways, layer)
    memory = norm(memory, "model.encoder.layer_norm", pre_norm)
    for index in range(int(config["decoder_layers"])):
        layer = f"model.decoder.layers.{index}"
        x = residual(x, f"{layer}.lstm_layer_norm", cell, f"{layer}.forward", states[index])
        x = residual(x, f"{layer}.encoder_attn_layer_norm", attend, f"{layer}.encoder_attn")
    x = residual(x, "model.decoder.readout_layer_norm", read_out, "model.decoder.readout")
    return norm(x, "model.decoder.layer_norm", pre_norm)


def run_transformer(weights: dict[str, Tensor], config: dict[str, str], source: list[int], target: list[int]) -> Tensor:
    return run_stack(weights, config, target, run_stack(weights, config, source, None))


def logits_and_labels(weights: dict[str, Tensor], config: dict[str, str], pairs: list[Pair]) -> tuple[Tensor, Tensor]:
    """One row of logits, and the right token, for each target token and end of sentence."""
    model = run_recurrent if config["architecture"] == "lstm" else run_transformer
    outputs = torch.cat([model(weights, config, source + [EOS], [EOS] + target) for source, target in pairs])
    labels = [token for _, target in pairs for token in target + [EOS]]
    return outputs @ weights["model.shared.weight"].T, torch.tensor(labels)
