"""A manuscript as a Word document, made with python-docx. Its styles and tables are in `templates/word/`."""

from collections.abc import Iterable
from io import BytesIO
from typing import cast
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from docx.document import Document
from docx.enum.section import WD_ORIENT
from docx.opc.constants import CONTENT_TYPE, RELATIONSHIP_TYPE
from docx.opc.packuri import PackURI
from docx.oxml.parser import parse_xml
from docx.package import Package
from docx.parts.document import DocumentPart
from docx.parts.settings import SettingsPart
from docx.parts.styles import StylesPart
from docx.shared import Pt
from docx.text.paragraph import Paragraph

from glmflow.report.figures.lettering import clean
from glmflow.report.paper.manuscript import WIDEST, Manuscript, Picture
from glmflow.report.paper.markup import spans
from glmflow.report.paper.widths import PrintedTable
from glmflow.report.templating import macros
from glmflow.resources import shipped

# In points: A4, as document.xml has it, less its margins.
UPRIGHT_ROOM, SIDEWAYS_ROOM = WIDEST, 697
EM = 8.6  # of `widths`, for the tables' 9-point Times, which is narrower than Helvetica
TWIPS = 20  # to the point
MOST_KEPT_TOGETHER = 20  # rows; a longer table may run on to the next page


def word_file(paper: Manuscript) -> bytes:
    document = _blank()
    _paragraph(document, [paper.title], "Title")
    for section in paper.sections:
        _paragraph(document, [section.heading], "Heading1")
        for text in section.paragraphs:
            _paragraph(document, [text], "Bibliography" if section is paper.references else "BodyText")
    for number, table in enumerate(paper.tables, 1):
        _turn(document, sideways=_lies_sideways(table), new_page=number == 1)
        _add_table(document, table, f"{paper.table_label} {number}.", paper.continued)
    for number, picture in enumerate(paper.pictures, 1):
        _turn(document, sideways=False, new_page=number == 1)
        _add_picture(document, picture, f"{paper.figure_label} {number}.")
    for number, table in enumerate(paper.supplement, 1):
        _turn(document, sideways=_lies_sideways(table), new_page=number == 1)
        if number == 1:
            _paragraph(document, [paper.supplement_heading], "Heading1")
        _add_table(document, table, f"{paper.table_label} S{number}.", paper.continued)
    saved = BytesIO()
    document.save(saved)
    return _undated(saved)


def _blank() -> Document:
    """python-docx's own blank has a thumbnail, an author, and styles that are larger than our whole paper."""
    package = Package()

    def arguments(name: str, content_type: str) -> tuple[PackURI, str, bytes, Package]:
        return (
            PackURI(f"/word/{name}"),
            content_type,
            (shipped("templates") / "word" / name).read_bytes(),
            package,
        )

    main = cast(DocumentPart, DocumentPart.load(*arguments("document.xml", CONTENT_TYPE.WML_DOCUMENT_MAIN)))
    package.relate_to(main, RELATIONSHIP_TYPE.OFFICE_DOCUMENT)
    main.relate_to(
        StylesPart.load(*arguments("styles.xml", CONTENT_TYPE.WML_STYLES)), RELATIONSHIP_TYPE.STYLES
    )
    settings = SettingsPart.load(*arguments("settings.xml", CONTENT_TYPE.WML_SETTINGS))
    main.relate_to(settings, RELATIONSHIP_TYPE.SETTINGS)
    document: Document = main.document
    return document


def _undated(saved: BytesIO) -> bytes:
    """A zip file dates each member, but the same analysis must give the same bytes."""
    undated = BytesIO()
    with ZipFile(saved) as old, ZipFile(undated, "w") as new:
        for name in old.namelist():
            new.writestr(ZipInfo(name), old.read(name), ZIP_DEFLATED)
    return undated.getvalue()


def _paragraph(document: Document, texts: Iterable[object], style: str, label: str = "") -> Paragraph:
    """Names are in italics, and a caption's `label` is bold."""
    paragraph = document.add_paragraph()
    paragraph._p.style = style  # by its id, which needs no search of the styles
    if label:
        paragraph.add_run(f"{clean(label)} ").bold = True
    for text, is_name in spans(texts):
        run = paragraph.add_run(text)
        if is_name:
            run.italic = True
    return paragraph


def _turn(document: Document, *, sideways: bool, new_page: bool) -> None:
    """Go on with the page lying as asked."""
    orientation = WD_ORIENT.LANDSCAPE if sideways else WD_ORIENT.PORTRAIT
    turns = document.sections[-1].orientation != orientation
    if turns or new_page:
        section = document.add_section()
        if turns:
            section.orientation = orientation
            section.page_width, section.page_height = section.page_height, section.page_width


def _lies_sideways(table: PrintedTable) -> bool:
    return table.readable * EM > UPRIGHT_ROOM


def _add_table(document: Document, table: PrintedTable, label: str, continued: object) -> None:
    room = (SIDEWAYS_ROOM if _lies_sideways(table) else UPRIGHT_ROOM) / EM
    for position, part in enumerate(table.parts(room)):
        caption = _paragraph(document, [continued if position else f"{table.label}."], "TableCaption", label)
        widths = [int(width * EM * TWIPS) for width in part.widths(room)]
        numeric = [column.is_number for column in part.columns]
        written = macros("word/table.xml").table(part.rows, widths, numeric, MOST_KEPT_TOGETHER)
        caption._p.addnext(parse_xml(str(written).strip()))
    _paragraph(document, table.notes, "TableNote")


def _add_picture(document: Document, picture: Picture, label: str) -> None:
    run = _paragraph(document, [], "Figure").add_run()
    shape = run.add_picture(BytesIO(picture.content), *map(Pt, picture.size))
    shape._inline.docPr.set("descr", clean(picture.figure.caption))  # for a screen reader
    _paragraph(document, [picture.figure.caption], "Caption", label)
