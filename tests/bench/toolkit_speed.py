"""Trains `tiny` with another toolkit, and writes target tokens a second, tokens an update and version to FOLDER/speed.

A target token is a piece or the end of a sentence, never padding. FOLDER holds source.txt and target.txt, cut into
pieces; valid.txt, a few lines that serve as both sides; and pieces.txt, the vocabulary with a piece on each line.
"""

import argparse
import json
import os
import re
import time
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

CORES = len(os.sched_getaffinity(0))


class Update(NamedTuple):
    tokens: int
    seconds: float


def marian(updates: int) -> tuple[str, list[Update]]:
    import pymarian

    # Each thread trains a copy of the model on its share of the batch, which Marian measures in source tokens.
    flags = f"""
        --type transformer --enc-depth 4 --dec-depth 4 --dim-emb 128 --transformer-dim-ffn 256 --transformer-heads 4
        --transformer-ffn-activation relu --tied-embeddings-all --transformer-preprocess n --transformer-postprocess da
        --transformer-postprocess-top n --transformer-dropout 0.1 --label-smoothing 0.1
        --optimizer adam --optimizer-params 0.9 0.98 1e-8 --learn-rate 0.0005 --clip-norm 0 --cost-type ce-sum
        --train-sets source.txt target.txt --vocabs pieces.txt pieces.txt --max-length 256 --shuffle-in-ram --seed 1
        --mini-batch-words 4096 --mini-batch 1000 --maxi-batch 100 --maxi-batch-sort trg
        --cpu-threads {CORES} --sync-sgd --workspace 2000
        --after {updates}u --disp-freq 1 --disp-label-counts --model model.npz --overwrite --log log.txt
    """
    pymarian.Trainer(" ".join(flags.split())).train()
    # An update's line has "Cost 9.5 * 4,102 @ ... : Time 1.90s", where 4,102 is the count of target labels.
    lines = re.findall(r"Cost \S+ \* ([\d,]+) @ .* Time ([\d.]+)s", Path("log.txt").read_text(encoding="utf-8"))
    return version("pymarian"), [Update(int(labels.replace(",", "")), float(seconds)) for labels, seconds in lines]


def sockeye(updates: int) -> tuple[str, list[Update]]:
    import torch
    from sockeye import arguments, constants, data_io, train, training

    pieces = Path("pieces.txt").read_text(encoding="utf-8").split("\n")[:-1]
    ids = {piece: i for i, piece in enumerate(dict.fromkeys(constants.VOCAB_SYMBOLS + pieces))}
    Path("pieces.json").write_text(json.dumps(ids), encoding="utf-8")

    # Sockeye's own tok/sec counts the source side with its padding, so its steps are timed here.
    done: list[Update] = []
    step = training.EarlyStoppingTrainer._step

    def timed_step(trainer: training.EarlyStoppingTrainer, batch: data_io.Batch) -> bool:
        start = time.perf_counter()
        updated = step(trainer, batch)
        seconds = time.perf_counter() - start
        done.append(Update(int((batch.labels[constants.TARGET_LABEL_NAME] != constants.PAD_ID).sum()), seconds))
        return updated

    training.EarlyStoppingTrainer._step = timed_step
    torch.set_num_threads(CORES)
    parser = arguments.ConfigArgumentParser()
    arguments.add_train_cli_args(parser)
    flags = f"""
        --num-layers 4 --num-embed 128 --transformer-model-size 128 --transformer-feed-forward-num-hidden 256
        --transformer-attention-heads 4 --weight-tying-type src_trg_softmax --transformer-preprocess n
        --transformer-postprocess dr --transformer-dropout-prepost 0.1 --transformer-dropout-attention 0
        --transformer-dropout-act 0 --label-smoothing 0.1 --optimizer adam --optimizer-betas 0.9:0.98
        --source source.txt --target target.txt --validation-source valid.txt --validation-target valid.txt
        --shared-vocab --source-vocab pieces.json --target-vocab pieces.json --max-seq-len 255
        --batch-type word --batch-size 4096 --bucket-width 2
        --use-cpu --max-updates {updates} --decode-and-evaluate 0 --output model
    """
    train.train(parser.parse_args(flags.split()))
    return f"{version('sockeye')} on PyTorch {torch.__version__}", done


def main() -> None:
    toolkits = {"marian": marian, "sockeye": sockeye}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("toolkit", choices=toolkits)
    parser.add_argument("folder")
    parser.add_argument("--warm-up", type=int, default=4)
    parser.add_argument("--updates", type=int, default=12)
    arguments = parser.parse_args()
    os.chdir(arguments.folder)
    name, updates = toolkits[arguments.toolkit](arguments.warm_up + arguments.updates)
    timed = updates[arguments.warm_up :]
    if len(timed) != arguments.updates:
        raise SystemExit(f"found {len(timed)} updates after the warm-up, not {arguments.updates}")
    tokens, seconds = map(sum, zip(*timed))
    Path("speed").write_text(f"{tokens / seconds:.0f} {tokens / len(timed):.0f} {name}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
