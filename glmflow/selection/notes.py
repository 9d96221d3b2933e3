"""Each candidate's status, and a note that gives its cause."""

import numpy as np
import pyarrow as pa

from glmflow.arrays import Index, Mask
from glmflow.candidates.block import Block
from glmflow.candidates.copies import constant_within
from glmflow.candidates.subsets import Subsets
from glmflow.engine.fits import Ending, Fits
from glmflow.engine.model_matrix import distinct_rows
from glmflow.engine.multistart import may_spike
from glmflow.errors import some_names
from glmflow.estimators.registry import remedy_for_separation
from glmflow.selection.correlations import correlation_marks, correlation_note
from glmflow.selection.random_notes import random_notes, singular_terms
from glmflow.selection.ranking import Ranking

STATUSES = {
    Ending.CONVERGED: "ok",
    Ending.BOUNDARY: "singular",
    Ending.EDGE: "singular",
    Ending.SEPARATED: "separated",
    Ending.NOT_CONVERGED: "not_converged",
    Ending.NO_START: "failed",
    Ending.EXACT: "failed",
}
NAMES_SHOWN = 4


def statuses(ranking: Ranking) -> pa.Array:
    words = pa.array([*(STATUSES[ending] for ending in Ending), "too_few_rows"], pa.large_string())
    return words.take(np.where(ranking.too_few_rows, len(Ending), ranking.endings))


def notes(ranking: Ranking) -> pa.Array:
    """Worked out once for each kind of member, as a dredge has few kinds and many members."""
    comparison = ranking.comparison
    parts = []
    rivals = {index for one in ranking.sets for index in one.about.rivals}
    for index, (block, fits) in enumerate(zip(comparison.blocks, ranking.fits, strict=True)):
        too_few = ranking.too_few_rows[comparison.starts[index] : comparison.starts[index + 1]]
        examples, kind = _kinds(block, fits, too_few)
        texts = [
            _note(block, fits, int(member), bool(too_few[member]), index in rivals) for member in examples
        ]
        parts.append(pa.array(texts, pa.large_string()).take(kind))
    return pa.concat_arrays(parts)


def _kinds(block: Block, fits: Fits, too_few: Mask) -> tuple[Index, Index]:
    everyone = np.arange(len(block))
    if block.members.named or block.estimator.samples:
        return everyone, everyone
    assert isinstance(block.members, Subsets)
    aliased = block.members.with_aliased(everyone) & ~fits.masks[:, block.mean]
    aliased[:, block.design.intercept.columns] = False
    odd = np.flatnonzero(too_few | (fits.endings != Ending.CONVERGED) | aliased.any(axis=1))
    endings = fits.endings[odd, None] == np.arange(len(Ending))
    infinite = np.isinf(fits.variances[odd])
    rises = (infinite & (fits.coefficients[odd] > 0))[:, block.mean.stop :]
    singular = np.c_[singular_terms(block, fits.take(odd)), correlation_marks(block, fits.take(odd))]
    position = distinct_rows(np.c_[too_few[odd], endings, aliased[odd], infinite, rises, singular])[1]
    kind = np.zeros(len(block), np.intp)
    kind[odd] = position + 1
    examples = np.zeros(kind.max() + 1, np.intp)
    examples[kind] = everyone
    return examples, kind


def _note(block: Block, fits: Fits, member: int, too_few: bool, is_rival: bool) -> str | None:
    infinite, dropped = _without_estimates(block, fits, member)
    aliased = some_names(dropped, NAMES_SHOWN)
    transform = block.outcome.transform
    sentences = [
        "The small-sample correction needs a sample size at least two above the number of parameters."
        if too_few
        else _ending_note(block, fits, member, infinite),
        "" if is_rival else _unranked_note(block),
        aliased and f"Dropped as aliased with earlier columns, and not counted in df: {aliased}.",
        transform.note if transform is not None and transform.column else "",
        correlation_note(block, fits, member),
        *random_notes(block.random, block.problem, fits, member),
        *(block.members.candidate(member) if block.members.named else block.candidate).terms.cautions,
    ]
    return " ".join(sentence for sentence in sentences if sentence) or None


