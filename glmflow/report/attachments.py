"""A file held inside the page, so that a reader who was sent only the page has it too."""

from base64 import b64encode
from dataclasses import dataclass, field

from markupsafe import Markup


@dataclass(frozen=True)
class Attachment:
    """`{{ attachment }}` is a link, worded by `label`, that saves the file as `name`. It needs no script.

    The page grows by four thirds of the file's size each time that it is shown.
    """

    name: str
    content: bytes = field(repr=False)
    label: object
    media_type: str = "application/octet-stream"

    def __html__(self) -> str:
        address = Markup(f"data:{self.media_type};base64,{b64encode(self.content).decode()}")
        link = Markup('<a class="attachment" download="{}" href="{}">{}</a>')
        return link.format(self.name, address, self.label)
