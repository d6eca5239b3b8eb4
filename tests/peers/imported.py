"""Checks imported models, and their exports, against transformers and CTranslate2. It runs the tools from PATH.

imported.py outputs DIR       tokens, pair scores and greedy search, for the folders of random_models.py
imported.py gradients DIR     the loss and every gradient
imported.py round-trip DIR    export: the same weights and ids, in both peers; also after trim and tag
imported.py real MODEL PAIRS PREFIX    greedy output and pair scores of a real model
"""

import json
import re
import subprocess
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer


@dataclass
class Direction:
    flags: list[str]
    prefix: str = ""
    languages: tuple[str, str] | None = None


FAMILIES = {
    "t5": Direction(["--prefix", "play with water "], "play with water "),
    "madlad": Direction(["--langs", "en,de"], "<2de> "),
    "marian": Direction(["--langs", "en,deu"], ">>deu<< "),
    "m2m100": Direction(["--langs", "en,de"], languages=("en", "de")),
    "nllb": Direction(["--langs", "eng_Latn,deu_Latn"], languages=("eng_Latn", "deu_Latn")),
}
EXACT = ["--precision", "fp32", "--length-penalty", "0"]
GREEDY = ("--no-protect", "--beam", 1, *EXACT)


def tool(*command: Any, text: str | None = None) -> list[str]:
    done = subprocess.run(list(map(str, command)), input=text, stdout=subprocess.PIPE, check=True, encoding="utf-8")
    return done.stdout.split("\n")[:-1]


def read_pairs(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[:-1]]


class Peer:
    """A model in transformers."""

    def __init__(self, folder: Path, direction: str | Direction) -> None:
        self.direction = FAMILIES[direction] if isinstance(direction, str) else direction
        languages = dict(zip(("src_lang", "tgt_lang"), self.direction.languages or ()))
        self.tokenizer = AutoTokenizer.from_pretrained(folder, **languages)
        self.model, report = AutoModelForSeq2SeqLM.from_pretrained(
            folder, dtype=torch.float32, output_loading_info=True
        )
        assert not any(report.values()), report

    def encode(self, pair: list[str]) -> tuple[list[int], list[int]]:
        ids = self.tokenizer(self.direction.prefix + pair[0], text_target=pair[1])
        # T5Tokenizer takes id 2 for <unk>, which in MADLAD's vocabulary is </s>.
        eos, unk = self.tokenizer.eos_token_id, self.tokenizer.unk_token_id
        source, target = ([unk if i == eos else i for i in ids[side][:-1]] + [eos] for side in ("input_ids", "labels"))
        return source, target

    def tokens(self, pair: list[str]) -> str:
        return "\t".join(" ".join(self.tokenizer.convert_ids_to_tokens(ids[:-1])) for ids in self.encode(pair))

    def log_probs(self, source: list[int], target: list[int]) -> torch.Tensor:
        """A row for each place of the target, and one for the place after it."""
        inputs = torch.tensor([[self.model.config.decoder_start_token_id, *target]])
        return self.model(torch.tensor([source]), decoder_input_ids=inputs, use_cache=False).logits[0].log_softmax(-1)

    def score(self, pair: list[str]) -> torch.Tensor:
        source, target = self.encode(pair)
        return self.log_probs(source, target[:-1])[range(len(target)), target].sum()

    @torch.no_grad()
    def greedy_score(self, pair: list[str]) -> float:
        """By the rules of nmt-translate: no control token but <unk>, and no end before a character or past the limit."""
        source, target = self.encode(pair)
        output, total, shown, config = target[: self.direction.languages is not None], 0.0, False, self.model.config
        banned = [config.pad_token_id] + [0] * (config.model_type == "m2m_100")
        known = set(self.tokenizer.get_vocab().values()) | set(getattr(self.tokenizer, "id_to_lang_token", ()))
        for left in reversed(range(3 * (len(source) - 1) + 12)):
            row = self.log_probs(source, output)[-1]
            allowed = row.index_fill(0, torch.tensor(banned + [config.eos_token_id] * (not shown)), -torch.inf)
            best = allowed.argmax().item() if left > 0 else config.eos_token_id
            total += row[best].item()
            if best == config.eos_token_id:
                break
            output.append(best)
            shown |= best in known and self.tokenizer.convert_ids_to_tokens(best) not in ("▁", "<unk>")
        return total

    def gradients(self, pairs: list[list[str]]) -> tuple[float, dict[str, torch.Tensor]]:
        """The mean loss of a target token, and each tensor with its gradient."""
        tensors = {name: tensor for name, tensor in self.model.named_parameters() if "embed_positions" not in name}
        is_marian = self.model.config.model_type == "marian"
        if is_marian:  # we train this bias, as Marian does
            tensors["final_logits_bias"] = self.model.final_logits_bias.requires_grad_()
        loss = -sum(map(self.score, pairs)) / sum(len(self.encode(pair)[1]) for pair in pairs)
        loss.backward()
        if is_marian:  # and we leave the row that the decoder starts from
            self.model.model.shared.weight.grad[self.model.config.pad_token_id] = 0
        return loss.item(), tensors

    def record(self, path: Path) -> dict[str, Any]:
        pairs = read_pairs(path)
        loss, tensors = self.gradients(pairs)
        return {
            "flags": self.direction.flags,
            "tokens": list(map(self.tokens, pairs)),
            "scores": [round(self.score(pair).item(), 4) for pair in pairs],
            "greedy_scores": [round(self.greedy_score(pair), 4) for pair in pairs[:3]],
            "loss": round(loss, 6),
            "gradient_norm": round(torch.cat([tensor.grad.flatten() for tensor in tensors.values()]).norm().item(), 6),
        }


