"""Case files that users have saved must keep their meaning. Those in formats/ are never edited."""

from pathlib import Path

import pytest

from flowstress.fem_examples.forging.files import upsetting
from flowstress.fem_examples.taylor import case as taylor
from flowstress.plugin.settings import Setting

FORMATS = Path(__file__).parent / "formats"


def test_saved_upsetting_cases_keep_their_meaning():
    billet = upsetting.read_case(Setting.read(FORMATS / "billet-3d.toml"))
    ends = [(stage.end, stage.last_height) for stage in billet.press.stages]
    assert ends == [(10, 150), (12, 150), (13, 110), (14, 85), (15, 75)]
    assert (billet.friction.shear, billet.heat.die_transfer, billet.heat.emissivity) == (
        0.3,
        2,
        0.6,
    )
    assert billet.temperature == pytest.approx(1223.15) and not billet.shape.axisymmetric

    ring = upsetting.read_case(Setting.read(FORMATS / "ring.toml"))
    assert (ring.shape.points[:, 0].min(), ring.press.stages[-1].end) == pytest.approx((6, 2))


def test_a_saved_taylor_case_keeps_its_meaning():
    bar = taylor.read_case(Setting.read(FORMATS / "copper-bar.toml"))
    assert (bar.speed, bar.end, bar.heat_fraction) == pytest.approx((227e3, 80e-6, 0))
    assert bar.shape.points.max(axis=0) == pytest.approx([3.2, 32.4])
    assert bar.law.evaluate(1.0, 1.0, 300.0).stress == pytest.approx(500)
