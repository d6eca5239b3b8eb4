"""Checks the JSON of nmt-score against sacreBLEU's library, where its command line has no such option.

Usage: sacrebleu_score.py compound-split JSON REFERENCE HYPOTHESES
       sacrebleu_score.py bootstrap JSON REFERENCE HYPOTHESES OTHER
"""

import json
import re
import sys
from pathlib import Path

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

SAMPLES = 4000


def compound_split(ours: dict, reference: list[str], hypotheses: list[str]) -> None:
    tokenize = BLEU().tokenizer

    def split(lines: list[str]) -> list[str]:
        return [re.sub(r"(\S)-(\S)", r"\1 ##AT##-##AT## \2", tokenize(line)) for line in lines]

    theirs = BLEU(tokenize="none", force=True).corpus_score(split(hypotheses), [split(reference)]).score
    print(f"BLEU {ours['bleu']} and {theirs}")
    assert abs(ours["bleu"] - theirs) < 1e-9


def bootstrap(ours: dict, reference: list[str], hypotheses: list[str], other: list[str]) -> None:
    """The tolerances are about four standard errors of our 1,000 samples."""
    metrics = {"bleu": BLEU(references=[reference]), "chrf": CHRF(references=[reference])}
    draws = np.random.default_rng(1).multinomial(len(other), np.full(len(other), 1 / len(other)), SAMPLES)
    _, paired = PairedTest([("a", hypotheses), ("b", other)], metrics, None, test_type="bs")()
    for (name, metric), column in zip(metrics.items(), ("BLEU", "chrF2")):
        scores = []
        for system in (hypotheses, other):
            sums = draws @ np.array(metric._extract_corpus_statistics(system, None), dtype=float)
            scores.append(np.array([metric._compute_score_from_stats(row).score for row in sums.tolist()]))
        differences = scores[0] - scores[1]
        seen = paired[column][0].score - paired[column][1].score
        p = np.mean(np.abs(differences - differences.mean()) >= abs(seen))
        interval = np.percentile(differences, [2.5, 97.5])
        our_p, our_interval = ours["compare"][f"{name}_p"], ours["compare"][f"{name}_interval"]
        their_p = paired[column][1].p_value
        print(f"{name}: p {our_p} and {p}, --paired-bs {their_p}; interval {our_interval} and {interval}")
        assert abs(ours[name] - ours["compare"][name] - seen) < 1e-9
        assert abs(our_p - p) < 0.002 + 4 * np.sqrt(p * (1 - p) / 1000)
        assert np.abs(interval - our_interval).max() < 0.35 * differences.std()
        assert (our_p < 0.01) == (their_p < 0.005)


def main() -> None:
    check = {"compound-split": compound_split, "bootstrap": bootstrap}[sys.argv[1]]
    texts = [Path(path).read_text(encoding="utf-8").split("\n")[:-1] for path in sys.argv[3:]]
    check(json.loads(Path(sys.argv[2]).read_text()), *texts)


if __name__ == "__main__":
    main()
