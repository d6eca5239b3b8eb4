"""Compares what TensorBoard reads from a run with its log: tensorboard_scalars.py RUN COMMAND...

One reader is open before the command resumes the run, as a running TensorBoard is. Two more start afterwards.
"""

import html
import json
import math
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator
from tensorboard.plugins.text import text_plugin
from tensorboard.util import tensor_util

Curves = dict[str, list[tuple[int, float]]]
VALID_SCALARS = ("loss", "nll", "perplexity", "bleu", "train_loss", "train_nll")


def logged(run: str) -> Curves:
    curves: Curves = defaultdict(list)
    sets: list[str] = []
    for line in Path(run, "log.jsonl").read_text().splitlines():
        record = json.loads(line)
        if record["event"] == "train":
            record["tokens_per_second"] = record["tokens"] / record["seconds"]
            group = "train"
            names = ["loss", "nll", "lr", "grad_norm", "loss_scale", "dropout", "epoch", "tokens_per_second"]
        elif record["event"] == "valid":
            if record["set"] not in sets:
                sets.append(record["set"])
            number = sets.index(record["set"]) + 1
            group = "valid" if number == 1 else f"valid{number}"
            names = [name for name in record if name in VALID_SCALARS]
        else:
            continue
        for name in names:
            curves[f"{group}/{name}"].append((record["update"], record[name]))
    return curves


def served(reader: plugin_event_accumulator.EventAccumulator) -> Curves:
    reader.Reload()
    tags = reader.PluginTagToContent("scalars")
    return {tag: [(event.step, event.tensor_proto.float_val[0]) for event in reader.Tensors(tag)] for tag in tags}


def stored(run: str) -> Curves:
    reader = event_accumulator.EventAccumulator(run, purge_orphaned_data=False).Reload()
    return {tag: [(event.step, event.value) for event in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}


def compare(read: Curves, expected: Curves) -> None:
    assert read.keys() == expected.keys(), (read.keys(), expected.keys())
    for tag, points in expected.items():
        assert [step for step, _ in read[tag]] == [step for step, _ in points], (tag, read[tag])
        assert all(math.isclose(a[1], b[1], rel_tol=2e-7) for a, b in zip(read[tag], points)), tag


def compare_samples(reader: plugin_event_accumulator.EventAccumulator, run: str) -> int:
    """The text plug-in must show each sample as it is, with no markup of the user's."""
    records = [json.loads(line) for line in Path(run, "log.jsonl").read_text().splitlines()]
    records = [record for record in records if "samples" in record]
    assert "valid/translations" in reader.PluginTagToContent("text")
    events = reader.Tensors("valid/translations")
    assert [event.step for event in events] == [record["update"] for record in records]
    for event, record in zip(events, records):
        page = text_plugin.text_array_to_html(tensor_util.make_ndarray(event.tensor_proto), enable_markdown=True)
        assert re.findall("<[^>]*>", page) == ["<pre>", "<code>", "</code>", "</pre>"], page
        shown = html.unescape(page)
        assert f"BLEU {record['bleu']:.2f} (greedy" in shown, shown
        for sample in record["samples"]:
            assert "source:    {source}\nreference: {reference}\n".format(**sample) in shown, shown
            assert f"ours:      {sample['translation']}".rstrip() in shown, shown
    return len(events)


def main() -> None:
    run = sys.argv[1]
    live = plugin_event_accumulator.EventAccumulator(run)
    before = logged(run)
    compare(served(live), before)
    subprocess.run(sys.argv[2:], check=True)
    after = logged(run)
    assert before["train/lr"][-1] not in after["train/lr"], "the resume lost no update"
    for read in (served(live), served(plugin_event_accumulator.EventAccumulator(run)), stored(run)):
        compare(read, after)
    texts = compare_samples(live, run)
    print(f"{sum(map(len, after.values()))} values under {len(after)} tags agree, in three readers, and {texts} texts")


main()
