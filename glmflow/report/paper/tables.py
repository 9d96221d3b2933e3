"""The main tables as a journal prints them, and their files in LaTeX, Markdown and plain HTML."""

from glmflow.report.conclusion import conclusion_of
from glmflow.report.paper.hypotheses import nested_tables, term_tables
from glmflow.report.paper.latex import tables_file
from glmflow.report.paper.markup import markdown_table
from glmflow.report.paper.ratios import ratio_tables
from glmflow.report.paper.selection import selection_table
from glmflow.report.sections import coefficients, paper_tables
from glmflow.report.sets import SetRanking
from glmflow.report.source import Source
from glmflow.report.tables import Grid
from glmflow.report.templating import macros

PLANNED = (
    "anova",
    "means",
    "slopes",
    "solutions",
    "contrasts",
)  # the kinds that answer a question of the spec


def tables_by_kind(source: Source) -> dict[str, list[Grid]]:
    """In the order of a manuscript. A kind names their file."""
    of_sections = paper_tables(source)
    kinds = {
        "selection": [selection_table(source, group) for group in source.sets],
        "anova": of_sections.pop("anova", []),
        "terms": term_tables(source),
        "coefficients": coefficients.detailed_tables(source),
        "ratios": ratio_tables(source),
        **of_sections,
        "tests": nested_tables(source),
    }
    return {kind: tables for kind, tables in kinds.items() if tables}


def main_and_supplementary(source: Source) -> tuple[dict[str, list[Grid]], list[Grid]]:
    """Of each kind and set, the main tables are those of the one model that the Results would quote."""
    main: dict[str, list[Grid]] = {}
    supplementary: list[Grid] = []
    for kind, tables in source.remembered(tables_by_kind).items():
        having = {table.model for table in tables}
        quoted = {
            next((name for name in _preferred(source, group, kind) if name in having), "")
            for group in source.sets
        }
        for table in tables:
            is_main = not table.model or table.model in quoted or quoted == {""}
            (main.setdefault(kind, []) if is_main else supplementary).append(table)
    return main, supplementary


def _preferred(source: Source, group: SetRanking, kind: str) -> list[str | None]:
    effects = conclusion_of(source).sets[group.number - 1].effects
    described = [effects.ranked.model if effects else None, group.best]
    if kind not in PLANNED:
        return described
    from glmflow.report.conclusion.planned import answering_model

    return [answering_model(source, group), *described]


def table_files(source: Source, kinds: dict[str, list[Grid]]) -> dict[str, bytes]:
    all_tables = [table for tables in kinds.values() for table in tables]
    files = {"tables.html": str(macros("table.html").plain(all_tables))}
    for name, tables in kinds.items():
        files[f"{name}.md"] = "\n".join(map(markdown_table, tables))
        files[f"{name}.tex"] = tables_file(tables, source.wording("paper").continued())
    return {f"paper/{name}": text.encode() for name, text in files.items()}
