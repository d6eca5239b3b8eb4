"""What goes with Marian's models: SentencePiece, and the form in which Firefox keeps them.

marian_files.py learn SPM TEXT[,TEXT] PIECES
marian_files.py (segment | join) SPM
marian_files.py round-weights NPZ NPZ
marian_files.py for-firefox NPZ BIN
marian_files.py fxtranslate BIN SRC_SPM TGT_SPM
"""

import re
import struct
import sys
from pathlib import Path

import numpy as np
import sentencepiece


def learn(path: str, texts: str, pieces: str) -> None:
    """A tiny model does without the table of its normaliser, which would be most of it."""
    with open(path, "wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(line for text in texts.split(",") for line in Path(text).read_text("utf-8").split("\n")),
            model_writer=model,
            vocab_size=int(pieces),
            normalization_rule_name="nmt_nfkc" if int(pieces) > 100 else "identity",
            character_coverage=1,
            num_threads=1,
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            minloglevel=2,
        )


def segment(path: str) -> None:
    model = sentencepiece.SentencePieceProcessor(path)
    for line in sys.stdin:
        print(*model.encode(line.rstrip("\n"), out_type=str))


def join(_path: str) -> None:
    for line in sys.stdin:
        print("".join(line.split()).replace("\u2581", " ").strip())


def in_bytes(values: np.ndarray) -> tuple[np.ndarray, np.float32]:
    factor = np.float32(127) / np.abs(values).max()
    return np.rint(values * factor).astype(np.int8), factor


def round_weights(npz: str, path: str) -> None:
    """Floats with the values that intgemm8 holds. Marian rounds the matrices of the layers, and no embedding."""
    items = dict(np.load(npz))
    for name, values in items.items():
        if re.search("_W.?$", name):
            items[name] = np.divide(*in_bytes(values), dtype=np.float32)
    np.savez(path, **items)


def for_firefox(npz: str, path: str) -> None:
    """Firefox's fork rounds the embeddings too, and fixes the range of each product's input; here that is a guess."""
    items = []

    def add_range(name: str) -> None:
        items.append((name + "_QuantMultA", 0x404, (1, 1), struct.pack("<f", 127 / 8)))

    for name, values in np.load(npz).items():
        if name.startswith("special:"):
            items.append((name, 0x101, values.shape, values.tobytes()))
        elif values.shape[0] == 1:
            items.append((name, 0x404, values.shape, values.tobytes()))
        else:
            rounded, factor = in_bytes(values)
            data = rounded if name.endswith("Wemb") else rounded.T
            items.append((name, 0x4101, values.shape, data.tobytes() + factor.tobytes()))
            if not name.endswith("Wemb"):
                add_range(name)
    add_range("none")
    items = [(name.encode() + b"\0", kind, shape, data + bytes(-len(data) % 256)) for name, kind, shape, data in items]
    head = struct.pack("<2Q", 1, len(items))
    head += b"".join(struct.pack("<4Q", len(name), kind, len(shape), len(data)) for name, kind, shape, data in items)
    head += b"".join(item[0] for item in items)
    head += b"".join(struct.pack(f"<{len(item[2])}i", *item[2]) for item in items)
    padding = 256 - (len(head) + 8) % 256
    Path(path).write_bytes(head + struct.pack("<Q", padding) + bytes(padding) + b"".join(item[3] for item in items))


def fxtranslate(*paths: str) -> None:
    from fxtranslate import Translator

    translator = Translator(*(Path(path).read_bytes() for path in paths))
    for line in sys.stdin:
        print(translator.translate(line.rstrip("\n")))


if __name__ == "__main__":
    globals()[sys.argv[1].replace("-", "_")](*sys.argv[2:])
