"""Learn a spec's recipe from a study's rows."""

from dataclasses import replace

import numpy as np

from reportgen.fit.design import Design
from reportgen.fit.drifts import learn_drifts
from reportgen.fit.imputer import learn_imputation
from reportgen.spec import ModelSpec, Recipe, Term, Variable, columns_of
from reportgen.spec.basis import Basis, blank_term, take
from reportgen.study import Study
from reportgen.study.streaming import learned_from_every_row


def make_design(study: Study, spec: ModelSpec) -> Design:
    study = learned_from_every_row(study, spec)
    variables = {name: study.columns.variable(name, spec.view(name)) for name in spec.columns}
    values, positions = {n: study.columns.values(n, spec.view(n)) for n in variables}, study.positions
    if 2 * len(study) < len(study.table.frame):  # a few rows are copied; most of a table is not
        values, positions = take(values, positions), np.arange(len(study))
    sample = take(values, positions[study.sample])
    sample |= {name: _without_blanks(own, sample[name]) for name, own in variables.items() if own.blanks}
    sample |= learn_drifts(study, spec, spec.terms)
    weights = None if study.weights is None else study.weights[study.sample]

    def learn(term: Term) -> Basis:
        return Basis.learn(term, spec, variables, sample, study.time, weights)

    recipe = Recipe(spec, variables, tuple(map(learn, spec.terms)))
    recipe = replace(recipe, imputation=learn_imputation(study, recipe))
    if not recipe.estimated:
        return Design(study, recipe, values, positions)
    values = recipe.filled(values)
    sample = take(values, positions[study.sample])
    bases = [
        basis.averaged(sample, weights)
        if any(variables[n].blanks for n in columns_of([basis.term])) and not basis.is_centred
        else basis
        for basis in recipe.bases
    ]
    bases += [learn(blank_term(name)) for name in variables if name in recipe.estimated]
    return Design(study, replace(recipe, bases=tuple(bases)), values, positions)


def _without_blanks(variable: Variable, values: np.ndarray) -> np.ndarray:
    """As many values, but only known ones, for a transform to learn its knots and ends from."""
    known = values[~np.isnan(values)]
    return np.resize(known if len(known) else variable.mean, len(values))
