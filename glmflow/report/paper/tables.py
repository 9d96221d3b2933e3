"""The main tables as a journal prints them, and their files in LaTeX, Markdown and plain HTML."""

from glmflow.report.paper.hypotheses import nested_tables, term_tables
from glmflow.report.paper.latex import tables_file
from glmflow.report.paper.markup import markdown_table
from glmflow.report.paper.ratios import ratio_tables
from glmflow.report.paper.selection import selection_table
from glmflow.report.sections import averaging, coefficients, paper_tables
from glmflow.report.source import Source
from glmflow.report.tables import Grid
from glmflow.report.templating import macros


def tables_by_kind(source: Source) -> dict[str, list[Grid]]:
    """In the order of a manuscript. A kind names their file."""
    of_sections = paper_tables(source)
    kinds = {
        "selection": [selection_table(source, group) for group in source.sets],
        "anova": of_sections.pop("anova", []),
        "terms": term_tables(source),
        "coefficients": coefficients.detailed_tables(source),
        "ratios": ratio_tables(source),
        "averaged": averaging.paper_tables(source),
        **of_sections,
        "tests": nested_tables(source),
    }
    return {kind: tables for kind, tables in kinds.items() if tables}


def table_files(source: Source, kinds: dict[str, list[Grid]]) -> dict[str, bytes]:
    all_tables = [table for tables in kinds.values() for table in tables]
    files = {"tables.html": str(macros("table.html").plain(all_tables))}
    for name, tables in kinds.items():
        files[f"{name}.md"] = "\n".join(map(markdown_table, tables))
        files[f"{name}.tex"] = tables_file(tables, source.wording("paper").continued())
    return {f"paper/{name}": text.encode() for name, text in files.items()}
