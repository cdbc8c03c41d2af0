"""The forging in motion: the data and the pictures that motion.html plays."""

import base64
import zlib
from importlib.resources import files
from typing import Any

import matplotlib
import numpy as np

from flowstress.fem_examples.common.loop import Results
from flowstress.fem_examples.common.workpiece import ORIGIN
from flowstress.fem_examples.reports.frames import Frame, read_frames
from flowstress.fem_examples.reports.pressing import draw_load
from flowstress.fem_examples.reports.scene import COLOURS, Scene, View
from flowstress.fem_examples.reports.sections import FIELDS, significant
from flowstress.plugin.page import Page, new_figure, picture
from flowstress.plugin.units import ZERO_CELSIUS

# A colour scale leaves out this share of the nodes at each end: a die's edge has extremes that
# would leave the rest one colour.
_OFF_SCALE = 0.005
# The strain rate's scale suits this share of the frames: under a die's first touch, it soars.
_USUAL_FRAMES = 0.75
# A field that varies by less than this share of its size is uniform.
_UNIFORM = 1e-6


def add_motion(page: Page, results: Results, scene: Scene) -> None:
    history = results.history
    frames = read_frames(results.folder, history, scene.close_up) if results.folder else []
    if len(frames) < 2:
        return
    points = np.vstack([frame.points for frame in frames])
    view = scene.close_up or View.around(points, scene.mirrored)
    firsts = np.vstack([frame.fields[ORIGIN][:, :2] for frame in frames])
    extents = [(x.min(axis=0), np.ptp(x, axis=0)) for x in (points, firsts)]
    scales = _scales(frames)
    curve, markers = _load_curve(results, [frame.row for frame in frames])
    dies = scene.die_outlines(view, (0.0, history["stroke_mm"].max()))
    motion = {
        "view": view,
        "mirrored": scene.mirrored,
        "colours": COLOURS,
        "dies": [[outline.round(4).tolist() for outline in die] for die in dies],
        "extents": np.array(extents).tolist(),
        "levels": [levels.tolist() for levels in scene.flow_levels()],
        "fields": [_legend(name, *scale) for name, scale in scales.items()],
        "frames": [_about(*both, results) for both in zip(frames, markers, strict=True)],
        "arrays": _text(zlib.compress(b"".join(_packed(f, extents, scales) for f in frames))),
    }
    page.heading("In motion")
    page.embed(
        (files(__package__) / "motion.html").read_text(encoding="utf-8"),
        motion=motion,
        curve=_text(curve),
        thinned=any(frame.thinned for frame in frames),
    )


def _scales(frames: list[Frame]) -> dict[str, tuple[float, float]]:
    """The ends of each field's colours, the same in every frame."""
    scales = {}
    for name in filter(frames[0].fields.__contains__, FIELDS):
        ends = [np.quantile(f.fields[name], [_OFF_SCALE, 1.0 - _OFF_SCALE]) for f in frames]
        lows, highs = np.transpose(ends)
        share = _USUAL_FRAMES if name == "plastic_strain_rate" else 1.0
        low, high = float(lows.min()), float(np.quantile(highs, share) or highs.max())
        if high - low > _UNIFORM * abs(high):
            scales[name] = low, high
    return scales or {"plastic_strain": (0.0, 1.0)}


def _legend(name: str, low: float, high: float) -> dict[str, Any]:
    title, colours = FIELDS[name]
    ticks = np.linspace(low, high, 5) - ZERO_CELSIUS * (name == "temperature_K")
    decimals = 2 - int(np.floor(np.log10(high - low)))
    return {
        "title": title,
        "ticks": [significant(round(tick, decimals) + 0.0, 6) for tick in ticks],
        "colours": _text(matplotlib.colormaps[colours](np.arange(256), bytes=True).tobytes()),
    }


def _load_curve(results: Results, rows: list[int]) -> tuple[bytes, list[list[float]]]:
    """The picture, and where each row is on it, in percent from its lower left corner."""
    figure, (axis,) = new_figure(size=(3.9, 3.1))
    draw_load(axis, results)
    content = picture(figure)
    places = np.column_stack([results.history[key][rows] for key in ("stroke_mm", "force_kN")])
    shares = (axis.transData - figure.transFigure).transform(places)
    return content, (100.0 * shares).round(2).tolist()


def _about(frame: Frame, marker: list[float], results: Results) -> dict[str, Any]:
    time, stroke, force = (
        results.history[k][frame.row] for k in ("time_s", "stroke_mm", "force_kN")
    )
    return {
        "nodes": len(frame.points),
        "cells": len(frame.cells),
        "stroke": float(stroke),
        "marker": marker,
        "label": f"Stroke {significant(stroke, 4)} mm, load {significant(force, 4)} kN, "
        f"time {significant(time, 4)} s",
    }


def _packed(
    frame: Frame,
    extents: list[tuple[np.ndarray, np.ndarray]],
    scales: dict[str, tuple[float, float]],
) -> bytes:
    """In 16 bits the cells, x, z and the billet's x and z; then each field in 8, to an even end."""
    places = zip((frame.points, frame.fields[ORIGIN][:, :2]), extents, strict=True)
    arrays = [frame.cells.astype("<u2")]
    arrays += [_quantised((x - start) / span, "<u2").T for x, (start, span) in places]
    arrays += [
        _quantised((frame.fields[name] - low) / (high - low), "u1")
        for name, (low, high) in scales.items()
    ]
    content = b"".join(array.tobytes() for array in arrays)
    return content + bytes(len(content) % 2)


def _quantised(shares: np.ndarray, kind: str) -> np.ndarray:
    return (shares.clip(0.0, 1.0) * np.iinfo(kind).max).round().astype(kind)


def _text(content: bytes) -> str:
    return base64.b64encode(content).decode()
