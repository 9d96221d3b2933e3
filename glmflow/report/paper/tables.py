"""The main tables as a journal prints them, in LaTeX, Markdown and plain HTML."""

import re

from glmflow.report import numbers
from glmflow.report.paper.markup import latex_table, markdown_table
from glmflow.report.sections import averaging, coefficients, ranking
from glmflow.report.sets import RankedSet, status_words
from glmflow.report.source import Source
from glmflow.report.tables import Column, Table
from glmflow.report.templating import macros

PREAMBLE = "% Needs \\usepackage{array, booktabs, longtable}\n"
OTHER_SCRIPTS = "% Some names are not in Latin letters: use XeLaTeX or LuaLaTeX, and a font that has them.\n"
NOT_LATIN = r"[^\x00-\u024f\u1e00-\u1eff\u2010-\u20ac]"


def table_files(source: Source) -> dict[str, bytes]:
    kinds = {
        "selection": [_selection(source, group) for group in source.sets],
        "coefficients": coefficients.detailed_tables(source),
        "averaged": averaging.paper_tables(source),
    }
    files = {"tables.html": str(macros("table.html").plain([t for own in kinds.values() for t in own]))}
    for name, tables in kinds.items():
        if tables:
            files[f"{name}.md"] = "\n".join(map(markdown_table, tables))
            files[f"{name}.tex"] = _with_needs("\n".join(map(latex_table, tables)))
    return {f"paper/{name}": text.encode() for name, text in files.items()}


def _with_needs(latex: str) -> str:
    return PREAMBLE + (OTHER_SCRIPTS if re.search(NOT_LATIN, latex) else "") + latex


def _selection(source: Source, group: RankedSet) -> Table:
    rows = ranking.shown(source, group)
    named = [bool(source.models.get(row["model"], {}).get("named")) for row in rows]
    names = [
        row["model"] if row["status"] == "ok" else f"{row['model']} ({status_words(row['status'])})"
        for row in rows
    ]
    columns = [Column("Rank", [numbers.count(row["rank"]) for row in rows]), Column("Model", names, "text")]
    if any(named):
        columns.append(Column("Formula", [source.specification(row) for row in rows], "text"))
    kinds = [source.family_of(row) for row in rows]
    notes = [f"n = {numbers.count(rows[0]['n'])}."]
    if len(set(kinds)) > 1:
        columns.append(Column("Family", kinds, "text"))
    else:
        notes.append(f"Family: {kinds[0]}.")
    if group.criterion.startswith("Q") and group.c_hat:
        notes.append(f"ĉ = {numbers.fixed(group.c_hat)}.")
    if len(rows) < len(group.candidates):
        notes.append(f"{len(rows)} of {numbers.count(len(group.candidates))} candidates are shown.")
    figures = ranking.figure_columns(group, rows)
    order = ("df", "loglik", "criterion", "delta", "delta_se", "weight")
    label = f"Models of {source.label(group.response)}"
    label += f", ranked by {group.criterion}" if len(group.ranked) else ""
    return Table(label, columns + [figures[name] for name in order if name in figures], notes)
