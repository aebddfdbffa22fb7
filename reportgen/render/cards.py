"""Findings in words: a message for each, a card for each cause, and the report card of all checks."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from reportgen.findings import ALARMS, RAISED
from reportgen.render.text import as_text
from reportgen.render.wording import Words

Record = dict[str, Any]
PARTS = ("title", "saw", "why", "do")
VERDICT_ALARMS = 3


@dataclass
class Card:
    """The findings of one cause. The first of them speaks for the card, which has the status of the worst."""

    findings: list[Record]
    status: str
    title: Markup
    brief: Markup  # one sentence for the verdict
    saw: list[Markup]
    why: Markup
    do: Markup
    also: Markup  # further remedies, which the first page has no room for

    @property
    def chart(self) -> str:
        """The name of its evidence chart, which may not exist."""
        return ":".join([self.findings[0]["check"], *self.findings[0]["columns"][:2]])

    @property
    def is_alarm(self) -> bool:
        return self.status in ALARMS


def first_alarms(alarms: list[Card]) -> list[Card]:
    """Those that the verdict has room for. Beside a critical one, no other matters yet."""
    return [card for card in alarms if card.status == "critical"][:1] or alarms[:VERDICT_ALARMS]


def is_raised(finding: Record) -> bool:
    return finding["status"] in RAISED


def phrase(words: Words, finding: Record, part: str) -> Markup:
    """One part of a finding's wording. A family of checks may share parts, as the leaks do."""
    check = finding["check"]
    keys = (f"{check}.{part}", f"{check.partition('.')[0]}.any.{part}")
    key = next((key for key in keys if key in words.sentences), None)
    return words.say(key, finding, f=finding["facts"]) if key else Markup()


def answer(words: Words, finding: Record) -> Markup:
    """The finding in one line."""
    if finding["status"] == "not_run":
        return words.say(f"not_run.{finding['facts']['reason']}")
    return phrase(words, finding, "title" if is_raised(finding) else "passed")


def message(words: Words, finding: Record) -> str:
    if not is_raised(finding):
        return as_text(answer(words, finding))
    return words.text("message", {part: phrase(words, finding, part) for part in PARTS})


def cards(words: Words, findings: list[Record]) -> list[Card]:
    causes: dict[object, list[Record]] = {}
    for i, finding in enumerate(filter(is_raised, findings)):
        causes.setdefault(finding["cause"] or i, []).append(finding)
    made = []
    for members in causes.values():
        side_effects = [member for member in members if "caused_by" in member["facts"]]
        own = [member for member in members if member not in side_effects]
        title, brief, *advice = (
            phrase(words, own[0], part) for part in ("title", "brief", "why", "do", "also")
        )
        saw = list(dict.fromkeys(phrase(words, member, "saw") for member in own[:6]))
        if side_effects:
            saw.append(
                words.say("card.side_effects", titles=[phrase(words, f, "title") for f in side_effects])
            )
        brief = brief or words.say("sentence", text=title)
        made.append(Card(own + side_effects, members[0]["status"], title, brief, saw, *advice))
    return made


def report_card(words: Words, findings: list[Record]) -> list[Record]:
    """A line for each check, from its worst finding, which comes first: status, question and answer."""
    lines: dict[str, Record] = {}
    for finding in findings:
        if finding["check"] not in lines:
            question = phrase(words, finding, "question")
            lines[finding["check"]] = {"question": question, "answer": answer(words, finding)} | finding
    return list(lines.values())
