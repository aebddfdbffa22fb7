"""Can the drivers be told apart?"""

from dataclasses import asdict

from reportgen.checks.changes import LEADING
from reportgen.checks.evidence import Evidence, or_passed
from reportgen.explain import Driver, Overlap
from reportgen.explain.collinearity import HIGH_VIF
from reportgen.findings import Finding, Status, not_run
from reportgen.spec.terms import columns_of, spell

VIF_WARNING = 10  # the range of an effect is over three times as wide as it would be alone
MATTERS = 0.02  # share of the explained variation; an overlap among lesser columns changes no decision
MOST = 0.5  # and an overlap with this share leaves open what drives the target
OWN_EFFECT = 0.01  # p-value at which a column matters even beside its twin
# Standard error over the effect, at which its range is a fifth either way, or a half.
PINNED, VAGUE = 0.1, 0.25
SMALL_GROUP = 12  # a larger group keeps one column, without a search for more
FLIPS = 5  # reversed signs that are listed


def exact(evidence: Evidence) -> list[Finding]:
    fit, slots = evidence.fit, evidence.fit.recipe.slots
    dependencies, findings = [d for d in fit.dependencies if not slots[d.dropped].is_blank], []
    # One finding for a category, however many of its levels go.
    for term in dict.fromkeys(slots[dependency.dropped].term for dependency in dependencies):
        gone = [dependency for dependency in dependencies if slots[dependency.dropped].term == term]
        columns = columns_of([term, *(slots[slot].term for dependency in gone for slot in dependency.others)])
        facts = {
            "dropped": term[0].column if len(term) == 1 and term[0].is_plain else spell(term),
            "dropped_terms": [slots[dependency.dropped].name for dependency in gone],
            "kept": columns[len(columns_of([term])) :],
            "is_total": gone[0].is_total,
            "partly": any(slots[slot].term == term for slot in fit.kept),
        }
        findings.append(Finding("collinearity.exact", "note", columns, facts=facts, cause="exact"))
    for name, role in evidence.study.roles.items():
        # Refinement has left it out before the fit.
        if role.reason == "repeats" and name not in evidence.study.in_reserve:
            facts = {"dropped": name, "dropped_terms": [name], "kept": list(role.others), "partly": False}
            findings.append(Finding("collinearity.exact", "note", [name, *role.others], [], facts, "exact"))
    return or_passed("collinearity.exact", findings)


def vif(evidence: Evidence) -> list[Finding]:
    if len(evidence.collinearity.vif) < 2:
        return [not_run("collinearity.vif", "one_driver")]
    leaking = set(evidence.suspects) if evidence.has_proven_leak else set()
    overlaps = [
        overlap
        for overlap in evidence.drivers.overlaps
        if not leaking & {*overlap.columns, *overlap.partners}
    ]
    findings = [_overlap(evidence, overlap) for overlap in overlaps]
    if not findings and evidence.drivers.overlaps:
        return [not_run("collinearity.vif", "leak")]
    return or_passed("collinearity.vif", findings, highest=max(evidence.collinearity.vif.values()))


def _overlap(evidence: Evidence, overlap: Overlap) -> Finding:
    status: Status = "warning" if overlap.vif >= VIF_WARNING and _misleads(evidence, overlap) else "note"
    drop = _to_drop(evidence, overlap)
    columns = overlap.columns + overlap.partners
    both_matter = any(_has_own_effect(evidence, name) for name in drop)
    facts = asdict(overlap) | {
        "wider": overlap.vif**0.5,
        "drop": drop,
        "keep": [name for name in columns if name not in drop],
        "together": overlap.together and asdict(overlap.together),
        "both_matter": both_matter,
        "is_joined": _is_joined(evidence, overlap),
        "lost": evidence.fit.gain(sorted({slot for name in drop for slot in evidence.fit.slots_of(name)})),
        # Leaving out a column that matters would hand its effect to the other, and look like a cure.
        "remedy": None if both_matter else evidence.excluding(drop),
    }
    return Finding("collinearity.vif", status, columns, facts=facts, cause=_cause(overlap))


def _has_own_effect(evidence: Evidence, name: str) -> bool:
    return (evidence.drivers.each[name].p_value or 0) < OWN_EFFECT


def _is_joined(evidence: Evidence, overlap: Overlap) -> bool:
    """Whether the report tells the columns as one driver."""
    return len(overlap.columns) > 1 and any(d.columns == overlap.columns for d in evidence.drivers.told)


def _misleads(evidence: Evidence, overlap: Overlap) -> bool:
    """A typed model is read by its coefficients, and a refined one by the drivers on its first page."""
    # A number that varies mostly between stores is just read within each store, which misleads no one.
    variables = evidence.fit.recipe.variables
    nested = len(overlap.columns) == 1 and all(variables[name].levels for name in overlap.partners)
    if overlap.share < MATTERS or not overlap.is_clear or nested:
        return False
    if not evidence.is_refined:
        return True
    drivers = [evidence.drivers.each[name] for name in overlap.columns]
    if _is_joined(evidence, overlap):
        # With enough rows each effect is pinned down all the same, however much the columns overlap.
        return overlap.share >= MOST and not all(_is_within(driver, PINNED) for driver in drivers)
    told = [d for d in drivers if d.share >= LEADING or evidence.study.focus in d.columns]
    return not all(_is_within(driver, VAGUE) for driver in told)


def _is_within(driver: Driver, share: float) -> bool:
    """Whether the driver's largest effect has a standard error under this share of it."""
    largest = max((effect.estimate for effect in driver.effects), key=lambda e: abs(e.value), default=None)
    return largest is None or largest.std_error < share * abs(largest.value)


def _to_drop(evidence: Evidence, overlap: Overlap) -> list[str]:
    """The least useful columns, until the rest stand apart. The weightiest, time and the focus go last."""
    unique = {name: driver.unique or 0 for name, driver in evidence.drivers.each.items()}
    last = (evidence.study.focus, evidence.study.time, overlap.columns[0])
    order = sorted(overlap.columns, key=lambda name: ([name == own for own in last], unique[name], name))
    limit = VIF_WARNING if overlap.vif >= VIF_WARNING else HIGH_VIF
    for count in range(1, len(order) - 1) if len(order) <= SMALL_GROUP else ():
        vif = evidence.collinearity.vif_without(order[:count])
        if all(vif[name] < limit for name in order[count:]):
            return order[:count]
    return order[:-1] or order


def _cause(overlap: Overlap) -> str:
    return f"overlap:{overlap.columns[0]}"


def sign_flip(evidence: Evidence) -> list[Finding]:
    drivers = evidence.drivers.each
    if len(drivers) < 2 or not any(map(evidence.collinearity.is_number, drivers)):
        return [not_run("collinearity.sign_flip", "one_driver" if len(drivers) < 2 else "no_numbers")]
    findings = []
    for name, driver in drivers.items():
        if (held := driver.held_fixed) is None or (trend := driver.raw_trend) is None:
            continue
        overlap = next((overlap for overlap in evidence.drivers.overlaps if name in overlap.columns), None)
        # Without an overlap the sign is real: it only answers another question than the trend does.
        status: Status = "warning" if overlap and _misleads(evidence, overlap) else "note"
        facts = {
            "trend": trend,
            "effect": asdict(driver.effects[0]),
            "held": held,
            "overlaps": bool(overlap),
        }
        cause = _cause(overlap) if overlap else "signs"
        findings.append(Finding("collinearity.sign_flip", status, [name, held], facts=facts, cause=cause))
    return or_passed("collinearity.sign_flip", sorted(findings, key=lambda f: not f.is_alarm)[:FLIPS])
