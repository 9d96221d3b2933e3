"""The page's one script, and the Content-Security-Policy that lets no other run."""

from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

from markupsafe import Markup

from glmflow.resources import shipped


@dataclass(frozen=True)
class PageSetup:
    """What `page.html` needs to know, given the user's templates.

    With `has_own_look` the page opens light, since the user's colours were chosen for that.
    """

    script: Markup
    policy: Markup
    has_own_look: bool


def page_setup(overrides: Path | None) -> PageSetup:
    """The user's style sheets may load fonts and images, and their templates scripts too."""
    paths = overrides.rglob("*") if overrides else ()
    suffixes = {path.suffix for path in paths if path.parent.name != "wording"}
    digest = b64encode(sha256(_script().encode()).digest()).decode()
    only_ours = f"script-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    if ".html" in suffixes:
        policy = "base-uri 'self'"
    elif ".css" in suffixes:
        policy = f"object-src 'none'; {only_ours}"
    else:
        policy = f"default-src 'none'; style-src 'unsafe-inline'; img-src data: blob:; {only_ours}"
    return PageSetup(Markup(_script()), Markup(policy), has_own_look=bool(suffixes & {".css", ".html"}))


@cache
def _script() -> str:
    """The files share one scope, and `start.js` runs last. No text of a user's reaches them."""
    folder = shipped("templates")
    files = sorted(folder.rglob("*.js"), key=lambda path: (path.name == "start.js", path.name))
    return "\n" + "\n".join(path.read_text(encoding="utf-8") for path in files)
