"""Writes a tiny Hugging Face folder of each family that nmt-ckpt imports, with random weights.

    random_models.py DIR [--fixtures]

Between them the folders have every kind of weight file and tokenizer file. With --fixtures their SentencePiece models
leave out the large table of Unicode's normal forms, and what transformers makes of pairs.tsv is recorded beside them.
"""

import io
import json
import random
import sys
from pathlib import Path
from typing import Any

import sentencepiece
import torch
import transformers
from imported import FAMILIES, Peer
from safetensors.torch import save_file

ENGLISH = "the a dog cat runs sleeps under over green house water children play with their friends today".split()
GERMAN = "der ein Hund Katze läuft schläft unter über grün Haus Wasser Kinder spielen mit Freunden heute".split()
SIZES = {
    "d_model": 8,
    "encoder_layers": 1,
    "decoder_layers": 2,
    "max_position_embeddings": 200,
    "scale_embedding": True,
}
SIZES |= {
    f"{stack}_{key}": size
    for stack in ("encoder", "decoder")
    for key, size in (("ffn_dim", 12), ("attention_heads", 2))
}
T5_SIZES = {
    "d_model": 8,
    "d_ff": 12,
    "num_heads": 2,
    "num_layers": 2,
    "num_decoder_layers": 2,
    "decoder_start_token_id": 0,
}


