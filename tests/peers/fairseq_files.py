"""Runs a model of fairseq on subwords from standard input, or saves it as earlier releases did.

fairseq_files.py (translate | scores) MODEL
fairseq_files.py (as-2018 | as-2021) MODEL COPY
"""

import contextlib
import sys
from pathlib import Path

import torch
from fairseq.hub_utils import GeneratorHubInterface
from fairseq.logging.meters import AverageMeter
from fairseq.models.transformer import TransformerModel
from omegaconf import OmegaConf


def load(path: str) -> GeneratorHubInterface:
    with contextlib.redirect_stdout(sys.stderr):
        folder, name = str(Path(path).parent), Path(path).name
        return TransformerModel.from_pretrained(folder, name, bpe=None, source_lang="en", target_lang="de").eval()


def translate(path: str) -> None:
    for line in load(path).translate(sys.stdin.read().splitlines(), beam=1, max_len_a=3, max_len_b=8, unkpen=1e9):
        print(line.replace("@@ ", "").removesuffix("@@"))


def scores(path: str) -> None:
    hub = load(path)
    for line in sys.stdin:
        source, target = (
            words.encode_line(text, add_if_not_exist=False).long()[None]
            for words, text in zip((hub.src_dict, hub.tgt_dict), line.split("\t"), strict=True)
        )
        logits = hub.models[0](source, torch.tensor([source.size(1)]), target.roll(1, 1))[0]
        print(logits.log_softmax(2).gather(2, target[..., None]).sum().item())


def as_2018(path: str, copy: str) -> None:
    """One projection for queries, keys and values; numbered norms; settings in a Namespace; and no zip archive."""
    state = torch.load(path)
    weights = {}
    for name, values in state["model"].items():
        if ".q_proj." in name:
            parts = [state["model"][name.replace(".q_proj.", f".{part}_proj.")] for part in "qkv"]
            weights[name.replace(".q_proj.", ".in_proj_")] = torch.cat(parts)
        elif not any(part in name for part in (".k_proj.", ".v_proj.", "output_projection")):
            norms = ["self_attn", "final"] if name.startswith("encoder") else ["self_attn", "encoder_attn", "final"]
            for number, norm in enumerate(norms):
                name = name.replace(f"{norm}_layer_norm", f"layer_norms.{number}")
            weights[name] = values
    settings = state.pop("cfg")["model"]
    state.update(args=settings, model=weights)
    state["extra_state"]["train_meters"] = {"train_loss": AverageMeter()}
    torch.save(state, copy, _use_new_zipfile_serialization=False)


def as_2021(path: str, copy: str) -> None:
    """The settings are objects of OmegaConf."""
    state = torch.load(path)
    state["cfg"] = OmegaConf.create(state["cfg"], flags={"allow_objects": True})
    torch.save(state, copy)


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
