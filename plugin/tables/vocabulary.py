"""The quantities that a header may name. Names are in lower case, without spaces or punctuation."""

from typing import NamedTuple


class Kind(NamedTuple):
    """Quantities that share their units."""

    name: str
    unit: str
    """The product's own, to which values are converted."""
    examples: tuple[str, ...]
    implied: bool = False
    """Whether a header without a unit is in the product's own."""


TEMPERATURE = Kind("temperature", "K", ("C", "K"))
RATE = Kind("rate", "1/s", ("1/s",), implied=True)
RATIO = Kind("ratio", "1", ("1", "%"), implied=True)
STRESS = Kind("stress", "MPa", ("MPa",))
FORCE = Kind("force", "N", ("kN", "N"))
LENGTH = Kind("length", "mm", ("mm",))
TIME = Kind("time", "s", ("s",))
TEXT = Kind("text", "1", (), implied=True)

# Each quantity's kind and names. Where a file has several, a name before a "|" wins over one after.
QUANTITIES = {
    "temperature": (
        TEMPERATURE,
        "temperature temp t temperatur température temperatura testtemperature testtemp "
        "deformationtemperature settemperature settemp temperatureset targettemperature "
        "initialtemperature starttemperature umformtemperatur prüftemperatur solltemperatur "
        "温度 变形温度 試験温度 температура",
    ),
    "thermocouple": (
        TEMPERATURE,
        "thermocouple "
        "specimentemperature sampletemperature isttemperatur | tc tc1 tem1 | tc2 | tc3 | tc4",
    ),
    "strain_rate": (
        RATE,
        "strainrate rate sr varepsilondot "
        "εdot epsdot epsilondot edot ė phidot φdot phidotd setstrainrate "
        "targetstrainrate umformgeschwindigkeit dehnrate dehngeschwindigkeit vitessededéformation "
        "velocidaddedeformación 应变速率 应变率 ひずみ速度 скоростьдеформации "
        "| averagestrainrate meanstrainrate",
    ),
    "strain": (
        RATIO,
        "strain varepsilon "
        "ε eps epsilon εp epsp peeq phi φ phid umformgrad dehnung stauchung déformation "
        "deformación 应变 ひずみ деформация",
    ),
    "stress": (
        STRESS,
        "stress σ sigma kf kfdef fliessspannung spannung contrainte esfuerzo 应力 応力 напряжение "
        "| yieldstress",
    ),
    "peak_stress": (
        STRESS,
        "peakstress stresspeak σp σpeak sigmap maxstress maximumstress 峰值应力",
    ),
    "force": (FORCE, "force load f kraft standardkraft standardforce 力 载荷 荷重"),
    "stroke": (
        LENGTH,
        "jaw lgauge dl δl "
        "| stroke displacement extension weg standardweg 位移 行程 変位 | crosshead position",
    ),
    "time": (TIME, "time t elapsedtime testtime zeit prüfzeit temps tiempo 时间 時間 время"),
    "test_id": (
        TEXT,
        "testid test testname testno specimen specimenid sample sampleid curve curveid probe "
        "| file filename | repeat | id name | condition label series",
    ),
    "material": (TEXT, "material alloy werkstoff 材料"),
    "height": (LENGTH, "h0 l0 initialheight initiallength specimenheight | height length"),
    "diameter": (LENGTH, "d0 initialdiameter specimendiameter | diameter"),
    "radius": (LENGTH, "radius"),
    "final_height": (LENGTH, "finalheight finallength hf lf h1"),
    "barrel_diameter": (LENGTH, "barreldiameter maxdiameter maximumdiameter dmax"),
    "bore": (LENGTH, "bore borediameter initialbore innerdiameter initialinnerdiameter"),
    "final_bore": (LENGTH, "finalbore finalborediameter finalinnerdiameter"),
    "friction": (RATIO, "frictionfactor"),
}


def _meanings(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, group in words.items() for word in group.split()}


# Words that qualify a name, wherever they stand.
MEASURES = _meanings(
    true="true flow logarithmic natural hencky wahre vraie 真 真实 流变 истинная истинное",
    engineering="engineering eng engg nominal technische conventional 工程 公称",
    plastic="plastic plastische plastique 塑性",
)
LOADINGS = _meanings(
    tension="tensile tension zug 拉伸 引張", compression="compressive compression druck 压缩 圧縮"
)
MEASURED = frozenset(["measured", "actual"])
NEUTRAL = frozenset(
    _meanings(
        neutral="total equivalent effective axial uniaxial von mises applied experimental exp raw "
        "corrected isothermal smoothed"
    )
)
# With one of these, a header is of another quantity, whatever else it says.
FOREIGN = frozenset(
    _meanings(
        direction="shear elastic lateral transverse radial hoop diametral volumetric",
        cause="thermal creep residual heating cooling quench ambient room furnace",
        computed="error deviation std sd predicted model fit fitted calculated calc simulated",
    )
)
LOGARITHMS = {"log": "10", "log10": "10", "lg": "10", "ln": "e"}
MEASURE_BY_NAME = _meanings(
    true="phi φ phid umformgrad kf kfdef fliessspannung", plastic="εp epsp peeq"
)
