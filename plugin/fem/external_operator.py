"""The material as an operator of the package dolfinx-external-operator.

Import this before any form is compiled: UFL does not learn of new kinds of operator later.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from dolfinx_external_operator import FEMExternalOperator

from flowstress.plugin.errors import FlowstressError
from flowstress.plugin.fem.dependence import functions_in, refuse_views, view_error
from flowstress.plugin.fem.material import Material


class ExternalMaterial(Material):
    """A Material whose `stress` is an external operator, so that `ufl.derivative` sees through it.

    Its operands are the strain and, if that holds a Function, the temperature.

    Evaluating the operators takes the place of `update`. Set `time_step` (s) before each step, and
    call `commit` after it. A point that fails gives NaN stress, and `status` says why.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.time_step: float | None = None
        if any(function.function_space.component() for function in self._functions):
            raise view_error("displacement")
        for function in self._functions:
            refuse_views(self.temperature, function, "temperature")
        self._unknowns += self._functions
        # Only an operand is differentiated, and only a temperature with Functions in it needs that.
        self._thermal_operand = self.temperature if functions_in(self.temperature) else None
        self.operator = FEMExternalOperator(
            self._measure,
            *([] if self._thermal_operand is None else [self._thermal_operand]),
            function_space=self.stress_function.function_space,
            external_function=self._function_for,
        )
        self.stress = self.kinematics.to_tensor(self.operator)

    def _function_for(self, derivatives: tuple[int, ...]) -> Callable[..., np.ndarray]:
        result = {0: self.stress_function, 1: self._tangent}.get(sum(derivatives))
        if derivatives == (0, 1):
            if self.temperature is not self._thermal_operand:
                raise FlowstressError(
                    "the form has ∂σ/∂T for a temperature that was since replaced; change that "
                    "temperature's values instead"
                )
            result = self._thermal_function()
        if result is None:
            raise FlowstressError(
                f"the material has no derivative {derivatives} of its stress; it has the first "
                "ones only, and needs tangent=True for that in strain"
            )

        def evaluate(operand: np.ndarray, *_temperature: np.ndarray) -> np.ndarray:
            if self.time_step is None:
                raise FlowstressError("set the material's time_step before evaluating it")
            measure = operand.reshape(-1, len(self.kinematics.components))[self._rows]
            self._update(measure, self.time_step)
            return result.x.array

        return evaluate
