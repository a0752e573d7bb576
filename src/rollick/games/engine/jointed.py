"""Jointed bodies on MuJoCo. Unity's coordinates are used as they are, with y up."""

from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from numpy.typing import ArrayLike

from rollick.core.state import Stateful
from rollick.core.steps import Array, Ints
from rollick.core.system.extras import require
from rollick.games.engine import colours
from rollick.games.engine.render import PROP
from rollick.sdk.geometry import Y, compose, matrices, turn

mujoco = require("mujoco", extra="mujoco")

_FROM_MUJOCO, _TO_MUJOCO = [1, 2, 3, 0], [3, 0, 1, 2]
_FREE = 7
"""How many numbers hold the position and rotation of a root that is not fixed."""


class Hinge(NamedTuple):
    """A joint with one axis. Its range is in degrees, and with no range it turns freely."""

    axis: ArrayLike
    low: float = 0
    high: float = 0


class BodyPart(NamedTuple):
    """One rigid part of a jointed body, in its starting pose.

    It is a box of `size`, grown by `radius`. So a size of (0, 1, 0) makes a capsule.

    Attributes:
        yaw: Degrees by which its box and its hinges are turned about y.
        parent: An index among the parts before it. The first part has none.
        anchor: Where its hinges are.
    """

    centre: ArrayLike
    size: ArrayLike
    radius: float
    mass: float
    parent: int = 0
    anchor: ArrayLike | None = None
    hinges: Sequence[Hinge] = ()
    yaw: float = 0


class Drive(NamedTuple):
    """The motor of every hinge: its spring, its damper, and the most torque that it gives."""

    spring: float
    damper: float
    most: float


class Figure(Stateful):
    """One jointed body for each area. Its arrays are (areas, parts, ...), in world space."""

    state_attributes = ("angles", "speeds", "position", "rotation", "velocity", "spin", "grounded")

    def __init__(
        self,
        areas: int,
        parts: Sequence[BodyPart],
        tick: float,
        drive: Drive | None,
        walls: float = 0,
    ) -> None:
        """Build the body. With no `drive`, it hangs from its first part's anchor, with no floor."""
        self._parts, self._drive = parts, drive
        self._model = mujoco.MjModel.from_xml_string(_describe(parts, tick, drive, walls))
        self._data = mujoco.MjData(self._model)
        self._bodies = [self._model.body(str(index)).id for index in range(len(parts))]
        self.angles = np.tile(self._model.qpos0, (areas, 1))
        self.speeds = np.zeros((areas, self._model.nv))
        self.position, self.velocity, self.spin = np.zeros((3, areas, len(parts), 3))
        self.rotation = np.zeros((areas, len(parts), 4))
        self.grounded = np.zeros((areas, len(parts)), np.bool_)

    def stand(self, areas: Ints, rotations: Array | None = None) -> None:
        """Put the body of these areas into its starting pose, at rest."""
        self.angles[areas], self.speeds[areas] = self._model.qpos0, 0
        if rotations is not None:
            self.angles[areas, 3:_FREE] = rotations[:, _TO_MUJOCO]
        self._read(areas)
        self.grounded[areas] = False

    def play(
        self,
        ticks: int,
        gravity: Array,
        top_spin: float,
        targets: Array | None = None,
        strengths: Array | None = None,
        torques: Array | None = None,
    ) -> None:
        """Simulate some ticks in every area.

        Targets (-1..1) and strengths (0..1) are per hinge, and torques per part.
        """
        model, data, areas = self._model, self._data, np.arange(len(self.angles))
        settings = [(model.opt.gravity, np.outer(gravity, (0, -1, 0)))]
        if self._drive and targets is not None and strengths is not None:
            low, high = model.actuator_ctrlrange.T
            most = (self._drive.most * strengths)[..., None]
            settings += [(data.ctrl, low + (targets + 1) / 2 * (high - low))]
            settings += [(model.actuator_forcerange, most * (-1, 1))]
        if torques is not None:
            applied = np.zeros((len(areas), model.nbody, 6))
            applied[:, self._bodies, 3:] = torques
            settings += [(data.xfrc_applied, applied)]
        angles, speeds = data.qpos, data.qvel
        settings += [(angles, self.angles), (speeds, self.speeds)]
        on_floor = np.zeros((len(areas), model.nbody), np.bool_)
        for area in range(len(areas)):
            for setting, values in settings:
                setting[:] = values[area]
            for _ in range(ticks):
                mujoco.mj_step(model, data)
                np.minimum(np.maximum(speeds, -top_spin), top_spin, out=speeds)
            self.angles[area], self.speeds[area] = angles, speeds
            if data.ncon:
                one, other = data.contact.geom.T
                on_floor[area, model.geom_bodyid[other[one == 0]]] = True
        self.grounded[:] = on_floor[:, self._bodies]
        self._read(areas)

    def props(self, area: int) -> Array:
        props = np.zeros(len(self._parts), PROP)
        props["position"], props["colour"] = self.position[area], colours.BLUE
        props["half"] = [np.divide(part.size, 2) for part in self._parts]
        props["radius"] = [part.radius for part in self._parts]
        props["rotation"] = compose(
            self.rotation[area], turn(Y, np.array([p.yaw for p in self._parts], float))
        )
        return props

    def _read(self, areas: Ints) -> None:
        """Work out the parts' poses and velocities from the joints' angles and speeds."""
        model, data, bodies = self._model, self._data, self._bodies
        results = (data.xpos, data.xquat, data.cvel, data.subtree_com)
        columns = [np.empty((len(areas), *result.shape)) for result in results]
        for row, area in enumerate(areas):
            data.qpos[:], data.qvel[:] = self.angles[area], self.speeds[area]
            for update in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_comVel):
                update(model, data)
            for column, result in zip(columns, results, strict=True):
                column[row] = result
        position, rotation, motion, centres = (column[:, bodies] for column in columns)
        spin, at_centre = motion[..., :3], motion[..., 3:]
        self.position[areas], self.rotation[areas] = position, rotation[..., _FROM_MUJOCO]
        self.spin[areas] = spin
        self.velocity[areas] = at_centre + np.cross(spin, position - centres[:, :1])


