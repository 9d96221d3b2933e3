"""Each folder of `cases/` is a spec and the answer that R, or exact arithmetic, gives. See README.md."""

import csv
import json
import math
import re
from collections import defaultdict
from pathlib import Path

import pytest

import glmflow
from glmflow.errors import GlmflowError
from glmflow.results.csv_files import write_csv

CASES = Path(__file__).parent / "cases"
EXPECTED = {
    path.parent.relative_to(CASES).as_posix(): json.loads(path.read_text(encoding="utf-8"))
    for path in sorted(CASES.glob("*/*/expected.json"))
}
FORMULA_COLUMNS = {"model", "reduced", "full", "best_model", "extends"}
DEFAULT_TOLERANCE = [1e-5, 1e-8]


def spelling(column, cell):
    """The same for cells that differ only in spaces, or in the order of terms and of their factors."""
    text = re.sub(r"\s", "", "" if cell is None else str(cell))
    if text.lower() in ("true", "false"):
        return text.lower()
    if column in FORMULA_COLUMNS or column == "term":
        terms = [text] if column == "term" else text.split("+")
        return tuple(sorted(tuple(sorted(term.split(":"))) for term in terms))
    try:
        return f"{float(text):.10g}"
    except ValueError:
        return text


def matches(column, cell, expected, tolerance):
    match expected:
        case None:
            return cell == ""
        case {"one_of": options}:
            return any(matches(column, cell, option, tolerance) for option in options)
        case str() | bool():
            return spelling(column, cell) == spelling(column, expected)
        case dict():
            return expected.get("min", -math.inf) <= float(cell or "nan") <= expected.get("max", math.inf)
    relative, absolute = tolerance
    return abs(float(cell or "nan") - expected) <= absolute + relative * abs(expected)


def saved_rows(path):
    if not path.exists():
        return []
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def disagreements(folder, expected):
    name, keys = expected["table"], expected["keys"]
    rows = saved_rows(folder / f"{name}.csv")
    if expected.get("count", len(rows)) != len(rows):
        yield f"{name} has {len(rows)} rows, not {expected['count']}"

    def key_of(row):
        return tuple(spelling(key, row.get(key)) for key in keys)

    by_key = defaultdict(list)
    for row in rows:
        by_key[key_of(row)].append(row)
    yield from (f"{name} holds {row}" for row in expected.get("absent", []) if by_key[key_of(row)])
    tolerances = {"default": DEFAULT_TOLERANCE} | expected.get("tolerance", {})
    for wanted in expected.get("rows", []):
        label = f"{name}{[wanted.get(key) for key in keys]}"
        found = by_key[key_of(wanted)]
        if len(found) != 1:
            yield f"{label} is there {len(found)} times"
            continue
        for column in wanted.keys() - keys:
            cell = found[0].get(column) or ""
            if not matches(column, cell, wanted[column], tolerances.get(column, tolerances["default"])):
                yield f"{label}.{column} is {cell!r}, not {wanted[column]!r}"


@pytest.mark.parametrize("case", EXPECTED)
def test_case(case, tmp_path):
    folder, expected = CASES / case, EXPECTED[case]
    if "refused" in expected:
        with pytest.raises(GlmflowError) as refused:
            glmflow.analyse(folder / "spec.yaml", jobs=1)
        message = str(refused.value).replace(str(folder), "").lower()
        assert [word for word in expected["refused"] if word.lower() not in message] == []
        return
    tables = glmflow.analyse(folder / "spec.yaml", jobs=1).tables
    for name in tables.keys() & {table["table"] for table in expected["tables"]}:
        write_csv(tables[name], tmp_path / f"{name}.csv")
    assert [fault for table in expected["tables"] for fault in disagreements(tmp_path, table)] == []


@pytest.mark.long
@pytest.mark.parametrize("case", [case for case, expected in EXPECTED.items() if "refused" not in expected])
def test_a_case_is_saved_with_its_report(case, tmp_path):
    glmflow.analyse(CASES / case / "spec.yaml", jobs=1).save(tmp_path)
    assert (tmp_path / "report.html").exists()
    assert [fault for table in EXPECTED[case]["tables"] for fault in disagreements(tmp_path, table)] == []
