"""The named arguments of a call that a formula reads for itself, as it does `s()` and `ar1()`."""

from collections.abc import Sequence

from glmflow.errors import nearest, refusal
from glmflow.language.syntax import Call, Expression


def checked_keywords(call: Call, known: Sequence[str], usage: str) -> dict[str, Expression]:
    """`usage` is the mend for a name that is like none of the `known`. The parser refuses a repeat."""
    for name, _ in call.keywords:
        if name not in known:
            close = nearest(name, known)
            mend = f"Write `{close}`." if close else usage
            raise refusal(f"`{call.function}()` has no argument `{name}`.", mend, excerpt=call.excerpt)
    return dict(call.keywords)
