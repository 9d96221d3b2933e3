"""The main tables as a journal prints them, in LaTeX, Markdown and plain HTML."""

import re

from glmflow.report import numbers
from glmflow.report.paper.markup import latex_table, markdown_table
from glmflow.report.paper.ratios import ratio_tables
from glmflow.report.sections import averaging, coefficients, paper_tables, ranking
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.tables import Column, Grid
from glmflow.report.templating import macros

PREAMBLE = "% Needs \\usepackage{array, booktabs, longtable}\n"
OTHER_SCRIPTS = "% Some names are not in Latin letters: use XeLaTeX or LuaLaTeX, and a font that has them.\n"
SCORES = ("df", "loglik", "criterion", "delta", "delta_se", "weight")
NOT_LATIN = r"[^\x00-\u024f\u1e00-\u1eff\u2010-\u20ac]"


def table_files(source: Source) -> dict[str, bytes]:
    kinds = {
        "selection": [_selection(source, group) for group in source.sets],
        "coefficients": coefficients.detailed_tables(source),
        "ratios": ratio_tables(source),
        "averaged": averaging.paper_tables(source),
        **paper_tables(source),
    }
    all_tables = [table for tables in kinds.values() for table in tables]
    files = {"tables.html": str(macros("table.html").plain(all_tables))}
    for name, tables in kinds.items():
        if tables:
            files[f"{name}.md"] = "\n".join(map(markdown_table, tables))
            files[f"{name}.tex"] = _with_needs("\n".join(map(latex_table, tables)))
    return {f"paper/{name}": text.encode() for name, text in files.items()}


def _with_needs(latex: str) -> str:
    return PREAMBLE + (OTHER_SCRIPTS if re.search(NOT_LATIN, latex) else "") + latex


def _selection(source: Source, group: SetRanking) -> Grid:
    words = source.wording("paper")
    about = source.wording("models")
    rows = ranking.shown_rows(source, group)
    models = [source.info.get(row.model) for row in rows]
    families = [str(about.family(row, model)) for row, model in zip(rows, models, strict=True)]
    shared_family = families[0] if len(set(families)) == 1 else None

    columns = [
        Column(words.rank_header(), [numbers.count(row.rank) for row in rows]),
        Column(words.model_header(), [words.model_name(row) for row in rows], "text"),
    ]
    if any(model and model.named for model in models):  # a dredged model's name is its formula
        formulas = [about.formulas(row, model) for row, model in zip(rows, models, strict=True)]
        columns.append(Column(words.formula_header(), formulas, "text"))
    if not shared_family:
        columns.append(Column(words.family_header(), families, "text"))
    scores = ranking.score_columns(source, group, rows)
    columns += [scores[name] for name in SCORES if name in scores]
    title = words.selection_title(group, source.label(group.response))
    return Grid.of(title, columns, [words.selection_notes(group, rows, shared_family)])
