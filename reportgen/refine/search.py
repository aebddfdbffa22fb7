"""Walk from straight lines to the finished model on one scale: groups, time, shapes, then interactions."""

from dataclasses import replace
from math import prod

from reportgen.refine import allowances, pairs, shapes
from reportgen.refine.bench import Trial
from reportgen.refine.history import Refinement
from reportgen.refine.walk import INTERACTION_GAIN, SHAPE_ROWS, Walk
from reportgen.spec import Edit, Part

CONFOUNDER_ROWS = 24  # from here, a curve that another column stands in for is looked for
FEW_INTERACTIONS, MOST_INTERACTIONS, LARGE_GAIN = 4, 7, 0.025  # past a few, only a large gain earns another
GAIN_FOR_EACH_COLUMN = 0.0003  # on top of that, since a wide surface is the harder to read
MOST_SHAPES, PAIR_ROUNDS, PASSES = 25, 3, 2


class Search(Walk):
    def add_structure(self, settled: list[Edit]) -> None:
        for edit in settled:
            self.rebuild(Trial(edit), "structure")
        if self.scope.allows and not self.bench.is_exact:
            allowances.allow_for_groups(self)
            allowances.allow_for_pairs(self)
            allowances.allow_for_time(self)
            allowances.allow_for_own_trends(self)

    def add_shapes(self, is_first: bool = True) -> None:
        """Each number once, the one whose residuals bend most first."""
        if len(self.study) < CONFOUNDER_ROWS or self.bench.is_exact:
            return
        numbers = [*map(self.number, self.numbers())]
        if is_first and not self.scope.polynomial:
            numbers = allowances.allow_for_curves(self, numbers)
        if len(self.study) < SHAPE_ROWS:
            return
        if is_first:
            allowances.allow_for_products(self)
        bench, rivals = self.bench, len(numbers)
        numbers = [own for own in numbers if own.bins.max() > 1 or own.has_extremes]
        level = min(0.1, 0.6 / max(len(numbers), 1))
        judged, p_values = None, {}
        for _ in range(MOST_SHAPES):
            if bench.residuals is not judged:
                judged, p_values = (
                    bench.residuals,
                    {own.name: own.p_value(bench.residuals) for own in numbers},
                )
            worth = [n for n in numbers if p_values[n.name] < level or (n.has_extremes and is_first)]
            if not worth:
                return
            number = min(worth, key=lambda number: p_values[number.name])
            numbers = [other for other in numbers if other is not number]
            if self.scope.polynomial:
                edits = shapes.powers(bench, number.name)
            else:
                edits = shapes.alternatives(bench, number, only_extremes=p_values[number.name] >= level)
            self.choose([bench.trial(edit) for edit in edits], rivals)

    def best_product(self) -> float:
        """The largest share of the squared miss that one plain interaction promises to remove."""
        sides = pairs.sides_of(self.bench, self.free_columns(), self.number)
        return max(pairs.shares_of_products(self.bench, sides).values(), default=0.0)

    def finish(self) -> Refinement:
        tried: dict[frozenset[Part], float] = {}
        for _ in range(PASSES if len(self.study) >= SHAPE_ROWS else 0):
            if self.bench.is_exact:
                break
            first = len(self.steps)
            self.with_fresh_estimates()
            self._interactions(tried)
            if any(step.is_kept for step in self.steps):
                self.add_shapes(is_first=False)
                self._prune()
            if prod(1 - step.gain for step in self.steps[first:] if step.is_kept) > pairs.TRY_AGAIN:
                break
        return self.so_far()

    def _interactions(self, tried: dict[frozenset[Part], float]) -> None:
        sides = pairs.sides_of(self.bench, self.free_columns(), self.number)
        rivals, needed = len(sides) * (len(sides) - 1) // 2, self.lenience * INTERACTION_GAIN
        kept = sum(step.reason == "gain" and step.edit.kind == "interaction" for step in self.steps)
        for _ in range(PAIR_ROUNDS if rivals and kept < MOST_INTERACTIONS else 0):
            offered = pairs.interactions(self.bench, sides, tried, self.scope.polynomial)
            queue = [(self.simplest([self.bench.trial(edit) for edit in edits]), kept) for edits in offered]
            before = kept
            # A gain seldom grows as other terms come in, so only the leader needs trying again.
            while queue:
                queue.sort(key=lambda own: (self.is_gain(own[0], needed, rivals), own[0].gain))
                leader, tried_at = queue.pop()
                least = needed if kept < FEW_INTERACTIONS else LARGE_GAIN if kept < MOST_INTERACTIONS else 1
                least += self.lenience * GAIN_FOR_EACH_COLUMN * leader.width
                if not self.is_gain(leader, least, rivals):
                    self.steps.append(self.step(leader, None, least))
                elif tried_at == kept:
                    self.keep(leader, "gain", least)
                    kept += 1
                else:
                    queue.append((self.bench.trial(leader.edit), kept))
            if kept in (before, MOST_INTERACTIONS):
                return

    def _prune(self) -> None:
        """Undo each shape that later steps have made needless."""
        for step in [step for step in self.steps if step.reason == "gain"]:
            edit, terms = step.edit, self.bench.spec.terms
            if edit.kind not in ("curve", "step", "power") or not set(edit.added) <= set(terms):
                continue
            partners = [
                part for term in terms if len(term) > 1 for part in term if part.column == edit.columns[0]
            ]
            if edit.added[0][0] in partners if edit.kind == "step" else partners:
                continue  # an interaction is read against it
            undone = self.bench.trial(replace(edit, added=edit.removed, removed=edit.added))
            if -undone.gain < step.needed / 2:
                self.bench.accept(undone)
                self.steps[self.steps.index(step)] = replace(step, gain=-undone.gain, reason=None, score=None)
        if kept := [i for i, step in enumerate(self.steps) if step.is_kept]:
            self.steps[kept[-1]] = replace(self.steps[kept[-1]], score=self.bench.score())