def _describe(parts: Sequence[BodyPart], tick: float, drive: Drive | None, walls: float) -> str:
    """The body as MJCF. Parts collide with the floor and the walls, but not with each other."""

    def add(parent: ElementTree.Element, tag: str, **values: ArrayLike) -> ElementTree.Element:
        words = {key: " ".join(map(str, np.ravel(x).tolist())) for key, x in values.items()}
        return ElementTree.SubElement(parent, tag, words)

    root = ElementTree.Element("mujoco")
    option = add(root, "option", timestep=tick, gravity=(0, 0, 0), integrator="implicit")
    add(option, "flag", warmstart="disable")
    world, actuators = add(root, "worldbody"), add(root, "actuator")
    if walls:  # The first plane is the floor.
        for normal in np.array([(0, 1, 0), (1, 0, 0), (-1, 0, 0), (0, 0, 1), (0, 0, -1)]):
            at = -walls * normal * (1, 0, 1)
            add(world, "geom", type="plane", size=(0, 0, 1), pos=at, zaxis=normal, contype=0)

    bodies: list[ElementTree.Element] = []
    for index, part in enumerate(parts):
        parent, origin = (bodies[part.parent], parts[part.parent].centre) if bodies else (world, 0)
        bodies.append(body := add(parent, "body", name=index, pos=np.subtract(part.centre, origin)))
        (turned,) = matrices(turn(Y, np.array([part.yaw], float)))
        add(body, "geom", mass=part.mass, conaffinity=0, friction=0.6, **_shape(part, turned))
        if drive and not index:
            add(body, "freejoint")
        for hinge in part.hinges:
            name, place = f"{index}-{len(body)}", np.subtract(part.anchor, part.centre)  # type: ignore[arg-type]
            joint = add(
                body, "joint", name=name, pos=place, axis=turned @ hinge.axis, range=hinge[1:]
            )
            if drive:
                # With this inertia, an explicit damper acts as an implicit one, and stays stable.
                joint.set("armature", str(drive.damper * tick + drive.spring * tick**2))
                servo = add(actuators, "position", joint=name, ctrlrange=np.radians(hinge[1:]))
                servo.attrib.update(kp=str(drive.spring), kv=str(drive.damper), forcerange="-1 1")
    return ElementTree.tostring(root, encoding="unicode")


def _shape(part: BodyPart, turned: Array) -> dict[str, ArrayLike]:
    half = np.divide(part.size, 2)
    if not part.radius:
        return {"type": "box", "size": half}
    if not half.any():
        return {"type": "sphere", "size": part.radius}
    return {"type": "capsule", "size": part.radius, "fromto": [-turned @ half, turned @ half]}


def capsule(radius: float, length: float, axis: int) -> tuple[Array, float]:
    """The size and the radius of a part, from its full length."""
    return np.eye(3)[axis] * max(0, length - 2 * radius), radius