def sentences(words: list[str], count: int, length: int = 6) -> list[str]:
    generator = random.Random(len(words) + length)
    return [" ".join(generator.choices(words, k=generator.randint(length // 3, length))) + "." for _ in range(count)]


def learn(path: Path, words: list[str], **options: Any) -> list[str]:
    """Writes a SentencePiece model, and returns its pieces."""
    model = io.BytesIO()
    rule = "identity" if "--fixtures" in sys.argv else "nmt_nfkc"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(sentences(words, 300)),
        model_writer=model,
        vocab_size=70,
        hard_vocab_limit=False,
        character_coverage=1,
        normalization_rule_name=rule,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [pieces.id_to_piece(i) for i in range(len(pieces))]


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")


def random_weights(folder: Path, config: Any) -> dict[str, torch.Tensor]:
    """Also writes config.json. Tied tensors share their storage."""
    model = transformers.AutoModelForSeq2SeqLM.from_config(config)
    config.save_pretrained(folder)
    for name, tensor in model.state_dict().items():
        if "embed_positions" not in name:
            tensor.normal_(1.0 if "layer_norm.weight" in name else 0.0, 0.4)
    return model.state_dict()


def save_shards(folder: Path, weights: dict[str, torch.Tensor], whole: str) -> None:
    stem, kind = whole.split(".")
    places = {name: f"{stem}-0000{1 + i % 2}-of-00002.{kind}" for i, name in enumerate(weights)}
    for file in set(places.values()):
        part = {name: tensor.clone() for name, tensor in weights.items() if places[name] == file}
        (save_file if kind == "safetensors" else torch.save)(part, folder / file)
    write_json(folder / f"{whole}.index.json", {"metadata": {}, "weight_map": places})


def make_t5(folder: Path) -> None:
    pieces = learn(
        folder / "spiece.model", ENGLISH + GERMAN, pad_id=0, eos_id=1, unk_id=2, bos_id=-1, user_defined_symbols="<sep>"
    )
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", "extra_ids": 3})
    weights = random_weights(folder, transformers.T5Config(vocab_size=len(pieces) + 5, d_kv=4, **T5_SIZES))
    save_file(
        {k: v for k, v in weights.items() if "embed_tokens" not in k and "lm_head" not in k},
        folder / "model.safetensors",
    )


def make_madlad(folder: Path) -> None:
    pieces = learn(folder / "spiece.model", ENGLISH + GERMAN, user_defined_symbols=["<2de>", "<2fr>"])
    write_json(folder / "tokenizer_config.json", {"tokenizer_class": "T5Tokenizer", "extra_ids": 0, "pad_token": "<s>"})
    # In the real tokenizer.json the languages are ordinary pieces.
    tokenizer = json.loads(transformers.AutoTokenizer.from_pretrained(folder).backend_tokenizer.to_str())
    write_json(folder / "tokenizer.json", tokenizer | {"added_tokens": tokenizer["added_tokens"][:3]})
    config = transformers.T5Config(
        vocab_size=len(pieces),
        d_kv=6,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
        pad_token_id=1,
        eos_token_id=2,
        relative_attention_num_buckets=12,
        relative_attention_max_distance=20,
        **T5_SIZES,
    )
    weights = random_weights(folder, config)
    weights["lm_head.weight"] = torch.randn_like(weights["lm_head.weight"]) * 0.4
    save_shards(folder, weights, "model.safetensors")


def make_marian(folder: Path) -> None:
    pieces = learn(folder / "source.spm", ENGLISH) + learn(folder / "target.spm", GERMAN)
    tokens = ["</s>", "<unk>", *sorted(set(pieces) - {"<s>", "</s>", "<unk>"}), ">>deu<<", ">>nld<<", "a b", "<pad>"]
    write_json(folder / "vocab.json", {token: i for i, token in enumerate(tokens)})
    write_json(folder / "tokenizer_config.json", {"source_lang": "en", "target_lang": "gem"})
    pad = len(tokens) - 1
    weights = random_weights(
        folder,
        transformers.MarianConfig(
            vocab_size=pad + 1, pad_token_id=pad, decoder_start_token_id=pad, activation_function="swish", **SIZES
        ),
    )
    weights["model.shared.weight"][pad] = 0
    weights["final_logits_bias"][0, pad] = -30  # CTranslate2 leaves it out of the softmax
    # Converted models often hold their matrices column by column.
    weights |= {name: tensor.T.contiguous().T for name, tensor in weights.items() if "proj.weight" in name}
    torch.save(weights, folder / "pytorch_model.bin")


def make_m2m100(folder: Path) -> None:
    pieces = learn(folder / "sentencepiece.bpe.model", ENGLISH + GERMAN, model_type="bpe")
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(set(pieces[3:]) - {"ü"})]  # a piece may have no id
    write_json(folder / "vocab.json", {token: i for i, token in enumerate(tokens)})
    write_json(folder / "tokenizer_config.json", {})
    weights = random_weights(folder, transformers.M2M100Config(vocab_size=len(tokens) + 108, **SIZES))
    torch.save(weights, folder / "pytorch_model.bin")


def make_nllb(folder: Path) -> None:
    model = folder / "sentencepiece.bpe.model"
    pieces = learn(model, ENGLISH + GERMAN, model_type="bpe")
    transformers.NllbTokenizer.from_pretrained(
        folder, additional_special_tokens=["deu_Latn", "eng_Latn", "fra_Latn"]
    ).save_pretrained(folder)
    model.unlink()
    weights = random_weights(
        folder, transformers.M2M100Config(vocab_size=len(pieces) + 7, activation_function="gelu", **SIZES)
    )
    save_shards(folder, {name: tensor.half() for name, tensor in weights.items()}, "pytorch_model.bin")


def main(root: Path) -> None:
    root.mkdir(exist_ok=True)
    pairs = [*zip(sentences(ENGLISH, 5), sentences(GERMAN, 5)), ("the 中文 dog <sep> runs", "der Hund ☃")]
    pairs += [(" ".join((ENGLISH * 9)[: 45 if "--fixtures" in sys.argv else 50]), " ".join((GERMAN * 9)[:45]))]
    if "--fixtures" not in sys.argv:
        pairs += [("ｔｈｅ ﬁsh\u00a0runs", "ü\u200bber  ein ﬂaus")]
    (root / "pairs.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    for family in FAMILIES:
        torch.manual_seed(1)
        (root / family).mkdir(exist_ok=True)
        globals()[f"make_{family}"](root / family)
        if "--fixtures" in sys.argv:
            write_json(root / f"{family}.json", Peer(root / family, family).record(root / "pairs.tsv"))
    if "--fixtures" in sys.argv:  # last, as transformers cannot load PyTorch's older layout
        path = root / "marian" / "pytorch_model.bin"
        torch.save(torch.load(path), path, _use_new_zipfile_serialization=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
