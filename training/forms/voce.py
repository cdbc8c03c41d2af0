"""H = σ∞ − (σ∞ − σ₀) exp(−p / p₀). Voce, J. Inst. Metals 74 (1948) 537."""

import numpy as np

from flowstress.training.forms._form import POSITIVE, Constant, Factored, Values


class Voce(Factored):
    title = "Voce"

    def hardening_constants(self) -> dict[str, Constant]:
        mean, limit = self.mean_stress, self.strain_limit
        return {
            "sigma_0": self.first_yield(),
            "sigma_inf": Constant(1.2 * mean, mean, 0.01 * mean, unit="MPa", allowed=POSITIVE),
            "p_0": Constant(0.3 * limit, limit, 0.002, 10.0, allowed=POSITIVE),
        }

    def hardening(self, values: Values, strain: np.ndarray) -> np.ndarray:
        first, last = values["sigma_0"], values["sigma_inf"]
        return last - (last - first) * np.exp(-strain / values["p_0"])
