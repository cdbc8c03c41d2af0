"""The strain's unit against the loading lines, and the stated rates against the clock."""

from flowstress.plugin import FlowstressError
from flowstress.plugin.advice import option
from flowstress.training.curves.curve import BAR_RATE, Test
from flowstress.training.curves.notes import counted
from flowstress.training.curves.specimens.conditions import same_rate
from flowstress.training.curves.specimens.measures import strain_unit_advice
from flowstress.training.curves.stages import deforming_rows, in_order, loaded, smooth
from flowstress.training.curves.yielding import kinked_yield

# Only torsion goes past this strain.
_GREATEST_STRAIN = 2.0
# No machine is so soft that loading takes the first strain. The second is suspect at a slope under
# the third (MPa), which is a hundredth of a stiff metal's modulus.
_LONGEST_LOADING, _LONG_LOADING, _SLOPE_IN_PERCENT = 0.15, 0.04, 2500.0
# Twice as steep as any metal (MPa), in a test that ends within the second strain.
_STEEPEST_LOADING, _SHORT_TEST = 1e6, 0.02
# A ram at constant speed runs up to this many times its stated, initial rate in mid-test.
_RATE_RATIO = 2.0
# At yield the slope falls this many times; in hardening, or in the waves of a bar test, less.
_CLEAR_YIELD = 3.0
# Enough points to show a loading line, and enough tests to show a file's unit.
_MOST_POINTS, _MOST_TESTS = 4000, 25


def check_strain_unit(tests: list[Test]) -> None:
    """Asks if most tests of a file have a strain that no test could have in the unit taken."""
    for file_tests in _by_file(tests):
        sample = file_tests[:: 1 + len(file_tests) // _MOST_TESTS]
        doubts = [(test, doubt) for test in sample if (doubt := _doubt_of_unit(test))]
        if 2 * len(doubts) > len(sample):
            raise FlowstressError(f"{doubts[0][0].source}: {doubts[0][1]}")


def _by_file(tests: list[Test]) -> list[list[Test]]:
    files: dict[str, list[Test]] = {}
    for test in tests:
        files.setdefault(test.source.partition(", line")[0], []).append(test)
    return list(files.values())


def _doubt_of_unit(test: Test) -> str | None:
    step = 1 + len(test.strain) // _MOST_POINTS
    order = in_order(test.strain, test.time)[::step]
    strain, stress = test.strain[order], smooth(test.stress[order])
    greatest = strain[loaded(stress)].max()
    unsaid = "strain unit" in test.assumed
    advice = f"{strain_unit_advice()}; if it is right as it is, say {option('units', strain='1')}"
    if unsaid and greatest > _GREATEST_STRAIN:
        return f"the strain reaches {greatest:.3g}; {advice}"
    if (not unsaid and greatest > _SHORT_TEST) or len(strain) < 2:
        return None
    if test.stretches:  # The steps of the later ones can line up like a loading line.
        opening = test.stretches[0].rows[::step]
        strain, stress = test.strain[opening], smooth(test.stress[opening])
    rows = deforming_rows(strain, stress, None)
    rising = slice(rows[stress[rows].argmax()] + 1)
    line = kinked_yield(strain[rising], stress[rising], _CLEAR_YIELD)
    if line is None or line.slope is None:
        return None
    length = stress[line.first] / line.slope
    soft = length > _LONG_LOADING and line.slope < _SLOPE_IN_PERCENT and test.rate < BAR_RATE
    if unsaid and (soft or length > _LONGEST_LOADING):
        return (
            f"loading takes a strain of {length:.2g}, at {1e-3 * line.slope:.2g} GPa, which is "
            f"too soft for a metal and its machine; {advice}"
        )
    if not unsaid and not test.plastic and line.slope > _STEEPEST_LOADING:
        return (
            f"the test loads at {1e-3 * line.slope:,.0f} GPa and ends at a strain of "
            f"{greatest:.2g}, so the strain is not in the unit given; correct its header or "
            f"{option('units')}"
        )
    return None


def off_their_rates(tests: list[Test]) -> list[tuple[Test, str]]:
    """The tests whose strain over time contradicts their rate. If most do, it asks."""
    timed = [(test, test.measured_rate) for test in tests if test.measured_rate]
    wrong = [(test, rate) for test, rate in timed if not same_rate(test.rate, rate, _RATE_RATIO)]
    if wrong and 2 * len(wrong) >= len(timed):
        test, rate = wrong[0]
        hundredfold = same_rate(rate, 100.0 * test.rate) and "strain unit" in test.assumed
        percent = option("units", strain="%")
        raise FlowstressError(
            f"{test.source}: {test.label} ran at {rate:.2g} /s by its own record, and "
            f"{counted(len(wrong), 'test')} of {len(timed)} disagree so. Say which is right, with "
            f"{option('rates', 'stated')} or {option('rates', 'measured')}"
            + (f"; or, if the strain is in %, say {percent}" if hundredfold else "")
        )
    advice = f"{option('rates', 'measured')} or {option('rates', 'stated')} keeps it"
    return [(test, f"it ran at {rate:.2g} /s; {advice}") for test, rate in wrong]
