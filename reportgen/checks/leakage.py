"""Does a column give the target away?"""

from dataclasses import asdict

from reportgen.checks.evidence import Evidence, miss, or_passed
from reportgen.findings import Finding, Status
from reportgen.leaks import Leak

FLATTERS = 1.1  # the miss without the suspects over that with them, from which the model leans on them


def leaks(evidence: Evidence) -> list[Finding]:
    stages = _stages(evidence) if evidence.suspects else []
    return or_passed("leakage.search", [_finding(evidence, leak, stages) for leak in evidence.leaks])


def _finding(evidence: Evidence, leak: Leak, stages: list[dict]) -> Finding:
    in_model = bool(set(leak.suspects) & set(evidence.spec.columns))
    status: Status = "critical" if leak.strength == "proven" and in_model else "warning"
    accused = leak.suspects
    if leak.strength == "dominant":
        status = "note"
    elif in_model:  # one rerun should settle every suspect
        accused = [
            name for other in evidence.leaks if other.strength != "dominant" for name in other.suspects
        ]
    facts = {
        "how": leak.how,
        "strength": leak.strength,
        "inputs": leak.inputs,
        "formula": "".join(leak.formula) if leak.formula else None,
        "formula_parts": leak.formula,
        "share": leak.share,
        "rows_compared": leak.rows,
        "explained": leak.explained,
        "in_model": in_model,
        "accused": list(dict.fromkeys(accused)),
        "stages": stages if in_model and status != "note" else [],
        "flatters": miss(evidence.honest.overall) > FLATTERS * miss(evidence.accuracy.overall),
        "remedy": evidence.excluding(accused),
        "if_known": evidence.adding("known", accused),
    }
    cause = "leak" if in_model and status != "note" else ""
    return Finding(f"leakage.{leak.kind}", status, list(leak.suspects), facts=leak.facts | facts, cause=cause)


def _stages(evidence: Evidence) -> list[dict]:
    """Accuracy with every column, then without derived ones, then also without the target's ingredients."""
    ingredients = {name for leak in evidence.leaks if leak.kind == "calculated" for name in leak.suspects}
    derived = [name for name in evidence.suspects if name not in ingredients]
    stages = [([], evidence.accuracy), (evidence.suspects, evidence.honest)]
    if derived and derived != evidence.suspects:
        stages.insert(1, (derived, evidence.accuracy_without(derived)))
    return [{"without": without, **asdict(accuracy.overall)} for without, accuracy in stages]
