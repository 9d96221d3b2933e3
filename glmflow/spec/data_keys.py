"""The keys of `data`: which files to read, and how to prepare them."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from glmflow.spec.fields import (
    Delimiter,
    Encoding,
    LocalPath,
    MissingWords,
    SpecSection,
    Text,
    Texts,
    distinct,
    key,
    listed,
)

MOST_STACKED_FILES = 1_000
MOST_JOINS = 20


def _factor_names(written: Any) -> Any:
    """`factors: [plot, year]`, and a column with nothing after it, leave the levels in their usual order."""
    if isinstance(names := listed(written), list) and all(isinstance(name, str) for name in names):
        return {name: [] for name in names}
    return {name: levels or [] for name, levels in written.items()} if isinstance(written, dict) else written


def _key_pairs(written: Any) -> Any:
    """`by: site` and `by: [site, year]` name columns that both files call alike."""
    names = listed(written)
    is_list = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return {name: name for name in names} if is_list else written


def _lone_mapping(written: Any) -> Any:
    return [written] if isinstance(written, dict) else written


Factors = Annotated[
    dict[str, Texts],
    BeforeValidator(_factor_names, json_schema_input_type=dict[str, list[str] | str] | list[str] | str),
]


class FileOptions(SpecSection):
    """How to read a file."""

    sheet: Text | None = key("The workbook's sheet, by name or by number from 1.")
    delimiter: Delimiter | None = key('What parts the cells, such as ";" or tab. Found unasked if left out.')
    decimal: Literal[".", ","] | None = key("The decimal mark. Found unasked unless the file is ambiguous.")
    encoding: Encoding | None = key("The encoding of a text file that is not UTF-8, such as cp1252.")
    header_row: int | None = key("The file's line that names the columns, from 1.", ge=1, le=1_000_000)
    skip_rows: Annotated[
        tuple[Annotated[int, Field(ge=1)], ...],
        BeforeValidator(listed, json_schema_input_type=int | list[int]),
    ] = key("Lines of the file, or rows of the sheet, to leave out, from 1.", ())
    na: MissingWords = key("More words for a missing value. A number matches by value.", ())


class Join(FileOptions):
    """A file whose columns are added to the rows that have its keys."""

    path: LocalPath = key("The file, relative to the spec.", ...)
    by: Annotated[
        dict[Text, Text], BeforeValidator(_key_pairs, json_schema_input_type=str | list[str] | dict[str, str])
    ] = key("The columns that match rows: a name, a list, or `ours: theirs`.", ..., min_length=1)


class Data(FileOptions):
    """The table to analyse, and how to prepare it."""

    paths: Annotated[
        tuple[LocalPath, ...],
        BeforeValidator(listed, json_schema_input_type=str | list[str]),
        AfterValidator(distinct),
    ] = key(
        "The data file, relative to the spec, or a list to stack.",
        (),
        alias="path",
        max_length=MOST_STACKED_FILES,
    )
    join: Annotated[tuple[Join, ...], BeforeValidator(_lone_mapping)] = key(
        "Files whose columns are added by key, in order, before `rename`.", (), max_length=MOST_JOINS
    )
    not_na: Annotated[
        tuple[float, ...], BeforeValidator(listed, json_schema_input_type=float | list[float])
    ] = key("Numbers such as 999 that are true values, though they look like missing codes.", ())
    rename: dict[str, Text] = key("New names for columns, as `new: old`.", {})
    derive: dict[str, Text] = key("New columns, as `name: expression`: in order.", {})
    filter: Text | None = key("An expression that is true for the rows to keep.")
    factors: Factors = key("Columns to treat as factors, with their levels; the first is the baseline.", {})
    id: Text | None = key("The column that labels rows in plots and messages.")
    coordinates: Texts = key(
        "Two columns of positions, for the spatial check.", (), min_length=2, max_length=2
    )
    time: Text | None = key("The column that orders rows in time, for the temporal check.")
    tree: LocalPath | None = key("A Newick or Nexus file of the species' phylogeny, relative to the spec.")

    @classmethod
    def short_form(cls) -> str:
        return "path"
