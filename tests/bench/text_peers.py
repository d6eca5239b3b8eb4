"""Times the tokenizers that are Python libraries, and prints the seconds that their own work took.

Start-up, reading the text and writing the result are left out, which favours them. They apply our pieces, as listed by
spm_export_vocab.
Usage: text_peers.py tokenizers-learn|tokenizers-apply|tiktoken-apply TEXT PIECES THREADS
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

FIXED_PIECES = 260
MARK = "\u2581"


def lines_of(path: str) -> list[str]:
    return Path(path).read_text(encoding="utf-8").split("\n")[:-1]


def joined(lines: list[str], separator: str) -> list[str]:
    return [separator.join(lines[at : at + 2000]) for at in range(0, len(lines), 2000)]


def timed(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def tokenizers_learn(text: str, pieces: list[str], _threads: int) -> float:
    """Only releases before 1.0 learn."""
    from tokenizers import Tokenizer, models, pre_tokenizers, trainers

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    trainer = trainers.BpeTrainer(vocab_size=len(pieces), show_progress=False)
    return timed(lambda: tokenizer.train([text], trainer))


def tokenizers_apply(text: str, pieces: list[str], _threads: int) -> float:
    """With release 1.0 or later, on single lines or on long runs of them, whichever is quicker."""
    from tokenizers import Tokenizer, models, piece_normalizers, pre_tokenizers

    ids = {piece: number for number, piece in enumerate(pieces)}
    cuts = ((piece[:at], piece[at:]) for piece in pieces[FIXED_PIECES:] for at in range(1, len(piece)))
    merges = [(left, right) for left, right in cuts if left in ids and right in ids]
    tokenizer = Tokenizer(models.BPE(ids, merges, byte_fallback=True))
    tokenizer.pre_tokenizer = pre_tokenizers.CharDelimiterSplit(" ")
    tokenizer.piece_normalizer = piece_normalizers.Metaspace()
    lines = lines_of(text)

    def seconds_for(batch: list[str]) -> float:
        compiled = tokenizer.compile()  # a new one, whose cache is empty
        return timed(lambda: compiled.encode_batch(batch))

    return min(seconds_for(lines), seconds_for(joined(lines, " ")))


def tiktoken_apply(text: str, pieces: list[str], threads: int) -> float:
    """It merges bytes, so those of each character get the first ranks."""
    import tiktoken

    learnt = [piece.replace(MARK, " ") for piece in pieces[FIXED_PIECES:]]
    ranks = {bytes([byte]): byte for byte in range(256)}
    for character in (piece.encode() for piece in learnt if len(piece) == 1):
        for size in range(2, len(character) + 1):
            ranks.setdefault(character[:size], len(ranks))
    for piece in learnt:
        ranks.setdefault(piece.encode(), len(ranks))
    pattern = r" ?\p{L}+| ?[^\s\p{L}]+|\s"
    encoding = tiktoken.Encoding("bench", pat_str=pattern, mergeable_ranks=ranks, special_tokens={})
    chunks = joined(lines_of(text), "\n")
    return timed(lambda: encoding.encode_ordinary_batch(chunks, num_threads=threads))


def main() -> None:
    jobs = {job.__name__.replace("_", "-"): job for job in (tokenizers_learn, tokenizers_apply, tiktoken_apply)}
    name, text, listing, threads = sys.argv[1:]
    pieces = [line.split("\t")[0] for line in lines_of(listing)]
    print(f"{jobs[name](text, pieces, int(threads)):.3f}")


if __name__ == "__main__":
    main()
