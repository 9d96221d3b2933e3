"""A structure of dependence, placed on a comparison's rows."""

from functools import partial

from glmflow.candidates.block import Context
from glmflow.candidates.compatibility import order_is_given
from glmflow.language.structures import StructureCall
from glmflow.terms.covariance.placement import Placed, place
from glmflow.terms.covariance.structure import Setting


def placed(call: StructureCall, context: Context, *, residual: bool) -> Placed:
    """`call` has been checked. All the blocks that have it share one, and with it the distances."""
    if (call, residual) not in context.structures:
        is_ordered = partial(order_is_given, spec=context.spec)
        setting = Setting(call, residual, context.evaluator, context.tree, is_ordered)
        context.structures[call, residual] = place(setting)
    return context.structures[call, residual]
