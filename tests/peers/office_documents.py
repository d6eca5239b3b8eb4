"""Judges translated Word documents and presentations with python-docx, python-pptx and lxml.

office_documents.py make FOLDER                writes a document and a presentation
office_documents.py same|upper SOURCE TARGET   each character has its place and its format, as it was or as a capital
office_documents.py structure SOURCE TARGET    all but the words is as it was

SOURCE and TARGET are folders with files of the same names.
"""

import re
import sys
import zipfile
from pathlib import Path

import docx
import pptx
from lxml import etree
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
A = "{http://schemas.openxmlformats.org/drawingml/2006/main}"
PARAGRAPHS, RUNS, TEXTS = ({W + name, A + name} for name in "prt")
WRAPPERS = {W + name for name in "hyperlink ins moveTo smartTag customXml sdt sdtContent fldSimple dir bdo".split()}
HYPHENS = {W + "noBreakHyphen": "\u2011", W + "softHyphen": "\u00ad"}
NOISE = {"lang", "altLang", "noProof", "dirty", "err", "smtClean", "hint", "proofErr", "lastRenderedPageBreak", "space"}
PROSE = {"descr", "title", "alt", "string", "tooltip", "displayText"}


def local(name):
    return etree.QName(name).localname


def children(element):
    return [child for child in element if isinstance(child.tag, str) and local(child.tag) not in NOISE]


def attributes(element, mode):
    def seen(name, value):
        return value if mode == "same" or local(name) not in PROSE else value.upper() if mode == "upper" else ""

    return sorted((name, seen(name, value)) for name, value in element.items() if local(name) not in NOISE)


def look(properties):
    if properties is None:
        return []
    own = [item for item in attributes(properties, "same") if item != (W + "val", "1")]
    inner = [(child.tag, look(child)) for child in children(properties)]
    return own + sorted((item for item in inner if item != (W + "rFonts", [])), key=repr)


def read_content(element, mode, round_it, characters, objects):
    for child in children(element):
        if child.tag in WRAPPERS:
            objects.append((child.tag, attributes(child, mode)))
            read_content(child, mode, (*round_it, repr(objects[-1])), characters, objects)
        elif child.tag in RUNS:
            properties = child.find("{*}rPr")
            where = repr((round_it, look(properties)))
            for part in children(child):
                if part.tag in TEXTS or part.tag in HYPHENS:
                    characters += [(letter, where) for letter in HYPHENS.get(part.tag, part.text or "")]
                elif part is not properties:
                    objects.append((look(properties), outline(part, mode)))
                    characters += [(part.tag, where)] if local(part.tag) in ("tab", "br", "cr", "fldChar") else []
        else:
            objects.append(outline(child, mode))
            characters += [(child.tag, "")] if child.tag == A + "br" else []


def outline(element, mode):
    """All of an element that the mode wants kept."""
    if element.tag not in PARAGRAPHS:
        text = (element.text or "").strip()
        is_prose = element.tag in TEXTS or local(element.tag) in ("text", "title", "subject", "description")
        if is_prose and mode != "same":
            text = text.upper() if mode == "upper" else ""
        return (element.tag, attributes(element, mode), text, [outline(child, mode) for child in children(element)])
    characters, objects = [], []
    read_content(element, mode, (), characters, objects)
    if mode == "structure":
        return (attributes(element, mode), sorted(map(repr, objects)), any(text.strip() for text, _ in characters))
    return (
        attributes(element, mode),
        objects,
        [(c.casefold() if mode == "upper" else c, where) for c, where in characters],
    )


def as_word_sees(path, mode):
    def blocks(container):
        for block in container.iter_inner_content():
            if isinstance(block, docx.table.Table):
                yield [[list(blocks(cell)) for cell in row.cells] for row in block.rows]
            else:
                yield (block.alignment, sorted(link.url for link in block.hyperlinks), mode == "same" and block.text)

    document = docx.Document(path)
    return list(blocks(document)), len(document.sections), len(document.inline_shapes)


def as_powerpoint_sees(path, mode):
    def words(shape):
        return shape.has_text_frame and [mode == "same" and paragraph.text for paragraph in shape.text_frame.paragraphs]

    return [
        (slide.has_notes_slide, [(shape.name, shape.left, shape.top, words(shape)) for shape in slide.shapes])
        for slide in pptx.Presentation(path).slides
    ]


def parse(xml):
    xml = re.sub(rb"http://purl.oclc.org/ooxml/(\w+)/main", rb"http://schemas.openxmlformats.org/\1/2006/main", xml)
    # lxml refuses a space in the name of a namespace, which Word allows.
    return etree.fromstring(re.sub(rb'xmlns:\w+="[^"]*"', lambda found: b"".join(found[0].split()), xml))


def faults(source, target, mode):
    sees = as_word_sees if source.suffix == ".docx" else as_powerpoint_sees
    try:
        expected = sees(str(source), mode)
    except (KeyError, etree.XMLSyntaxError):
        print(f"{source.name}: only its XML is compared, as the library does not open it")
    else:
        if sees(str(target), mode) != expected:
            yield "its paragraphs, tables or shapes differ"
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target) as new:
        names = [name for name in old.namelist() if not name.endswith("/")]
        if names != new.namelist():
            yield "its parts differ"
            return
        for name in names:
            before, after = old.read(name), new.read(name)
            if before != after and outline(parse(before), mode) != outline(parse(after), mode):
                yield f"{name} differs"


def make(folder):
    document = docx.Document()
    document.add_heading("A short guide", 1)
    paragraph = document.add_paragraph("Press the ")
    paragraph.add_run("green button").bold = True
    paragraph.add_run(" to start the mach")
    paragraph.add_run("ine.\tThen wait.\nIt is ready & warm.")
    document.add_comment(paragraph.runs[1], "Is it really green?")
    for cell, text in zip(document.add_table(1, 2).rows[0].cells, ("The price", "Twelve apples"), strict=True):
        cell.text = text
    document.sections[0].header.paragraphs[0].text = "For our customers"
    document.save(folder / "guide.docx")

    presentation = pptx.Presentation()
    slide = presentation.slides.add_slide(presentation.slide_layouts[1])
    slide.shapes.title.text = "The year in numbers"
    paragraph = slide.placeholders[1].text_frame.paragraphs[0]
    for text in ("Read the ", "new report", " before the meeting."):
        paragraph.add_run().text = text
    paragraph.runs[1].hyperlink.address = "https://example.org/report"
    slide.notes_slide.notes_text_frame.text = "Speak slowly."
    data = CategoryChartData()
    data.categories = ["Spring", "Autumn"]
    data.add_series("Sales", (3, 5))
    chart = slide.shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 10**6, 3 * 10**6, 6 * 10**6, 3 * 10**6, data).chart
    chart.chart_title.text_frame.text = "What we have sold"
    presentation.save(folder / "talk.pptx")


def main(mode, source, target=None):
    if mode == "make":
        return make(Path(source))
    files = sorted(path for path in Path(source).iterdir() if path.suffix in (".docx", ".pptx"))
    found = [f"{path.name}: {fault}" for path in files for fault in faults(path, Path(target) / path.name, mode)]
    print(*found, f"{len(files)} files, {len(found)} faults", sep="\n")
    return 1 if found or not files else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
