"""The cases' own reports, made fit to stand inside the overview."""

import re
from collections.abc import Mapping

from markupsafe import Markup

MOST_BYTES = 10_000_000  # of all the cases together: mail seldom carries over twice that
CONTENTS = re.compile(r"<nav\b.*?</nav>", re.DOTALL)
MAIN = re.compile(r"<main\b[^>]*>(.*)</main>", re.DOTALL)
BODY = re.compile(r"<body\b[^>]*>(.*)</body>", re.DOTALL)
# Users' text has its quotation marks escaped, so only attributes match.
BEFORE_AN_ID = re.compile(r' (?:id="|href="#|aria-labelledby="|aria-describedby=")')


def embedded_reports(pages: Mapping[int, str]) -> dict[int, Markup]:
    """The contents and sections of each case's page, by the case's number, for as many as there is room."""
    embedded = {}
    room = MOST_BYTES
    for number, page in pages.items():
        part = BEFORE_AN_ID.sub(rf"\g<0>case-{number}-", _without_frame(page))
        size = len(part.encode())
        if 0 < size <= room:
            embedded[number] = Markup(part)
            room -= size
    return embedded


def _without_frame(page: str) -> str:
    """A user's own `report.html` may have no `main`."""
    body = "".join(BODY.findall(page))
    main = MAIN.search(body)
    return "".join([*CONTENTS.findall(body, 0, main.start()), main[1]]) if main else body