def largest_gap(found: list[Any], expected: list[Any]) -> float:
    return max(abs(float(a) - float(b)) for a, b in zip(found, expected, strict=True))


def make_shards(model: str, pairs: Path) -> None:
    tool("nmt-shard", "--vocab", model, "-o", "shards", text="\n".join(tool("nmt-bpe", "-m", model, pairs)) + "\n")


@torch.no_grad()
def compare_outputs(peer: Peer, model: str, path: Path) -> float:
    pairs = read_pairs(path)
    make_shards(model, path)
    for found, pair in zip(tool("nmt-shard", "dump", "shards"), pairs, strict=True):
        assert found == peer.tokens(pair), (found, peer.tokens(pair))
    gap = largest_gap(tool("nmt-translate", model, path, "--score-pairs", *EXACT), list(map(peer.score, pairs)))
    assert gap < 2e-3, gap
    return gap


def check_outputs(root: Path, family: str) -> str:
    peer, pairs = Peer(root / family, family), read_pairs(root / "pairs.tsv")[:3]
    gap = compare_outputs(peer, family, root / "pairs.tsv")
    lines = tool("nmt-translate", family, *GREEDY, "--n-best", 1, text="".join(f"{pair[0]}\n" for pair in pairs))
    greedy_gap = largest_gap([line.split("\t")[1] for line in lines], list(map(peer.greedy_score, pairs)))
    assert greedy_gap < 2e-3, greedy_gap
    return f"the same tokens; pair scores within {gap:.1e}, and greedy ones within {greedy_gap:.1e}"


def check_gradients(root: Path, family: str) -> str:
    """With a rate of 0 and beta1 = 0, Adam's first moment is the gradient. Tensors and rows are matched by value."""
    make_shards(family, root / "pairs.tsv")
    flags = "--precision fp32 --batch-tokens 9999 --max-updates 1 --lr 0 --optimizer adam --beta1 0 --clip 0"
    flags += " --dropout 0 --attention-dropout 0 --ffn-dropout 0 --word-dropout 0 --label-smoothing 0"
    tool("nmt-train", "--data", "shards", "--init-from", family, "-o", f"{family}.run", *flags.split())
    ours = load_file(f"{family}.run/ckpt-00000001.safetensors")
    loss, tensors = Peer(root / family, family).gradients(read_pairs(root / "pairs.tsv"))
    by_row = {}
    for name in (name for name in ours if name.startswith("model.")):
        shape = (-1, 1 if name == "model.output.bias" else ours[name].shape[-1])
        by_row |= dict(zip(map(tuple, ours[name].view(shape).tolist()), ours[f"optimizer.m.{name}"].view(shape)))
    errors = {}
    for name, tensor in tensors.items():
        rows = tensor.reshape(-1, 1 if name == "final_logits_bias" else tensor.shape[-1]).tolist()
        found = torch.stack([by_row[tuple(row)] for row in rows]).view_as(tensor)
        # Relative to the tensor's largest entry. A key's bias has no gradient at all, hence the floor.
        errors[name] = ((found - tensor.grad).abs().max() / tensor.grad.abs().max().clamp(1e-3)).item()
    records = map(json.loads, Path(f"{family}.run/log.jsonl").read_text(encoding="utf-8").splitlines())
    loss_error = abs(next(record for record in records if record["event"] == "train")["loss"] - loss)
    worst = max(errors, key=lambda name: errors[name])
    assert loss_error < 1e-4 and errors[worst] < 1e-4, (loss_error, worst, errors[worst])
    return f"loss off by {loss_error:.1e}; worst of {len(errors)} gradients {errors[worst]:.1e}"


