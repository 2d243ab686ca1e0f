"""One table, saved in many ways, gives the same numbers and the same score."""

import io
import zipfile

import numpy as np
import openpyxl
import pytest

import svmfleet
from svmfleet.tables.read import text as text_reader

RNG = np.random.default_rng(0)
NAMES = ["flow", "pressure", "count", "material", "yield"]
ROWS = [
    [
        round(RNG.normal(0, 3), 2),
        round(RNG.uniform(900, 25_000), 1),
        int(RNG.integers(1, 9_000)),
        ["steel", "cast iron", "brass"][row % 3],
        round(RNG.normal(50, 9), 3),
    ]
    for row in range(30)
]
ROWS[4][1] = None
X = np.array([[*row[:3], ["brass", "cast iron", "steel"].index(row[3])] for row in ROWS], float)
Y = np.array([row[4:] for row in ROWS])


def text(separator=",", number=str, blank="", names=NAMES, quote=lambda cell: cell, end="\n"):
    def cell(value):
        return blank if value is None else value if isinstance(value, str) else number(value)

    rows = [names, *ROWS] if names else ROWS
    return "".join(separator.join(quote(cell(value)) for value in row) + end for row in rows)


def grouped(thousands, decimal):
    return lambda value: f"{value:,}".translate({ord(","): thousands, ord("."): decimal})


def quoted(cell):
    return f'"{cell}"'


def edit(position, line, source=None):
    lines = (source or text()).splitlines()
    lines.insert(position, line)
    return "\n".join(lines)


def xlsx(rows=(NAMES, *ROWS), top=(), left=0, before=None):
    book = openpyxl.Workbook()
    if before:
        book.active.append([before])
        book.active = book.create_sheet("Données")
    for row in [*top, *rows]:
        book.active.append([None] * left + list(row))
    book.save(content := io.BytesIO())
    return content.getvalue()


def ods():
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        number = "" if value is None else f' office:value-type="float" office:value="{value}"'
        return f"<table:table-cell{number}/>"

    rows = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in [NAMES, *ROWS])
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        table = f'<table:table table:name="a">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:spreadsheet>{table}</office:spreadsheet>")
    return content.getvalue()


def arff():
    kinds = ["REAL", "numeric", "integer", "{steel,'cast iron',brass}", "integer"]
    header = "".join(f"@attribute\t{name} {kind}\n" for name, kind in zip(NAMES, kinds, strict=True))
    data = text(blank="?", names=None).replace("cast iron", "'cast iron'")
    return f"% a comment\n@RELATION lab\n{header}\n@data\n% another\n{data}"


def spaced(cell):
    return (quoted(cell) if " " in cell else cell).rjust(12)


FORMS = {
    "clean": text(),
    "semicolons": text(";"),
    "tabs": text("\t"),
    "bars": text("|"),
    "aligned": text(" ", blank="NA", quote=spaced),
    "aligned with decimal commas": text(" ", grouped("", ","), blank="NA", quote=spaced),
    "decimal commas": text(";", grouped("", ",")),
    "decimal commas and tabs": text("\t", grouped("", ",")),
    "quoted decimal commas": text(",", grouped("", ","), quote=quoted),
    "thousands points": text(";", grouped(".", ",")),
    "thousands commas": text(",", grouped(",", "."), quote=quoted),
    "thousands spaces": text(";", grouped("\u00a0", ",")),
    "thousands apostrophes": text(";", grouped("'", ".")),
    "typographic minus": text(number=lambda value: str(value).replace("-", "−")),
    "accounting": text(number=lambda value: f"(${-value})" if value < 0 else f"${value}"),
    "exponents": text(number=lambda value: f"{value:.10E}"),
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "utf-16 with no bom": text().encode("utf-16-le"),
    "cp1252": text(names=["Durchfluß °", *NAMES[1:]]).encode("cp1252"),
    "gbk": text(names=["流量", "压力", "数量", "材料", "yield"]).encode("gbk"),
    "crlf": text(end="\r\n"),
    "cr": text(end="\r"),
    "no last newline": text().rstrip(),
    "title": "Yields of June, line 2\n\n" + text(),
    "padded title": "Yields of June;;;;\nOperator;Ann;;;\nYear;2024;;;\n;;;;\n" + text(";"),
    "excel's sep line": "sep=;\n" + text(";"),
    "numpy's header": "# " + text(),
    "comments": edit(9, "# the pump was changed", "# lab 3, June\n" + text()),
    "group header": "inputs,,,,output\n" + text(),
    "units": edit(1, "l/s,Pa,-,-,%"),
    "header again": edit(12, ",".join(NAMES)),
    "total": text() + "Total,1,2,,3\n",
    "total with no label": text() + f",,{X[:, 2].sum()},,{Y.sum():.3f}\n",
    "units as dashes": edit(1, "-,-,-,,-"),
    "footnote": text() + "\nSource: the plant's log\n",
    "empty rows": edit(7, ",,,,", edit(3, "")) + "\n\n,,,,\n",
    "empty columns": "".join(f",{line.replace(',', ',,', 1)},\n" for line in text().splitlines()),
    "trailing separator": edit(0, ",".join(NAMES), text(names=None, end=",\n")),
    "stray spaces": text(quote=lambda cell: f" {cell}  "),
    "spaces around quotes": text(quote=lambda cell: f' "{cell}" '),
    "upper-case names": text(names=[name.upper() for name in NAMES]),
    "one category in another case": text().replace("steel", "Steel", 1),
    "row numbers": "".join(f"{row or ''},{line}\n" for row, line in enumerate(text().splitlines())),
    "no header": text(names=None),
    "no header, decimal commas": text(";", grouped("", ","), names=None),
    "no header, a title": "Yields\n" + text(names=None),
    **{f"blank as {word}": text(blank=word) for word in ("NA", "n/a", "NaN", "?", "-", "null", "#N/A", " ")},
    "arff": arff(),
    "ods": ods(),
    "xlsx": xlsx(),
    "xlsx with a title and margins": xlsx(top=[["Yields of June"], [], ["Year", 2024], []], left=2),
    "xlsx after a cover sheet": xlsx(before="About this file"),
    "xlsx with numbers as text": xlsx([NAMES, *([c and f" {c}".replace(".", ",") for c in r] for r in ROWS)]),
    "xlsx with gaps": xlsx([[*row[:2], None, *row[2:]] for row in [NAMES, *ROWS[:9], [], *ROWS[9:]]]),
    "xlsx with blanks spelled out": xlsx([NAMES, *(["n/a" if c is None else c for c in r] for r in ROWS)]),
    "xlsx, no header": xlsx(ROWS),
}


