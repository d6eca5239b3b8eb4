#!/usr/bin/env python3
"""Translates the messages of real catalogues, and compares them with the shipped translations.

    tests/bench/messages.py MODEL [FILE.mo]...

For each catalogue it gives chrF of the bare model and of the default; of the messages with an accelerator, with it
and without; and with a glossary of the catalogue's own frequent terms, with how many of the changed messages get better
and worse. The last column is how far the fifth with the lowest scores lies below the rest. It needs sacrebleu.
"""

import argparse
import collections
import gettext
import json
import random
import re
import subprocess
import tempfile
from pathlib import Path

from sacrebleu.metrics import CHRF

TOOL = Path(__file__).resolve().parents[2] / "bin/nmt-translate"
USUAL = ["gtk30", "glib20", "PackageKit", "appstream", "dpkg"]
MARK = re.compile(r"^([^_]*)_(\w[^_]*)$")
Pair = tuple[str, str]


def read_pairs(path: Path) -> list[Pair]:
    """The messages of one line that have no plural, in a fixed random order."""
    with path.open("rb") as file:
        catalogue = gettext.GNUTranslations(file)._catalog
    pairs = {key.split("\x04")[-1].strip(): text.strip() for key, text in catalogue.items() if isinstance(key, str)}
    chosen = sorted(
        p for p in pairs.items() if re.search("[a-z]{3}", p[0]) and "".join(p).isprintable() and p[0] != p[1]
    )
    random.Random(1).shuffle(chosen)
    return chosen


def unmarked(text: str) -> str:
    return MARK.sub(r"\1\2", text)


def frequent_terms(pairs: list[Pair], count: int = 30) -> list[Pair]:
    """The frequent words that nearly always come with one word of the translations, by Dice's coefficient."""
    sources, targets, both = collections.Counter(), collections.Counter(), collections.Counter()
    for source, target in pairs:
        left = set(re.findall(r"\b[a-z]{4,}\b", unmarked(source).lower()))
        right = set(re.findall(r"\b[^\W\d_]{4,}\b", unmarked(target)))
        sources.update(left)
        targets.update(right)
        both.update((a, b) for a in left for b in right)
    best: dict[str, tuple[float, str]] = {}
    for (a, b), together in both.items():
        best[a] = max(best.get(a, (0, "")), (2 * together / (sources[a] + targets[b]), b))
    grammar = "could cannot must with from this that when only more been your will"
    words = [a for a, n in sorted(sources.items(), key=lambda x: (-x[1], x[0])) if n >= 4 and a not in grammar.split()]
    return [(a, best[a][1]) for a in words if best.get(a, (0,))[0] >= 0.6][:count]


def translate(model: str, lines: list[str], *flags: str) -> list[dict]:
    run = subprocess.run([TOOL, model, "--json", *flags], input="\n".join(lines), capture_output=True, text=True)
    run.check_returncode()
    return [json.loads(line) for line in run.stdout.split("\n")[:-1]]


def chrf(results: list[dict], pairs: list[Pair]) -> float:
    return CHRF().corpus_score([unmarked(r["text"]) for r in results], [[unmarked(p[1]) for p in pairs]]).score


def with_glossary(model: str, pairs: list[Pair], plain: list[dict], terms: list[Pair]) -> str:
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as glossary:
        glossary.write("".join(f"{a}\t{b}\n" for a, b in terms))
        glossary.flush()
        steered = translate(model, [p[0] for p in pairs], "--glossary", glossary.name)
    gains = [chrf([new], [pair]) - chrf([old], [pair]) for old, new, pair in zip(plain, steered, pairs, strict=True)]
    return f"{chrf(steered, pairs):.1f} | {sum(g > 0 for g in gains)} | {sum(g < 0 for g in gains)}"


def row(model: str, path: Path, most: int) -> str:
    everything = read_pairs(path)
    pairs = everything[:most]
    sources = [p[0] for p in pairs]
    plain = translate(model, sources)
    marked = [i for i, (a, b) in enumerate(pairs) if MARK.match(a) and MARK.match(b) and unmarked(a)[0].isupper()]
    accelerators = "|"
    if marked:
        own = [pairs[i] for i in marked]
        without = translate(model, [unmarked(p[0]) for p in own])
        accelerators = f"{chrf([plain[i] for i in marked], own):.1f} | {chrf(without, own):.1f}"
    order = sorted(range(len(pairs)), key=lambda i: plain[i]["score"])
    low, rest = (
        chrf([plain[i] for i in part], [pairs[i] for i in part])
        for part in (order[: len(order) // 5], order[len(order) // 5 :])
    )
    return (
        f"| {path.stem} | {len(pairs)} | {chrf(translate(model, sources, '--no-protect'), pairs):.1f} "
        f"| {chrf(plain, pairs):.1f} | {accelerators} | {with_glossary(model, pairs, plain, frequent_terms(everything))} "
        f"| {rest - low:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--most", type=int, default=500, help="messages of each catalogue")
    given = parser.parse_args()
    print(
        "| catalogue | messages | bare | default | accelerator | without | glossary | better | worse | lowest fifth |"
    )
    print("|---" * 10 + "|")
    for path in given.files or [Path(f"/usr/share/locale/de/LC_MESSAGES/{name}.mo") for name in USUAL]:
        print(row(given.model, path, given.most), flush=True)


if __name__ == "__main__":
    main()