def compare_export(model: str, direction: Direction, path: Path) -> Peer:
    from ctranslate2 import Translator
    from ctranslate2.converters import TransformersConverter

    tool("nmt-ckpt", "export", model, "-o", f"{model}.hf")
    peer = Peer(Path(f"{model}.hf"), direction)
    compare_outputs(peer, model, path)
    tool("nmt-ckpt", "import", f"{model}.hf", "-o", "again")
    tool("nmt-ckpt", "diff", model, "again")
    assert tool("nmt-bpe", "-m", "again", path) == tool("nmt-bpe", "-m", model, path)

    TransformersConverter(f"{model}.hf").convert(f"{model}.ct2", force=True)
    sources, targets = zip(*([side.split() for side in peer.tokens(pair).split("\t")] for pair in read_pairs(path)))
    results = Translator(f"{model}.ct2", compute_type="float32").score_batch([[*s, "</s>"] for s in sources], targets)
    gap = largest_gap(
        [sum(result.log_probs) for result in results], tool("nmt-translate", model, path, "--score-pairs", *EXACT)
    )
    assert gap < 2e-3, gap
    return peer


def run_usage_note(model: str, peer: Peer) -> None:
    """Each program of the README, cut short, must give its peer our source ids, and begin with our target tag."""
    source, target = peer.encode(["the dog's run.", "der"])
    tag = target[: peer.direction.languages is not None]
    changes = {'"."': f'"{model}.hf"', '"ct2"': f'"{model}.ct2"', "sys.stdin": '["the dog\u2019s run.\\n"]'}
    changes |= {"num_beams=4": "max_length=6", "beam_size=4": "max_decoding_length=6", "**tokenizer": "**keep"}
    names: dict[str, Any] = {"print": lambda _: None}
    names["keep"] = lambda *line, **options: names.setdefault("inputs", names["tokenizer"](*line, **options))
    for program in re.findall(r"```python\n(.*?)```", Path(f"{model}.hf/README.md").read_text("utf-8"), re.DOTALL):
        for old, new in changes.items():
            program = program.replace(old, new)
        exec(program, names)
    ids_of = peer.tokenizer.convert_tokens_to_ids
    assert names["inputs"]["input_ids"][0].tolist() == ids_of(names["source"]) == source
    assert names["output"][0][1:].tolist()[: len(tag)] == ids_of(names["target"])[: len(tag)] == tag


def check_round_trip(root: Path, family: str) -> str:
    direction, path = FAMILIES[family], root / "pairs.tsv"
    before, after = Peer(root / family, family), compare_export(family, direction, path)
    weights = {name: tensor for name, tensor in before.model.state_dict().items() if "embed_positions" not in name}
    assert all(torch.equal(tensor, after.model.state_dict()[name]) for name, tensor in weights.items())
    assert all(before.encode(pair) == after.encode(pair) for pair in read_pairs(path))
    run_usage_note(family, after)

    tool("nmt-ckpt", "trim", family, "-", "-o", f"{family}.small", text="the dog runs.\tder Hund läuft.\n")
    tool("nmt-ckpt", "tag", f"{family}.small", "--add", "<formal>", "-o", f"{family}.small")
    Path("tagged.tsv").write_text(
        "<formal> the dog runs.\tder Hund läuft.\ngreen water\tgrün Wasser\n", encoding="utf-8"
    )
    small = compare_export(f"{family}.small", direction, Path("tagged.tsv"))
    return f"the same weights and ids; trimmed from {after.model.config.vocab_size} to {small.model.config.vocab_size} tokens"


@torch.no_grad()
def check_real(folder: Path, path: Path, prefix: str) -> None:
    peer, pairs = Peer(folder, Direction([], prefix)), read_pairs(path)
    tool("nmt-ckpt", "import", folder, "--prefix", prefix, "-o", "real")
    gap = largest_gap(tool("nmt-translate", "real", path, "--score-pairs", *EXACT), list(map(peer.score, pairs)))
    found = tool("nmt-translate", "real", *GREEDY, text="".join(f"{pair[0]}\n" for pair in pairs))
    order, same = sorted(range(len(pairs)), key=lambda i: len(pairs[i][0])), 0
    for batch in (order[first : first + 32] for first in range(0, len(pairs), 32)):
        inputs = peer.tokenizer([prefix + pairs[i][0] for i in batch], padding=True, return_tensors="pt")
        ids = peer.model.generate(**inputs, num_beams=1, do_sample=False, max_new_tokens=200)
        lines = peer.tokenizer.batch_decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        same += sum(line == found[i] for i, line in zip(batch, lines, strict=True))
    print(f"{folder.name}: {same} of {len(pairs)} greedy lines are the same; pair scores within {gap:.4f}")
    assert same >= 0.98 * len(pairs) and gap <= 0.02


def main(command: str, folder: str, *rest: str) -> None:
    warnings.simplefilter("ignore")
    if command == "real":
        return check_real(Path(folder), Path(rest[0]), rest[1])
    check = {"outputs": check_outputs, "gradients": check_gradients, "round-trip": check_round_trip}[command]
    for family in rest or FAMILIES:
        tool("nmt-ckpt", "import", Path(folder, family), *FAMILIES[family].flags, "-o", family)
        print(f"{family}: {check(Path(folder), family)}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
