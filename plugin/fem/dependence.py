"""Which Functions an expression depends on, as UFL's derivatives see it."""

from typing import Any

import numpy as np
import ufl

from flowstress.plugin.errors import FlowstressError


def functions_in(expression: Any) -> list[Any]:
    """In the order of their creation. A number or an array has none."""
    if not isinstance(expression, ufl.core.expr.Expr | ufl.Form):
        return []
    return list(ufl.algorithms.extract_coefficients(expression))


def depends_on(expression: Any, unknown: Any) -> bool:
    return any(function is unknown for function in functions_in(expression))


def refuse_views(expression: Any, unknown: Any, name: str) -> None:
    """`w.sub(k)` moves with w, yet UFL takes its derivative with respect to w to be zero."""
    for function in functions_in(expression):
        shared = function is not unknown and np.may_share_memory(function.x.array, unknown.x.array)
        if unknown.function_space.mesh.comm.allreduce(int(shared)):
            raise view_error(name)


def view_error(name: str) -> FlowstressError:
    return FlowstressError(
        f"the material's {name} does not depend on the unknown as UFL sees it; for a mixed "
        "Function w, give it ufl.split(w)[k] and not w.sub(k)"
    )
