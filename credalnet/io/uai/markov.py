"""Markov random fields in the UAI format, whose files begin with MARKOV."""

import math

from credalnet.errors import ModelError
from credalnet.io.uai.tokens import Tokens
from credalnet.model import MarkovRandomField
from credalnet.model.variables import MAX_PARENTS


def read_markov(tokens: Tokens) -> MarkovRandomField:
    """Read what follows the kind. Variables and states are "0", "1", ...; factors "f0", ..."""
    sizes, scopes = tokens.preamble()
    field = MarkovRandomField({str(at): map(str, range(size)) for at, size in enumerate(sizes)})
    for number, scope in enumerate(scopes):
        what, shape = f"the table of factor f{number}", [sizes[variable] for variable in scope]
        if (count := tokens.integer(f"the size of {what}")) != math.prod(shape):
            tokens.fail(f"{what} has {math.prod(shape)} entries, not {count}")
        if len(scope) > MAX_PARENTS:
            tokens.fail(f"{what} has {len(scope)} variables; the limit is {MAX_PARENTS}")
        table = tokens.numbers(count, what).reshape(shape)
        try:
            field.add_factor(list(map(str, scope)), table)
        except ModelError as error:
            tokens.fail(str(error))
    return field
