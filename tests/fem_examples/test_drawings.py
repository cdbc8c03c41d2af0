"""Dies' profiles and billets' outlines, from tables and from DXF."""

import math
import pickle
import random
import re
import subprocess
import sys
from itertools import pairwise

import ezdxf
import numpy as np
import pytest
import shapely
from ezdxf.addons import r12writer
from hypothesis import given, settings
from hypothesis import strategies as st

from flowstress.fem_examples.forging.drawings import DrawnError, read_outline, read_profile
from flowstress.fem_examples.forging.drawings.polyline import POINT_LIMIT
from flowstress.fem_examples.forging.drawings.profiles import FILE_LIMIT
from flowstress.plugin import FlowstressError

QUARTER = math.tan(math.pi / 8)  # The bulge of a right angle.
# A step with a fillet each way, as a table's rows and as (x, z, bulge).
STEP = [(0, 0, 0), (12, 0, 3), (12, 10, 4), (30, 10, 0)]
STEP_BULGES = [(0, 0, 0), (9, 0, QUARTER), (12, 3, 0), (12, 6, -QUARTER), (16, 10, 0), (30, 10, 0)]
# The same as its own mirror image, for entities that are seen from behind.
STEP_BEHIND = [(-x, z, -bulge) for x, z, bulge in STEP_BULGES]
BEHIND = {"extrusion": (0, 0, -1)}


def write_table(folder, rows, header="x_mm,z_mm,fillet_mm"):
    path = folder / "die.csv"
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")
    return path


@pytest.fixture
def table(tmp_path):
    return lambda *arguments: write_table(tmp_path, *arguments)


@pytest.fixture
def drawing(tmp_path):
    def save(draw, units=4, version="R2010", **options):
        document = ezdxf.new(version, setup=["linetypes"], units=units)
        draw(document.modelspace())
        document.saveas(tmp_path / "die.dxf", **options)
        return tmp_path / "die.dxf"

    return save


def turns(points):
    steps = np.diff(points, axis=0) @ [1, 1j]
    return np.degrees(np.angle(steps[1:] / steps[:-1]))


def length(points):
    return np.hypot(*np.diff(points, axis=0).T).sum()


def area(points):
    assert shapely.LinearRing(points).is_ccw
    return shapely.Polygon(points).area


def same(points, expected, tolerance=1e-9):
    np.testing.assert_allclose(points, np.array(expected, float), rtol=0, atol=tolerance)


def lines(space, points):
    for start, end in pairwise(points):
        space.add_line(start, end)


def step_entities(space, gap=0.0):
    space.add_line((30, 10), (16 + gap, 10))
    space.add_arc((9, 3), 3, 270, 0)
    space.add_line((0, 0), (9, 0))
    space.add_arc((16, 6), 4, 90, 180)
    space.add_line((12, 6), (12, 3 + gap))


def test_a_fillet_lies_on_its_circle_in_facets_of_two_degrees(table):
    points = read_profile(table([(0, 0, 0), (12, 0, 3), (12, 10, 0)]))
    assert len(points) == 48
    same(points[[0, 1, -2, -1]], [(0, 0), (9, 0), (12, 3), (12, 10)])
    same(np.hypot(*(points[1:-1] - (9, 3)).T), 3.0)
    same(turns(points), [1, *[2] * 44, 1])
    assert length(points) == pytest.approx(16 + 45 * 6 * math.sin(math.radians(1)), rel=1e-12)


def test_fillets_may_use_up_their_sides_even_with_rounded_numbers(table):
    points = read_profile(table([(0, 0, 0), (8, 0, 8), (8, 13, 5), (13, 13, 0)]))
    assert len(points) == 90  # The two facets at the inflection are in line.
    assert length(points) == pytest.approx(13 * math.pi / 2, rel=1e-4)
    points = read_profile(table([(0, 0, 0), (5.773, 0, 10), (15.773, 17.321, 0)]))
    same(points[0], (0, 0))
    assert np.abs(turns(points)).max() <= 2


def test_a_fillet_needs_a_corner_and_reaches_past_points_on_a_straight_run(table):
    rows = [(0, 0, 7), (5, 0, 99), (11, 0, ""), (12, 0, 3), (12, 0, 0), *STEP[2:3], (30, 10, 50)]
    same(read_profile(table(rows)), read_profile(table(STEP)))


