"""Which models describe a distribution to draw new responses from."""

from glmflow.candidates.block import Block


def can_simulate(block: Block, criterion: str) -> bool:
    """A quasi family, Cox's model and a criterion that allows for `c_hat` describe no distribution."""
    return block.family.has_likelihood and block.family.has_row_distribution and not criterion.startswith("Q")
