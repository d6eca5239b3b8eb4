"""The presets' models and batches, as a PyTorch expert would write them, for the comparisons of speed."""

import math
import random
from collections.abc import Callable, Iterator

import torch
import torch.nn.functional as F
from torch import Tensor, nn

# Layers of the encoder and the decoder, width, FFN and heads. `auto` is spared its biases by distance, which would cost
# it the fastest attention.
SIZES = {
    "tiny": (4, 4, 128, 256, 4),
    "small": (3, 3, 256, 1024, 4),
    "base": (6, 6, 512, 2048, 8),
    "big": (6, 6, 1024, 4096, 16),
    "auto": (5, 2, 256, 1024, 4),
}
LSTM_SIZE = (2, 2, 128, 256, 2)
PAD, EOS, DROPOUT = 1, 2, 0.1
Pair = tuple[list[int], list[int]]


def feed_forward(width: int, ffn: int) -> nn.Module:
    layers = nn.LayerNorm(width), nn.Linear(width, ffn), nn.ReLU(), nn.Linear(ffn, width), nn.Dropout(DROPOUT)
    return nn.Sequential(*layers)


class SmoothedLoss(nn.Module):
    def forward(self, x: Tensor, table: Tensor, labels: Tensor) -> Tensor:
        logits = x.flatten(0, 1) @ table.T
        return F.cross_entropy(logits, labels[:, 1:].flatten(), ignore_index=PAD, label_smoothing=0.1)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm, self.q = nn.LayerNorm(width), nn.Linear(width, width)
        self.kv, self.out = nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, memory: Tensor | None = None, mask: Tensor | None = None) -> Tensor:
        h = self.norm(x)
        k, v = self.kv(h if memory is None else memory).chunk(2, -1)
        q, k, v = (t.unflatten(-1, (self.heads, -1)).transpose(1, 2) for t in (self.q(h), k, v))
        if x.is_cuda:
            y = F.scaled_dot_product_attention(q, k, v, mask, is_causal=mask is None)
        else:
            with torch.autocast("cpu", enabled=False):  # The bf16 kernel is slower on short sentences.
                y = F.scaled_dot_product_attention(q.float(), k.float(), v.float(), mask, is_causal=mask is None)
        return x + F.dropout(self.out(y.transpose(1, 2).flatten(2)), DROPOUT)


class Layer(nn.Module):
    def __init__(self, width: int, ffn: int, heads: int, decoder: bool) -> None:
        super().__init__()
        self.own, self.cross = Attention(width, heads), Attention(width, heads) if decoder else None
        self.ffn = feed_forward(width, ffn)

    def forward(self, x: Tensor, mask: Tensor, memory: Tensor | None = None) -> Tensor:
        x = self.cross(self.own(x), memory, mask) if self.cross else self.own(x, None, mask)
        return x + self.ffn(x)


