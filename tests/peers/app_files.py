"""app_files.py COPY-DOCUMENT FILE...: judges what becomes of apps' strings and subtitles, by other parsers.

Each file is copied, which must keep its bytes. Then its prose is put in capitals, which must change nothing else.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path


def capitals(value):
    if isinstance(value, dict):
        return [(key, capitals(member)) for key, member in value.items()]
    if isinstance(value, list):
        return [capitals(item) for item in value]
    return value.casefold().replace("ı", "i") if isinstance(value, str) else value


def read_json(path):
    return capitals(json.loads(path.read_bytes()))


def read_android(path):
    """What aapt2 compiles: its dump has each string with its escapes resolved."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "values", "strings.xml")
        copy.parent.mkdir()
        copy.write_bytes(path.read_bytes())
        subprocess.run(["aapt2", "compile", "--legacy", copy, "-o", folder], check=True, capture_output=True)
        dump = subprocess.check_output(["aapt2", "dump", "apc", Path(folder, "values_strings.arsc.flat")])
    return capitals(re.sub(r"src=\S*", "", dump.decode(errors="replace"))).splitlines()


def read_cues(path):
    """The times, whether each cue has words, and all the letters, which may have moved to another cue."""
    if path.suffix == ".srt":
        import srt

        data = path.read_bytes()
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        cues = [(cue.index, cue.start, cue.end, cue.content) for cue in srt.parse(text)]
    else:
        import webvtt

        cues = [(cue.identifier, cue.start, cue.end, cue.text) for cue in webvtt.read(str(path))]
    letters = re.sub(r"<[^>]*>|[\s.…]", "", "".join(cue[3] for cue in cues))
    return [(*cue[:3], bool(cue[3].strip())) for cue in cues], capitals(letters)


READERS = {".json": read_json, ".arb": read_json, ".xml": read_android, ".srt": read_cues, ".vtt": read_cues}


def fault_of(program, path, folder):
    for mode in ([], ["upper"]):
        output = Path(folder, f"out{len(mode)}{path.suffix}")
        run = subprocess.run([program, path, output, "", *mode], capture_output=True, text=True)
        if run.returncode != 0:
            return f"status {run.returncode}: {run.stderr.strip()}"
        if not mode and output.read_bytes() != path.read_bytes():
            return "the copy differs"
    read = READERS[path.suffix]
    try:
        expected = read(path)
    except Exception as error:
        return f"the other parser refuses the source: {type(error).__name__}"
    return None if read(output) == expected else "the translation differs in more than its capitals"


def main():
    faults = 0
    for path in map(Path, sys.argv[2:]):
        with tempfile.TemporaryDirectory() as folder:
            if fault := fault_of(sys.argv[1], path, folder):
                print(f"{path}: {fault}")
                faults += 1
    print(f"{len(sys.argv) - 2 - faults} of {len(sys.argv) - 2} files pass")
    sys.exit(faults > 0)


if __name__ == "__main__":
    main()
