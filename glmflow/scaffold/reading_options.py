"""How a draft's file is read: by the options that were given, and with its placeholders as missing values."""

import shlex
from collections.abc import Mapping
from dataclasses import replace

from pydantic import ValidationError

from glmflow.data.table import Table
from glmflow.errors import Fault, GlmflowError, refusal
from glmflow.language.values import Factor
from glmflow.spec.data_keys import Data

Options = Mapping[str, str | int | tuple[str, ...]]  # by their keys under `data`

ADVICE = {
    "na": "If that is a missing value, run the command again with `{flags}`. If it is a small amount, "
    "leaving it out would bias the rest: give it a number in the file.",
    "encoding": "If Windows saved it, run the command again with `{flags}`. If not, give its own encoding.",
    "decimal": "Run the command again with `--decimal=.` or `--decimal=,`, whichever parts the decimals.",
}


def as_data_keys(options: Options) -> Data:
    written = {key: list(value) if isinstance(value, tuple) else str(value) for key, value in options.items()}
    try:
        return Data.model_validate(written)
    except ValidationError as error:
        (first, *_) = error.errors()
        cause = first["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
        raise refusal(f"`{_flag(str(first['loc'][0]))}` {cause}.") from None


def placeholders_in(error: GlmflowError) -> list[str]:
    """The words of a refusal that plainly stand for a missing value."""
    values = [fault.option.value for fault in error.faults if fault.option and fault.option.is_placeholder]
    return [word for value in values if isinstance(value, tuple) for word in value]


def placeholders_of(table: Table) -> list[str]:
    """Those that stand among numbers. A `-` that another column sets against `+` is a level there."""
    found: list[str] = []
    signs: set[str] = set()
    for name in filter(None, dict.fromkeys(table.names)):
        try:
            column = table.column(name)
        except GlmflowError as error:
            found += placeholders_in(error)
        else:
            if isinstance(column, Factor) and "+" in column.levels:
                signs.update(column.levels)
    return [word for word in dict.fromkeys(found) if word not in signs]


def with_options(error: GlmflowError) -> GlmflowError:
    """The same refusal for someone who has no spec yet: each key that would mend it becomes an option."""
    return GlmflowError(*map(_with_option, error.faults))


def _with_option(fault: Fault) -> Fault:
    if fault.option is None:
        return fault
    value = fault.option.value
    values = value if isinstance(value, tuple) else (str(value),)
    flags = " ".join(f"{_flag(fault.option.key)}={shlex.quote(one)}" for one in values)
    advice = ADVICE.get(fault.option.key, "Run the command again with `{flags}`.")
    return replace(fault, mend=advice.format(flags=flags))


def _flag(key: str) -> str:
    return "--" + key.replace("_", "-")