def test_a_profile_runs_outward_from_exactly_the_axis(table):
    assert read_profile(table([(9, 4), (-1e-6, 0)])).tolist() == [[0, 0], [9, 4]]
    same(read_profile(table([(0, 9), (0, 0), (5, 1)])), [(0, 0), (5, 1)])
    same(read_profile(table([(7, 3), (0, 0), (-7, 3)])), [(-7, 3), (0, 0), (7, 3)])


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("X (in),Z (in),Fillet (in)\n0,0,\n1,0,0.25\n1,1,\n", None),
        ("Punch 7\n\nR [mm];Y [mm];fillet radius [mm]\n0;0\n\n25,4;0;6,35\n25,4;25,4\n", None),
        ("x\tz\tR\ncm\tcm\tmm\n0\t0\t0\n2.54\t0\t6.35\n2.54\t2.54\t0\n", None),
        ("x z fillet\n1 1 1\n1 0 0.25\n0 0 0\n", 25.4),
        ("x_in,z_in,fillet_in\n1,1,\n1,0,0.25\n0,0,\n", 1.0),
        ("point,r,height,fillet,note\n4,0,0in,,axis\n7,1,0in,0.25in,\n9,1,1in,,\n", 25.4),
        ("diameter_in,z_in,fillet_in\n0,0,0\n2,0,0.25\n2,1,0\n", None),
        ("x_in,y_in,z_in,fillet_in\n0,0,0,0\n1,0,0,0.25\n1,1,0,0\n", None),
    ],
)
def test_tables_as_people_write_them(tmp_path, table, text, unit):
    (path := tmp_path / "typed.txt").write_text(text)
    expected = read_profile(table([(0, 0, 0), (25.4, 0, 6.35), (25.4, 25.4, 0)]))
    same(read_profile(path, unit), expected)


