"""What the report may say of a nonlinear mean."""

from typing import Any, NamedTuple


class FunctionNode(NamedTuple):
    """An operator, a function or a bracket with its `operands`; or without them a name or a number."""

    text: str
    operands: list["FunctionNode"]

    @classmethod
    def from_json(cls, own: list[Any]) -> "FunctionNode":
        return cls(own[0], [cls.from_json(operand) for operand in own[1:]])


class FunctionInfo(NamedTuple):
    """`tree` has any named curve written out. `parameters` gives each one's formula."""

    tree: FunctionNode
    parameters: dict[str, str]

    @classmethod
    def from_json(cls, own: dict[str, Any]) -> "FunctionInfo":
        return cls(FunctionNode.from_json(own["tree"]), own["parameters"])
