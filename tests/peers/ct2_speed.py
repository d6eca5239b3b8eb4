"""Times CTranslate2's search, with the model loaded and the text segmented beforehand.

ct2_speed.py MODEL TYPE BEAM PIECES [BATCH INTER INTRA | single]

Given a setting, it prints the seconds and writes the pieces found to MODEL.txt. Else it prints the fastest setting:
with `single`, among those that take one sentence at a time.
"""

import os
import sys
import time
from pathlib import Path

from ctranslate2 import Translator

Setting = tuple[int, int, int]  # source tokens a batch, batches at a time, and threads for each


def main(model: str, kind: str, beam: str, pieces: str, *given: str) -> None:
    sources = [[*line.split(" "), "</s>"] for line in Path(pieces).read_text().split("\n")[:-1]]

    def seconds(setting: Setting) -> float:
        batch, inter, intra = setting
        translator = Translator(model, compute_type=kind, inter_threads=inter, intra_threads=intra)
        options = {"beam_size": int(beam), "max_batch_size": batch, "batch_type": "tokens"}
        translator.translate_batch(sources[: max(1, min(64, len(sources) // 8))], **options)
        start = time.perf_counter()
        results = translator.translate_batch(sources, **options)
        taken = time.perf_counter() - start
        Path(f"{model}.txt").write_text("".join(" ".join(result.hypotheses[0]) + "\n" for result in results))
        return taken

    if len(given) == 3:
        print(f"{seconds((int(given[0]), int(given[1]), int(given[2]))):.3f}")
        return
    cores = len(os.sched_getaffinity(0))
    if given:
        print(*min(((1, 1, intra) for intra in {1, 2, 4, 8, cores} if intra <= cores), key=seconds))
        return
    times = {(1024, cores // intra, intra): 0.0 for intra in (1, 2, 4, cores) if cores % intra == 0}
    times = {setting: seconds(setting) for setting in times}
    _, inter, intra = min(times, key=times.__getitem__)
    times |= {(batch, inter, intra): seconds((batch, inter, intra)) for batch in (256, 512, 2048, 4096)}
    print(*min(times, key=times.__getitem__))


if __name__ == "__main__":
    main(*sys.argv[1:])
