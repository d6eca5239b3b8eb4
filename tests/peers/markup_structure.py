"""markup_structure.py [--upper] SOURCE TRANSLATION...: compares pairs of files by html5lib and markdown-it.

They must have the same elements, attributes and code, and the links to their own headings must lead to the same ones.
With --upper the translation must also be the source in capitals.
"""

import re
import sys
from pathlib import Path
from urllib.parse import unquote

import html5lib
import yaml
from markdown_it import MarkdownIt

CODE = set("code kbd math pre rp rt samp script style svg tt var".split())
INLINE = CODE - {"pre"} | set(
    """a abbr acronym b big br button cite del dfn em font i img input ins label mark nobr q s small span strike strong
    sub sup time u wbr""".split()
)
PROSE = set("abbr alt aria-description aria-label content label placeholder summary title value".split())
LANGUAGE = {"lang", "xml:lang", "dir"}


def shape_of(value):
    if isinstance(value, dict):
        return {key: shape_of(inner) for key, inner in value.items()}
    return [shape_of(inner) for inner in value] if isinstance(value, list) else type(value)


def parse(path):
    """The front matter's shape, and the tree."""
    data, settings = path.read_bytes(), None
    if path.suffix not in (".md", ".markdown"):
        # Browsers recognise UTF-8 in a local file that declares nothing.
        is_utf8 = not data.isascii() and data.decode(errors="ignore").encode() == data
        return None, html5lib.parse(data, likely_encoding="utf-8" if is_utf8 else None, namespaceHTMLElements=False)
    text = data.decode("utf-8-sig")
    if matter := re.match(r"---\r?\n(\w+:.*?\n)---\r?\n", text, re.S):
        settings, text = shape_of(yaml.safe_load(matter[1])), text[matter.end() :]
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    return settings, html5lib.parse(html, namespaceHTMLElements=False)


def name_of(element):
    return element.tag.split("}")[-1] if isinstance(element.tag, str) else "comment"


def text_of(element):
    if name_of(element) == "comment":
        return ""
    return (element.text or "") + "".join(text_of(child) + (child.tail or "") for child in element)


def anchors_of(tree):
    """The number of the heading that each of GitHub's anchors names."""
    anchors = {}
    for number, heading in enumerate(one for one in tree.iter() if re.fullmatch("h[1-6]", name_of(one))):
        slug = anchor = re.sub(r"[^\w\- ]", "", text_of(heading).strip().lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{slug}-{repeats}"
        anchors[anchor] = number
    named = {one.get(key, "").lower() for one in tree.iter() for key in ("id", "name")}
    return {"#" + anchor: f"heading {number}" for anchor, number in anchors.items() if anchor not in named}


def outline(element, anchors, depth=0):
    """A line for each element. Those within a sentence may change places, so they are sorted."""
    name = name_of(element)
    attributes = {key: "" if key in PROSE else value for key, value in element.items() if key not in LANGUAGE}
    if "href" in attributes:
        attributes["href"] = anchors.get(unquote(attributes["href"]).lower(), attributes["href"])
    kept = text_of(element) if name in CODE or element.get("translate") == "no" else ""
    children = [(name_of(one) in INLINE | {"comment"}, outline(one, anchors, depth + 1)) for one in element]
    ordered = [lines for is_inline, lines in children if not is_inline]
    ordered += sorted(lines for is_inline, lines in children if is_inline)
    return [f"{depth} {name} {sorted(attributes.items())} {kept!r}"] + [line for lines in ordered for line in lines]


def describe(path, is_upper):
    settings, tree = parse(path)
    lines = [repr(settings), *outline(tree, anchors_of(tree) if path.suffix in (".md", ".markdown") else {})]
    if is_upper:
        for label in tree.iterfind(".//meta[@http-equiv]"):
            label.attrib.pop("content", None)
        lines += text_of(tree).casefold().split()
        lines += [word for one in tree.iter() for key in sorted(PROSE) for word in one.get(key, "").casefold().split()]
    return lines


def main():
    is_upper = sys.argv[1] == "--upper"
    paths = [Path(path) for path in sys.argv[1 + is_upper :]]
    faults = 0
    for source, translation in zip(paths[::2], paths[1::2], strict=True):
        for before, after in zip(describe(source, is_upper) + [None], describe(translation, is_upper) + [None]):
            if before != after:
                print(f"{translation} has {after!r:.200} where {source} has {before!r:.200}")
                faults += 1
                break
    sys.exit(faults > 0)


sys.setrecursionlimit(5000)
main()