class Transformer(nn.Module):
    def __init__(self, vocabulary: int, encoder: int, decoder: int, width: int, ffn: int, heads: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(vocabulary, width) * width**-0.5)
        self.encoder = nn.ModuleList(Layer(width, ffn, heads, False) for _ in range(encoder))
        self.decoder = nn.ModuleList(Layer(width, ffn, heads, True) for _ in range(decoder))
        self.encoder_norm, self.decoder_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        angle = torch.arange(1024)[:, None] * 1e4 ** (-torch.arange(width // 2) / (width // 2))
        self.register_buffer("position", torch.cat([angle.sin(), angle.cos()], 1))
        self.loss = SmoothedLoss()

    def embed(self, ids: Tensor) -> Tensor:
        scaled = F.embedding(ids, self.table) * math.sqrt(self.table.shape[1])
        return F.dropout(scaled + self.position[: ids.shape[1]], DROPOUT)

    def forward(self, source: Tensor, target: Tensor, sample: tuple[Tensor, Tensor] | None = None) -> Tensor:
        table, labels = (F.embedding(sample[0], self.table), sample[1]) if sample else (self.table, target)
        memory, mask = self.embed(source), (source != PAD)[:, None, None]
        for layer in self.encoder:
            memory = layer(memory, mask)
        memory, x = self.encoder_norm(memory), self.embed(target[:, :-1])
        for layer in self.decoder:
            x = layer(x, mask, memory)
        return self.loss(self.decoder_norm(x), table, labels)


class Recurrent(nn.Module):
    def __init__(self, vocabulary: int, encoder: int, decoder: int, width: int, ffn: int, heads: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(vocabulary, width) * width**-0.5)
        self.encoder = nn.ModuleList(
            nn.LSTM(width, width, batch_first=True, bidirectional=True) for _ in range(encoder)
        )
        self.decoder = nn.ModuleList(nn.LSTM(width, width, batch_first=True) for _ in range(decoder))
        self.attentions = nn.ModuleList(Attention(width, heads) for _ in range(decoder))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(encoder + decoder + 2))
        self.readout = feed_forward(width, ffn)
        self.loss = SmoothedLoss()

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        scale, norms, states = math.sqrt(self.table.shape[1]), iter(self.norms), []
        memory, x = (F.dropout(F.embedding(ids, self.table) * scale, DROPOUT) for ids in (source, target[:, :-1]))
        for lstm in self.encoder:
            out, (h, c) = lstm(next(norms)(memory))
            forward, backward = out.chunk(2, -1)
            memory = memory + F.dropout(forward + backward, DROPOUT)
            states += [(h[:1], c[:1]), (h[1:], c[1:])]
        memory, mask = next(norms)(memory), (source != PAD)[:, None, None]
        for lstm, attention, state in zip(self.decoder, self.attentions, states):
            x = attention(x + F.dropout(lstm(next(norms)(x), state)[0], DROPOUT), memory, mask)
        return self.loss(next(norms)(x + self.readout(x)), self.table, target)


def make_model(preset: str, vocabulary: int) -> nn.Module:
    return Recurrent(vocabulary, *LSTM_SIZE) if preset == "lstm" else Transformer(vocabulary, *SIZES[preset])


def muon_step(matrices: list[Tensor], momentum: Tensor, rate: float) -> None:
    """For matrices of one shape, with as many multiplications as ours: three rounds of Newton-Schulz."""
    gradient = torch.stack([matrix.grad for matrix in matrices])
    x = gradient.lerp_(momentum.lerp_(gradient, 0.05), 0.95)
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-7)
    is_tall = x.shape[1] > x.shape[2]
    x = x.mT if is_tall else x
    for _ in range(3):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    torch._foreach_add_(matrices, (x.mT if is_tall else x).float().contiguous().unbind(), alpha=-rate)


def make_update(preset: str, model: nn.Module, device: str, in_bf16: bool) -> Callable[[tuple], None]:
    """Returns what trains on a batch: with Adam, and for the matrices of `auto` with Muon."""
    by_shape: dict[torch.Size, list[Tensor]] = {}
    others = []
    for name, weights in model.named_parameters():
        is_muon = preset == "auto" and weights.ndim == 2 and name != "table"
        (by_shape.setdefault(weights.shape, []) if is_muon else others).append(weights)
    stacks = [(alike, torch.zeros(len(alike), *shape, device=device)) for shape, alike in by_shape.items()]
    adam = torch.optim.AdamW(others, 1e-4, (0.9, 0.98), weight_decay=0.0, fused=True)

    def update(batch: tuple) -> None:
        with torch.autocast(device, torch.bfloat16, enabled=in_bf16):
            loss = model(*batch)
        loss.backward()
        adam.step()
        with torch.no_grad(), torch.autocast(device, torch.bfloat16, enabled=in_bf16):
            for alike, momentum in stacks:
                muon_step(alike, momentum, 1e-3)
        model.zero_grad()

    return update


def prepared(preset: str, source: Tensor, target: Tensor, vocabulary: int, device: str) -> tuple:
    """The arguments of a model. `auto` scores the rows of its targets, and a tenth of the others."""
    batch = source.to(device), target.to(device)
    if preset != "auto":
        return batch
    is_scored = torch.rand(vocabulary) < 0.1
    is_scored[target] = is_scored[: EOS + 1] = True
    return *batch, (is_scored.nonzero().flatten().to(device), (is_scored.cumsum(0) - 1)[target].to(device))


def padded(rows: list[list[int]]) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [PAD] * (longest - len(row)) for row in rows])


def length(pair: Pair) -> int:
    return max(len(pair[0]), len(pair[1]) - 1)


def batches(pairs: list[Pair], batch_tokens: int) -> Iterator[tuple[Tensor, Tensor]]:
    epoch: list[list[Pair]] = [[]]
    for pair in sorted(pairs, key=length):
        if length(pair) * (len(epoch[-1]) + 1) > batch_tokens:
            epoch.append([])
        epoch[-1].append(pair)
    while True:
        random.shuffle(epoch)
        for batch in epoch:
            yield padded([source for source, _ in batch]), padded([target for _, target in batch])
