"""The dies of an operation: read, brought to the billet, and checked for their stroke."""

from typing import NamedTuple

import numpy as np
import shapely

from flowstress.fem_examples.common.shapes import Shape
from flowstress.fem_examples.forging import closing
from flowstress.fem_examples.forging.drawings import DrawnError
from flowstress.fem_examples.forging.profile_dies import (
    FLAT_REACH,
    LOWER,
    UPPER,
    Die,
    ProfileDies,
    rounded,
)
from flowstress.plugin.settings import Setting

# Rounding takes at most the first of these many finest cells off a sharp edge, and reaches at most
# the second along its sides.
_ROUNDING = 0.8, 5.0
# Shut dies may squeeze the metal by this share, which takes a pressure of about 0.5% of K.
_MOST_SQUEEZE = 0.005


class Tooling(NamedTuple):
    """The dies at first touch, with the billet between them."""

    upper: Die
    lower: Die
    billet: np.ndarray
    operation: Setting
    ram: Die | None = None
    """What a flat upper die is cut down to, if it is to slide in a container or on a mandrel."""

    @classmethod
    def of(
        cls, faces: list[np.ndarray | None], outline: np.ndarray, shape: Shape, operation: Setting
    ) -> "Tooling":
        billet, size = np.vstack([outline, outline[:1]]), float(np.ptp(outline, axis=0).max())
        dies = []
        for key, face, side in zip(("upper", "lower"), faces, (UPPER, LOWER), strict=True):
            whole = _whole(face, size, shape, operation[key])
            die = Die.of(whole, side, size)
            if not die.solid.is_valid:
                cause = "the die's body, which goes straight back from both ends, crosses its face"
                raise _drawn(operation[key], f"{cause}; draw it further", {key: die.border})
            room = closing.headroom(*(die.border, billet)[:: int(side)])
            if not np.isfinite(room) or (
                face is not None and outline[:, 0].max() <= face[:, 0].min()
            ):
                lines = {key: die.face if face is None else face, "billet": billet}
                raise _drawn(operation[key], "this die passes by the billet", lines)
            dies.append(die.moved(-side * room))
        tooling = cls(dies[0], dies[1], billet, operation)
        if faces[0] is None and faces[1] is not None:
            return tooling._replace(ram=tooling._fitted_ram())
        return tooling

    @property
    def pair(self) -> tuple[Die, Die]:
        """The dies as they could meet each other."""
        return self.ram or self.upper, self.lower

    def stroke(self) -> float:
        operation, (upper, lower) = self.operation, self.pair
        if ("stroke" in operation) == ("gap" in operation):
            raise operation.error("give either stroke or gap")
        room = closing.headroom(upper.border, lower.border)
        if room <= 0.0:
            raise self._error(operation, "the dies meet before they both touch the billet", room)
        if "stroke" in operation:
            if (stroke := operation["stroke"].positive("mm")) >= room:
                cause = f"the dies meet after {room:.4g} mm; give a shorter stroke"
                raise self._error(operation["stroke"], cause, room)
            return stroke
        found = closing.stroke_to_gap(upper, lower, operation["gap"].positive("mm"))
        if found is None:
            first = closing.gap_after(upper, lower, 0.0)
            cause = f"the dies cannot reach this gap; they are {first:.4g} mm apart at first touch"
            raise self._error(operation["gap"], f"{cause}, so give another gap or a stroke", 0.0)
        return found

    def check_room(self, stroke: float, volume: float, shape: Shape) -> None:
        """For a press that nothing stops."""
        upper, lower = self.pair
        room = closing.closed_volume(upper.moved(-stroke), lower, shape, self.billet)
        if room < (1.0 - _MOST_SQUEEZE) * volume:
            raise self._error(
                self.operation["gap" if "gap" in self.operation else "stroke"],
                f"the dies cannot close this far: they leave no way out, and room for only "
                f"{room / volume:.1%} of the billet; stop sooner, or give a force_limit",
                stroke,
            )

    def dies(self, height: float, finest: float) -> ProfileDies:
        """With their sharp edges rounded to the scale of the `finest` cell."""
        size, depths = float(np.ptp(self.billet, axis=0).max()), np.multiply(_ROUNDING, finest)
        upper, lower = (
            Die.of(rounded(die.face, die.side, *depths), die.side, size)
            for die in (self.upper, self.lower)
        )
        return ProfileDies(upper, lower, height, self.pair)

    def _fitted_ram(self) -> Die | None:
        level, reach = self.upper.face[0, 1], self.upper.face[-1, 0]
        across = shapely.LineString([(-reach, level), (reach, level)])
        openings = shapely.get_parts(across.difference(self.lower.solid))
        middle = self.billet[self.billet[:, 1].argmax()]
        opening = min(openings, key=shapely.Point(middle).distance)
        left, _, right, _ = opening.bounds
        if left <= -reach and right >= reach:
            return None
        return Die.of(np.array([[left, level], [right, level]]), UPPER, np.ptp(self.billet))

    def _error(self, setting: Setting, cause: str, stroke: float) -> DrawnError:
        """With a picture of the dies after this `stroke`."""
        upper, lower = self.pair[0].moved(-stroke), self.lower
        nearest = shapely.get_coordinates(shapely.shortest_line(upper.solid, lower.solid))
        shaped = [die.face[:, 0] for die in (upper, lower) if len(die.face) > 2]
        reach = 1.2 * max(np.abs(x).max() for x in (*shaped, self.billet[:, 0]))
        far = np.array([reach, closing.NEARBY * np.ptp(self.billet)])
        faces = [die.face.clip(-far, far) for die in (upper, lower)]
        lines = {"upper die": faces[0], "lower die": faces[1], "billet": self.billet}
        return _drawn(setting, cause, lines, nearest[:1].clip(-far, far))


def _whole(face: np.ndarray | None, size: float, shape: Shape, setting: Setting) -> np.ndarray:
    """A profile that lies at x ≥ 0 is half of a die. Only the half can touch a half billet."""
    if face is None:
        return np.array([[-1.0, 0.0], [1.0, 0.0]]) * FLAT_REACH * size
    if face[:, 0].min() < 0.0:
        if shape.axisymmetric:
            cause = "a revolved profile needs x ≥ 0; draw only its half from the axis outward"
            raise _drawn(setting, cause, {"profile": face}, face[[face[:, 0].argmin()]])
        return face
    if face[0, 0] > 0.0:
        # The two sides of an opening are joined far behind it, where no metal gets to.
        behind = np.abs(face[:, 1]).max() + FLAT_REACH * size
        z = behind if setting.key.endswith("upper") else -behind
        face = np.vstack([[0.0, z], [face[0, 0], z], face])
    face = face[np.flatnonzero(face[:, 0])[0] - 1 :]
    return np.vstack([face[:0:-1] * [-1.0, 1.0], face])


def _drawn(
    setting: Setting, cause: str, lines: dict[str, np.ndarray], marks: np.ndarray | tuple = ()
) -> DrawnError:
    return DrawnError(str(setting.error(cause)), lines, marks)
