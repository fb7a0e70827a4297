"""The tests' results in plain words."""

from collections.abc import Callable

from gradless.data.wording import count
from gradless.studies.analysis.results import Results
from gradless.studies.analysis.statistics import LEVEL, Pair, Ranking
from gradless.studies.reporting.document import Finding, listed

MEANING_OF_REAL = (
    '"Real" means significant at the 5% level, after correction. Any other difference is unproven, and may '
    "still exist."
)
_MOST_DETAILED = 3  # With more rivals than this, a sentence leaves the details to the table.


def across(ranking: Ranking, methods: list[str], noun: str) -> str:
    rank = min(ranking.mean_ranks.values())
    best = [method for method, other in ranking.mean_ranks.items() if other == rank]
    text = f"{listed(best)} {'ranks' if len(best) == 1 else 'rank'} best, with a mean rank of {rank:.1f}."
    if unranked := [method for method in methods if method not in ranking.mean_ranks]:
        text += f" Left out, with no score on some {noun}: {listed(unranked)}."
    if ranking.friedman_p is not None:
        answer = "finds that the methods differ" if ranking.friedman_p < LEVEL else "finds no real difference"
        text += f" Friedman's test {answer} ({p_text(ranking.friedman_p)})."
    if ranking.n_datasets < ranking.datasets_needed:
        return f"{text} Telling any two of them apart would take at least {ranking.datasets_needed} {noun}s."
    return f"{text} {leads(best[0], ranking.pairs)}"


def support(in_full: bool, in_part: bool) -> str:
    """The answer to a paper's claim."""
    if in_full:
        return "Supported"
    return "Partly supported" if in_part else "Not supported"


def p_text(p_value: float) -> str:
    digits = 5 if round(p_value, 3) == LEVEL else 3  # enough to show on which side of the level it falls
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.{digits}f}"


def gaps(results: Results) -> list[Finding]:
    found = []
    if len(failures := results.failures):
        counts = failures["method"].value_counts(sort=False)
        methods = listed([f"{method} ({runs})" for method, runs in counts.items()])
        text = (
            f"{methods}. They are left out, and on a table methods are compared on the folds that they "
            f"share. The first said: {failures['error'].iloc[0]}"
        )
        found.append(Finding(f"{count(len(failures), 'run')} failed", text))
    if results.n_unfinished:
        found.append(Finding("Unfinished", f"{count(results.n_unfinished, 'run')} still to do."))
    return found


def unproven_leads(leader: str, pairs: list[Pair]) -> str:
    """Name the leader's unproven differences, and call them a lead only if each test has it ahead."""
    own = [pair for pair in pairs if leader in (pair.better, pair.worse) and not pair.real]
    rivals = [pair.worse if pair.better == leader else pair.better for pair in own]
    is_ahead = all(pair.better == leader and not pair.tied for pair in own)
    return f"{'lead over' if is_ahead else 'difference from'} {_some(rivals)} could be chance" if own else ""


def _some(methods: list[str]) -> str:
    return listed(methods) if len(methods) <= _MOST_DETAILED else f"{len(methods)} others"


def leads(
    leader: str, pairs: list[Pair], gap_text: Callable[[float], str] | None = None, is_named: bool = False
) -> str:
    """Say what the tests found, starting from `leader`, which a test of two methods may yet put behind.

    `is_named` says that "It" can stand for the leader.
    """
    if len(pairs) == 1 and not (pair := pairs[0]).real:
        chance = f"The difference could be chance ({p_text(pair.p_value)})."
        is_turned = pair.better != leader and not pair.tied
        return f"The paired test has {pair.better} ahead. {chance}" if is_turned else chance
    if not (real := [pair for pair in pairs if pair.real]):
        return "None of the differences can be called real." if pairs else ""

    beaten = sorted((pair for pair in real if pair.better == leader), key=lambda pair: pair.gap)
    others = [pair for pair in real if leader not in (pair.better, pair.worse)]

    def named(pair: Pair) -> str:
        if len(beaten) > _MOST_DETAILED:
            return pair.worse
        gap = f"by {gap_text(pair.gap)}, " if gap_text else ""
        return f"{pair.worse} ({gap}{p_text(pair.p_value)})"

    sentences = []
    if beaten:
        rivals = listed([named(pair) for pair in beaten])
        sentences.append(f"{'It' if is_named else leader} is really better than {rivals}.")
    if unproven := unproven_leads(leader, pairs):
        whose = "Its" if beaten else f"{leader}'s"
        sentences.append(f"{whose} {unproven}.")
    for pair in real:
        if pair.worse == leader:
            sentences.append(
                f"In their paired test, {pair.better} really beats {leader} ({p_text(pair.p_value)})."
            )
    if len(others) > 1 and len({pair.worse for pair in others}) == 1:
        sentences.append(f"{_some([pair.better for pair in others])} really beat {others[0].worse}.")
    elif len(others) > _MOST_DETAILED:
        sentences.append(f"Among the rest, {len(others)} pairs really differ.")
    elif others:
        sentences.append(f"Among the rest, {listed([f'{p.better} really beats {p.worse}' for p in others])}.")
    return " ".join(sentences)