@pytest.mark.parametrize(
    ("header", "rows", "cause"),
    [
        ("x,z", [(0, 0), (5, 1)], "line 1: 'x' gives no unit"),
        ("x_mm,z_mm,fillet", STEP, "line 1: 'fillet' gives no unit"),
        ("x (kg),z_mm", [(0, 0), (5, 1)], "'x .kg.' is not a known length"),
        ("x_mm,z_mm,filet_mm", STEP, "column 3, 'filet_mm', holds numbers"),
        ("x_mm,y_mm,z_mm", STEP, "both give the z"),
        ("x_mm,x_mm,z_mm", STEP, "both give the x"),
        ("0,0", [(5, 1)], "no header names the coordinates"),
        ("", [], "no header names the coordinates"),
        ("x_mm,z_mm", [], "no rows"),
        ("x_mm,z_mm,r_mm", [(0, 0, 0), (5, 0, 1e308), (5, 5, 0)], "line 3: .* a kilometre"),
        ("x_mm,z_mm", [(2, 3)], "needs two different points"),
        ("x_mm,z_mm", [(2, 3), (2, 3)], "needs two different points"),
        ("x_mm,z_mm", [(0, 0), (5, "nan"), (9, 1)], "line 3: z_mm is blank or not a number"),
        ("x_mm,z_mm", [(0, 0), ("inf", 2), (9, 1)], "line 3: x_mm is 'inf'"),
        ("x_m,z_m", [(0, 0), (50, 2)], "line 3: the point is more than the limit of 10 m"),
        ("x_mm,z_mm,fillet_mm", [(0, 0, 0), (5, 0, -1), (5, 5, 0)], "line 3: .* negative"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(table, header, rows, cause):
    with pytest.raises(FlowstressError, match=rf"die\.csv.*{cause}"):
        read_profile(table(rows, header))


@pytest.mark.parametrize(
    ("rows", "cause", "mark"),
    [
        ([(0, 0), (10, 0), (10, 5), (5, 5), (5, -5), (20, -5)], "2 and line 5: .*crosses", (5, 0)),
        ([(0, 0), (10, 0), (10, 5), (5, 5), (5, 0), (4, 8), (20, 8)], "touches", (5, 0)),
        ([(0, 0), (10, 0), (6, 0), (6, 5)], "line 3: the line doubles back", (10, 0)),
        ([(0, 0), (4, 0, 5), (4, 9)], "line 2 and line 3: a fillet of 5 mm needs 5 mm", (0, 0)),
        ([(0, 0), (4, 0, 1), (4, 0, 2), (4, 9)], "two different fillets", (4, 0)),
        ([(5, 0), (8, 4), (5, 9)], "both ends are at x = 5", (5, 0)),
        ([(30, 20), (2, 20), (2, 5), (10, 0), (29, 0)], "line 5: .* runs inward", (10, 0)),
        ([(5, 0), (5, 9)], "both ends are at x = 5", (5, 0)),
        ([(0, 0), (9, 0), (9, 9), (0, 9), (0.01, 0.05)], "closed but for a gap", (0, 0)),
    ],
)
def test_a_faulty_shape_is_refused_with_the_place_marked(table, rows, cause, mark):
    with pytest.raises(DrawnError, match=cause) as caught:
        read_profile(table(rows), side="upper")
    same(caught.value.marks[0], mark)


def test_the_fillets_that_a_refusal_advises_fit(table):
    def rows(first, second):
        return [(0, 0, 0), (20, 0, first), (23, 7, second), (50, 7, 0)]

    with pytest.raises(DrawnError, match="line 3 and line 4: fillets of 9 and 6 mm") as caught:
        read_profile(table(rows(9, 6)))
    advised = re.search(r"at most (\S+) and (\S+) mm", str(caught.value)).groups()
    assert np.abs(turns(read_profile(table(rows(*advised))))).max() <= 2


def test_a_drawn_error_survives_pickling_and_magnifies_a_small_fault():
    lines = {"$a_{$": np.array([(0, 0), (50, 0), (50, 0.1), (90, 0.1)])}
    error = pickle.loads(pickle.dumps(DrawnError("too near", lines, [(50, 0)])))
    assert isinstance(error, FlowstressError) and str(error) == "too near"
    same(error.lines["$a_{$"], lines["$a_{$"])
    close_up, plain = error.png(), DrawnError("too near", lines).png()
    assert close_up.startswith(b"\x89PNG")
    assert int.from_bytes(close_up[16:20]) == 2 * int.from_bytes(plain[16:20])


@pytest.mark.parametrize("again", [[], [(2, 0, 0)], [(2, 0, 3)]])
def test_an_outline_closes_and_runs_anticlockwise(table, again):
    points = read_outline(table([(2, 0, 3), (2, 10, 3), (22, 10, 3), (22, 0, 3), *again]))
    assert len(points) == 4 * 46
    assert area(points) == pytest.approx(200 - 36 + 90 * 9 * math.sin(math.radians(2)), rel=1e-12)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([(0, 0), (5, 5)], "needs three"),
        ([(0, 0), (5, 5), (9, 9)], "doubles back"),
        ([(0, 0), (5, 0), (0, 5), (5, 5)], "crosses itself at x = 2.5 mm, z = 2.5 mm"),
    ],
)
def test_an_outline_encloses_one_area(table, rows, cause):
    with pytest.raises(FlowstressError, match=cause):
        read_outline(table(rows))


@pytest.mark.parametrize("side", ["upper", "lower"])
@pytest.mark.parametrize(
    ("face", "rest"),
    [
        ([(0, 5), (8, 5), (10, 0), (30, 0)], [(30, 18), (28, 20), (0, 20)]),
        ([(0, 20), (8, 20), (8, 0), (30, 0)], [(30, 25), (0, 25)]),
        ([(-9, 4), (0, 0), (9, 4)], [(9, 20), (-9, 20)]),
        ([(0, 0), (9, 0), (9, 2), (8, 3), (8, 40)], [(0, 40)]),
        ([(6, 20), (6, 8), (12, 0), (30, 0)], [(30, 20)]),
    ],
    ids=["impression", "container", "whole", "relieved punch", "ring with its bore"],
)
def test_a_closed_block_gives_its_working_face(table, face, rest, side):
    upright = (1, 1 if side == "upper" else -1)
    block = np.array(face + rest) * upright
    for start in range(len(block)):
        ring = np.roll(block, start, axis=0)[:: 1 if start % 2 else -1].tolist()
        path = table([*ring, ring[0]])
        same(read_profile(path, side=side), np.array(face) * upright)
    with pytest.raises(DrawnError, match="closed"):
        read_profile(path)


def annotated(space):
    step_entities(space)
    space.add_line((9, 0), (0, 0))
    space.add_line((12, 3), (12, 3))
    space.add_line((0, -5), (0, 40))
    space.add_line((-5, 3), (40, 3), {"linetype": "CENTER"})
    space.doc.layers.add("axes", linetype="DASHDOT")
    space.doc.layers.add("frame").off()
    for layer in ("axes", "frame"):
        space.add_circle((9, 3), 20, {"layer": layer})
    space.add_text("R3")
    space.add_linear_dim((0, 20), (0, 0), (30, 10)).render()
    space.add_hatch().paths.add_polyline_path([(0, 0), (5, 0), (5, 5)])


def nested(space):
    inner = space.doc.blocks.new("inner", base_point=(1, 2))
    inner.add_lwpolyline([(x / 2 + 1, z / 2 + 2, b) for x, z, b in STEP_BEHIND], "xyb")
    outer = space.doc.blocks.new("outer")
    outer.add_blockref("inner", (0, 7), {"xscale": -2, "yscale": 2, "rotation": 90})
    space.add_blockref("outer", (-7, 0), {"rotation": -90})


def mirrored_arcs(space):
    for start, end in [((0, 0), (9, 0)), ((12, 3), (12, 6)), ((16, 10), (30, 10))]:
        space.add_line(start, end)
    space.add_arc((-9, 3), 3, 180, 270, dxfattribs=BEHIND)
    space.add_ellipse((16, 6), (0, 4), 1.0, 1.5 * math.pi, 2 * math.pi, BEHIND)


DRAWINGS = {
    "entities": step_entities,
    "small gaps": lambda space: step_entities(space, gap=0.002),
    "polyline": lambda space: space.add_lwpolyline(STEP_BULGES, "xyb"),
    "old polyline": lambda space: space.add_polyline2d(STEP_BULGES, "xyb"),
    "mirrored": lambda space: space.add_lwpolyline(STEP_BEHIND, "xyb", dxfattribs=BEHIND),
    "mirrored arcs": mirrored_arcs,
    "xz": lambda space: space.add_lwpolyline(
        STEP_BULGES, "xyb", dxfattribs={"extrusion": (0, -1, 0), "elevation": 5}
    ),
    "annotated": annotated,
    "blocks": nested,
}


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_gives_the_same_points_as_a_table(table, drawing, name):
    same(read_profile(drawing(DRAWINGS[name])), read_profile(table(STEP)))


def test_old_and_binary_drawings(table, drawing):
    expected = read_profile(table(STEP))
    same(read_profile(drawing(step_entities, fmt="bin")), expected)
    same(read_profile(drawing(step_entities, 0, "R12"), 1.0), expected)


def test_a_block_in_a_drawing_with_or_without_its_side_on_the_axis(table, drawing):
    for axis in ([], [(0, 30), (0, 0)], [(0, 50), (0, -9)]):

        def block(space, axis=axis):
            step_entities(space)
            lines(space, [(30, 10), (30, 30), (0, 30)])
            lines(space, axis)

        same(read_profile(drawing(block), side="upper"), read_profile(table(STEP)))


def test_a_line_on_the_axis_counts_where_the_section_needs_it(drawing):
    stepped = [(-9, 0), (0, 0), (0, 4), (9, 4)]
    same(read_profile(drawing(lambda space: lines(space, stepped))), stepped)
    open_top = [(0, 4), (0, 0), (9, 0), (9, 4)]
    assert area(read_outline(drawing(lambda space: lines(space, open_top)))) == 36


def stretched_circle(space):
    space.doc.blocks.new("round").add_circle((0, 0), 1)
    space.add_blockref("round", (30, 0), {"xscale": 20, "yscale": 4})


def ellipse_as_spline(space):
    ellipse = space.add_ellipse((30, 0), (20, 0), 0.2)
    space.add_spline().apply_construction_tool(
        ezdxf.math.rational_bspline_from_ellipse(ellipse.construction_tool())
    )
    space.delete_entity(ellipse)


@pytest.mark.parametrize(
    "draw",
    [lambda space: space.add_ellipse((30, 0), (20, 0), 0.2), stretched_circle, ellipse_as_spline],
)
def test_an_ellipse_however_it_is_drawn(drawing, draw):
    points = read_outline(drawing(draw))
    same(np.hypot(*((points - (30, 0)) / (20, 4)).T), 1.0)
    assert turns(np.vstack([points, points[:2]])).max() <= 2
    assert area(points) == pytest.approx(80 * math.pi, rel=1e-3)
    assert len(points) < 400


def test_a_circle_is_an_outline(drawing):
    points = read_outline(drawing(lambda space: space.add_circle((9, 0), 5)))
    assert area(points) == pytest.approx(90 * 25 * math.sin(math.radians(2)), rel=1e-12)


@pytest.mark.parametrize("tangents", [{}, {"start_tangent": (1, 0), "end_tangent": (0.6, 0.8)}])
def test_a_spline_through_fit_points_is_the_one_that_cad_draws(drawing, tangents):
    fit = [(0, 0), (10, 1), (16, 8), (25, 6), (40, 9)]
    points = read_profile(drawing(lambda space: space.add_spline(fit, dxfattribs=tangents)))
    spline = ezdxf.math.fit_points_to_cad_cv(fit, list(tangents.values()) or None)
    exact = shapely.LineString([point.vec2 for point in spline.approximate(4000)])
    assert shapely.distance(exact, shapely.points(points)).max() < 1e-4
    assert np.abs(turns(points)).max() <= 2


def test_units_of_a_drawing(table, drawing, tmp_path):
    expected = read_profile(table(STEP))
    same(read_profile(drawing(step_entities, units=1)), 25.4 * expected)
    for units, cause in [(0, "states no unit"), (6, "metres, the drawing is 30 m across")]:
        with pytest.raises(FlowstressError, match=f'{cause}.*unit = "mm"'):
            read_profile(path := drawing(step_entities, units))
        same(read_profile(path, 1.0), expected)
    with pytest.raises(FlowstressError, match="in inches, but the case's unit is 1 mm"):
        read_profile(drawing(step_entities, units=1), 1.0)
    with r12writer(tmp_path / "bare.dxf") as bare:
        bare.add_line((0, 0), (5, 1))
    with pytest.raises(FlowstressError, match="states no unit"):
        read_profile(tmp_path / "bare.dxf")


def endless(space):
    space.doc.blocks.new("loop").add_blockref("loop", (0, 0))
    space.add_blockref("loop", (0, 0))


def crowded(space):
    space.doc.blocks.new("empty")
    space.add_blockref("empty", (0, 0)).grid((1000, 1000), (1, 1))


@pytest.mark.parametrize(
    ("draw", "kind", "cause"),
    [
        (lambda s: step_entities(s, gap=0.2), DrawnError, "3 separate lines.*gap of 0.2 mm"),
        (lambda s: (step_entities(s), s.add_circle((5, 9), 1)), DrawnError, "2 separate lines"),
        (
            lambda s: (step_entities(s), s.add_line((9, 0), (9, -5))),
            DrawnError,
            "branches at x = 9",
        ),
        (lambda s: lines(s, [(0, 0), (9, 0), (5, 5), (5, -5)]), DrawnError, "LINE #.*crosses"),
        (lambda s: s.add_lwpolyline([(5, 0), (9, 0), (5, 0), (1, 4)]), DrawnError, "branches|back"),
        (lambda s: s.add_text("die"), FlowstressError, "holds TEXT"),
        (lambda s: s.add_line((0, 0), (0, 9)), FlowstressError, "but points or the axis"),
        (lambda s: s.add_line((3, 3), (3, 3)), FlowstressError, "but points or the axis"),
        (lambda s: s.add_line((0, 0, 0), (5, 5, 5)), FlowstressError, "XY or XZ plane"),
        (lambda s: s.add_line((0, 0), (math.nan, 5)), FlowstressError, "LINE #.*not finite"),
        (endless, FlowstressError, "holds itself"),
        (crowded, FlowstressError, "limit of 100,000 entities"),
        (lambda s: [s.add_circle((0, 0), r) for r in range(200)], FlowstressError, "20,000 points"),
    ],
)
def test_a_faulty_drawing_is_refused(drawing, draw, kind, cause):
    with pytest.raises(kind, match=rf"die\.dxf.*(?:{cause})"):
        read_profile(drawing(draw))


def test_files_that_are_missing_damaged_or_too_large(table, drawing, tmp_path):
    whole = drawing(step_entities).read_bytes()
    for name, content, cause in [
        ("cut.dxf", whole[: len(whole) // 2], "not a DXF drawing"),
        ("words.dxf", b"x_mm,z_mm", "not a DXF drawing"),
        ("die.dwg", b"AC1032", "save it as one of them"),
        ("large.dxf", bytes(FILE_LIMIT + 1), "limit of 10 MB"),
    ]:
        (tmp_path / name).write_bytes(content)
        with pytest.raises(FlowstressError, match=cause):
            read_profile(tmp_path / name)
    with pytest.raises(FlowstressError, match="no such file"):
        read_profile(tmp_path / "absent.csv")
    with pytest.raises(FlowstressError, match="limit of 20,000 points"):
        read_profile(table([(i / 100, i % 2, 0) for i in range(POINT_LIMIT + 1)]))


def test_a_table_is_read_without_the_libraries_for_drawings_and_pictures(table):
    script = (
        "import sys; from flowstress.fem_examples.forging.drawings import read_profile; "
        "read_profile(sys.argv[1]); print({'ezdxf', 'matplotlib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, table(STEP)], text=True)
    assert printed.strip() == "set()"


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.lists(
        st.tuples(st.integers(2, 40), st.integers(-85, 85), st.integers(0, 4)),
        min_size=2,
        max_size=7,
        unique_by=lambda side: side[1],
    ),
    st.integers(0, 1000),
)
def test_any_filleted_profile_has_its_length_and_equals_its_drawing(tmp_path_factory, sides, seed):
    lengths, degrees, eighths = np.array(sides, float).T
    directions = np.exp(1j * np.radians(degrees))
    corners, angles = np.cumsum([0, *lengths * directions]), np.radians(np.diff(degrees))
    reaches = eighths[1:] / 8 * np.minimum(lengths[:-1], lengths[1:])
    radii = reaches / np.tan(np.abs(angles) / 2)
    rows = list(zip(corners.real, corners.imag, [0, *radii, 0], strict=True))
    folder = tmp_path_factory.mktemp("profile")
    points = read_profile(write_table(folder, rows[:: 1 if seed % 2 else -1]))
    exact = lengths.sum() + (radii * np.abs(angles) - 2 * reaches).sum()
    assert exact * (1 - 6e-5) <= length(points) <= exact * (1 + 1e-12)
    assert (np.abs(turns(points)) > 2 + 1e-6).sum() <= (radii == 0).sum()

    starts = [0j, *corners[1:-1] + reaches * directions[1:]]
    ends = [*corners[1:-1] - reaches * directions[:-1], corners[-1]]
    pieces = [(a, b, 0.0) for a, b in zip(starts, ends, strict=True)]
    pieces += zip(ends[:-1], starts[1:], np.tan(angles / 4), strict=True)
    shuffler, document = random.Random(seed), ezdxf.new(units=4)
    for start, end, bulge in shuffler.sample(pieces, len(pieces)):
        a, b, bulge = shuffler.choice([(start, end, bulge), (end, start, -bulge)])
        document.modelspace().add_lwpolyline([(a.real, a.imag, bulge), (b.real, b.imag, 0)], "xyb")
    document.saveas(folder / "die.dxf")
    same(read_profile(folder / "die.dxf"), points, 1e-8)


def test_the_shared_dies_are_read(shared):
    paths = sorted(shared("cases/dies").glob("*.csv"))
    assert paths
    for path in paths:
        points, rows = read_profile(path), np.loadtxt(path, delimiter=",", skiprows=1)
        same(points[[0, -1]], rows[[0, -1], :2])