def _without_estimates(block: Block, fits: Fits, member: int) -> tuple[list[str], list[str]]:
    """The names of the infinite coefficients, and of the aliased."""
    listed = sum(len(coded.columns) for coded in block.layout(member)) + fits.masks.shape[1] - block.mean.stop
    if int(fits.endings[member]) == Ending.CONVERGED and np.count_nonzero(fits.masks[member]) == listed:
        return [], []
    parts, terms, columns = block.reported(member)
    names = [term if part == "mean" else f"{term} ({part})" for part, term in zip(parts, terms, strict=True)]
    infinite = [name for name, j in zip(names, columns, strict=True) if np.isinf(fits.variances[member, j])]
    return infinite, [name for name, j in zip(names, columns, strict=True) if not fits.masks[member, j]]


def _ending_note(block: Block, fits: Fits, member: int, infinite: list[str]) -> str:
    if (own := block.estimator.note(fits, member)) is not None:
        return own
    if not fits.usable[member] and (group := constant_within(block)):
        return f"The response never varies within `{group}`, so its likelihood has no maximum."
    if note := block.mean_note(fits, member):
        return note
    if not fits.usable[member] and correlation_marks(block, fits.take(np.array([member])))[0, :2].any():
        return "The residuals are perfectly correlated, so the likelihood has no maximum."
    link = block.likelihood.link.name
    match int(fits.endings[member]):
        case Ending.BOUNDARY:
            return _boundary_note(block, fits, member, infinite)
        case Ending.EDGE:
            return f"A fitted mean is at the edge of the {link} link's range, so standard errors are rough."
        case Ending.SEPARATED if block.family.truncates and block.family.parameters:
            which = "values above the hurdle" if block.family.zero_words else "values"
            return (
                f"Some {which} are as low as this family allows, so there is no finite "
                f"estimate of {some_names(infinite, NAMES_SHOWN)}. The likelihood is its limit."
            )
        case Ending.SEPARATED if block.outcome.y.limits is not None:
            return (
                "In some group every value is censored, or lies past all the others, so there is no finite "
                f"estimate of {some_names(infinite, NAMES_SHOWN)}. The likelihood is its limit."
            )
        case Ending.NOT_CONVERGED if not block.family.has_row_distribution:
            return "The search found no maximum. The terms may put the events in perfect order. Try fewer."
        case Ending.SEPARATED:
            return (
                "Some rows are predicted perfectly, so there is no finite estimate of "
                f"{some_names(infinite, NAMES_SHOWN)}. The likelihood is its limit.{_remedy(block)}"
            )
        case Ending.NOT_CONVERGED if block.likelihood.side and not block.rows_are_independent:
            return (
                f"The search found no maximum. Where random effects carry a mean to the edge of "
                f"the {link} link's range, they cannot be integrated out. The "
                f"{'logit' if block.family.scale == 'logit' else 'log'} link has no edge."
            )
        case Ending.NOT_CONVERGED if may_spike(block.problem):
            return (
                "The search found no maximum. This likelihood can grow without bound on tied or whole "
                "values, or on very few rows. Try another family, or fewer terms."
            )
        case Ending.NOT_CONVERGED:
            default = block.family.links[0]
            other = "" if link == default else f", or `link: {default}`"
            return f"The search for the maximum did not settle. Try fewer terms{other}."
        case Ending.NO_START if np.ptp(block.outcome.y.observed) > 0:
            return f"No coefficients keep all means in the {link} link's range. Try another link."
        case Ending.NO_START | Ending.EXACT:
            return "The model fits every row exactly, so its likelihood has no maximum."
    return ""


def _boundary_note(block: Block, fits: Fits, member: int, infinite: list[str]) -> str:
    """Empty if only a random effect is at its boundary: that has a note of its own."""
    ran = np.isinf(fits.variances[member])
    values = fits.coefficients[member]
    sentences = []
    for name, named in block.predictors.items():
        first = named.predictor.first
        if not (named.position and named.predictor.constant and ran[first]):
            continue
        if clause := block.family.boundary_clause(name, rises=bool(values[first] > 0)):
            sentences.append(f"{clause}, and still counts in df.")
            infinite = [term for term in infinite if not term.endswith(f" ({name})")]
    if infinite:
        names = some_names(infinite, NAMES_SHOWN)
        sentences.append(f"There is no finite estimate of {names}. The likelihood is its limit.")
    return " ".join(sentences)


def _remedy(block: Block) -> str:
    remedy = remedy_for_separation(block)
    return f" `method: {remedy.name}` gives finite estimates." if remedy else ""


def _unranked_note(block: Block) -> str:
    if not block.family.has_likelihood:
        return "A quasi family has no likelihood, so it is not ranked beside models that have one."
    return block.estimator.unranked_note