def target(form):
    return () if "no header" in form else ("Yield",)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_numbers_that_were_written(load, monkeypatch, form, large):
    if large:
        monkeypatch.setattr(text_reader, "_BLOCK", 300)
    data = load(FORMS[form], target=target(form)).data
    np.testing.assert_array_equal(data.x, X)
    np.testing.assert_array_equal(data.y, Y)
    assert data.categorical == (3,)


def test_every_form_gives_the_clean_score(tmp_path):
    scores = {}
    for form, content in FORMS.items():
        (path := tmp_path / "table").write_bytes(content.encode() if isinstance(content, str) else content)
        params = {"C": [2], "gamma": [0.2], "epsilon": [0.1]}
        result = svmfleet.tune(path, target=target(form), search="grid", params=params, estimate=False)
        scores[form] = result.best_score
    assert scores == dict.fromkeys(FORMS, scores["clean"])


@pytest.mark.parametrize(("form", "name"), [("cp1252", "Durchfluß °"), ("gbk", "流量"), ("bom", "flow")])
def test_names_are_decoded(read, form, name):
    assert read(FORMS[form]).names[0] == name


@pytest.mark.parametrize(
    ("form", "said"),
    [
        ("title", "row 1 above"),
        ("units", "row 2 above"),
        ("total", "row 32 as a summary"),
        ("header again", "row 13"),
    ],
)
def test_skipped_rows_are_reported(load, form, said):
    assert said in " ".join(load(FORMS[form], target="yield").summary)


def test_rows_keep_their_numbers_in_the_file(load):
    assert load(FORMS["title"], target="yield").rows[0] == 4
    assert load(FORMS["empty rows"], target="yield").rows[:7].tolist() == [2, 3, 5, 6, 7, 9, 10]
    assert load(FORMS["arff"], target="yield").rows[0] == 11
    assert load(FORMS["xlsx with a title and margins"], target="yield").rows[0] == 6


def test_a_sheet_is_chosen_by_name_or_position(read):
    content = FORMS["xlsx after a cover sheet"]
    assert "'Données', not 'Sheet'" in read(content).notes[0]
    assert len(read(content, sheet="données")) == len(read(content, sheet="2")) == 30
    with pytest.raises(svmfleet.InputError, match="Did you mean 'Données'"):
        read(content, sheet="Donnees")


def test_a_merged_cell_holds_for_each_of_its_rows(read):
    book = openpyxl.Workbook()
    for row in (["batch", "y"], ["p", 1], [None, 2], ["q", 3], [None, 4]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(content := io.BytesIO())
    assert read(content.getvalue()).columns[0].values() == ["p", "p", "q", ""]


def test_a_far_cell_and_an_unused_sheet_are_never_unpacked(read):
    book = openpyxl.load_workbook(io.BytesIO(FORMS["xlsx"]))
    book.active["XFD1000000"] = book.active["A900000"] = "x"
    old = book.create_sheet("old")
    for row in range(1, 400):  # too many to be strays, and 6 billion cells in all
        old.cell(1000 * row, 40 * row, 1)
    book.save(content := io.BytesIO())
    table = read(content.getvalue())
    assert (table.names, len(table)) == (tuple(NAMES), 30)
    assert table.notes[0] == "Skipped 2 cells far from the table: A900000, XFD1000000."
    with pytest.raises(svmfleet.InputError, match="cells; the limit is"):
        read(content.getvalue(), sheet="old")
