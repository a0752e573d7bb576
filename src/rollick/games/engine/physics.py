"""The physics of boxes that turn only about y and spheres that do not spin, in all areas."""

import math
from typing import Any, TypeAlias

import numpy as np

from rollick.core.steps import Array, Flags
from rollick.games.engine.vectors import (
    Vector,
    beyond,
    compiled,
    dot,
    length,
    load,
    plus,
    product,
    scaled,
    store,
    yawed,
)

TICK = 0.02
FRICTION = 1.2
"""The friction between boxes is twice the nominal 0.6, as Unity's recordings show."""
_PASSES, _TOUCH, _MARGIN, _SLOWEST_BOUNCE = 3, 0.01, 0.6, 2

_VECTORS = ("position", "velocity", "half", "mobility", "push", "colour")
_NUMBERS = ("radius", "yaw", "cos", "sin", "turn", "drag", "grip", "bounce")
BODY = np.dtype(
    [
        *((name, float, 3) for name in _VECTORS),
        *((name, float) for name in _NUMBERS),
        ("tag", np.int64),
        ("touching", np.uint64),
        ("solid", bool),
        ("active", bool),
    ],
    align=True,
)
"""The state of one body. `World` describes the fields."""
_CONTACT = np.dtype(
    [
        ("one", np.int64),
        ("other", np.int64),
        ("normal", float, 3),
        ("offset", float),
        ("friction", float),
        ("touched", bool),
    ],
    align=True,
)
Body: TypeAlias = Any


@compiled
def step(bodies: Array, running: Flags, gravity: Array) -> None:
    """Advance bodies (areas, bodies) by a tick where `running`, under each area's gravity (3,)."""
    contacts = np.empty(bodies.shape[1] ** 2, _CONTACT)
    for area in range(len(bodies)):
        for body in bodies[area]:
            body.touching = 0
        if running[area]:
            _step_area(bodies[area], load(gravity[area]), contacts)


@compiled
def separation(
    centre: Vector, half: Vector, cos: float, sin: float, other: Body
) -> tuple[float, Vector]:
    """The gap between a box and a body, and the direction from the body to the box."""
    apart = plus(centre, other.position, -1)
    if other.radius:
        gap, away = _sphere_gap(scaled(apart, -1), other.radius, half, cos, sin)
        return gap, scaled(away, -1)
    gap, normal = abs(apart[1]) - half[1] - other.half[1], (0.0, math.copysign(1, apart[1]), 0.0)
    right, ahead = (cos, 0.0, -sin), (sin, 0.0, cos)
    its_right, its_ahead = (other.cos, 0.0, -other.sin), (other.sin, 0.0, other.cos)
    for axis in (right, ahead, its_right, its_ahead):
        own = half[0] * abs(dot(axis, right)) + half[2] * abs(dot(axis, ahead))
        its = other.half[0] * abs(dot(axis, its_right)) + other.half[2] * abs(dot(axis, its_ahead))
        along = dot(apart, axis)
        if abs(along) - own - its > gap:
            gap, normal = abs(along) - own - its, scaled(axis, math.copysign(1, along))
    return gap, normal


@compiled
def _sphere_gap(
    centre: Vector, radius: float, half: Vector, cos: float, sin: float
) -> tuple[float, Vector]:
    """The gap and the direction between a sphere and a box that is centred on the origin."""
    local = yawed(centre, cos, -sin)
    offset = beyond(local, half)
    distance = length(offset)
    if distance < 1e-8:  # Its centre is inside, and the nearest side is the way out.
        x, z = half[0] - abs(local[0]), half[2] - abs(local[2])
        side = (math.copysign(x < z, local[0]), 0.0, math.copysign(x >= z, local[2]))
        return -min(x, z) - radius, yawed(side, cos, sin)
    return distance - radius, yawed(scaled(offset, 1 / distance), cos, sin)


@compiled
def _gap(one: Body, other: Body) -> tuple[float, Vector]:
    if one.radius:
        apart, reach = plus(one.position, other.position, -1), one.radius + other.radius
        return _sphere_gap(apart, reach, load(other.half), other.cos, other.sin)
    return separation(load(one.position), load(one.half), one.cos, one.sin, other)


@compiled
def _moves(body: Body) -> bool:
    return bool(body.active and body.mobility[0])


@compiled
def _step_area(bodies: Array, gravity: Vector, contacts: Array) -> None:
    for body in bodies:
        if _moves(body):
            _accelerate(body, gravity)
    found = contacts[: _find_contacts(bodies, contacts)]
    for _ in range(_PASSES):
        for contact in found:
            if bodies[contact.one].solid and bodies[contact.other].solid:
                _resolve(bodies[contact.one], bodies[contact.other], contact)
    for body in bodies:
        if _moves(body):
            store(body.position, plus(body.position, body.velocity, TICK))
    for contact in found:
        one, other = bodies[contact.one], bodies[contact.other]
        if contact.touched or _gap(one, other)[0] < _TOUCH:
            one.touching |= np.uint64(1) << np.uint64(contact.other)
            other.touching |= np.uint64(1) << np.uint64(contact.one)


@compiled
def _accelerate(body: Body, gravity: Vector) -> None:
    """Update a body's velocity. A push goes along its heading from before this tick's turn."""
    pushed = plus(plus(body.velocity, yawed(body.push, body.cos, body.sin), 1), gravity, TICK)
    kept = max(0, 1 - body.drag * TICK)
    store(body.velocity, product(pushed, (kept, kept * (body.mobility[1] > 0), kept)))
    if body.turn:
        body.yaw += body.turn
        body.cos, body.sin = math.cos(math.radians(body.yaw)), math.sin(math.radians(body.yaw))


@compiled
def _find_contacts(bodies: Array, contacts: Array) -> int:
    """List the pairs that could touch in this tick. Fixed bodies come last, and so prevail."""
    count = 0
    for against_movers in (True, False):
        for i in range(len(bodies)):
            if not _moves(bodies[i]):
                continue
            one = bodies[i]
            reach = TICK * length(one.velocity) + _MARGIN
            for j in range(i + 1 if against_movers else 0, len(bodies)):
                other = bodies[j]
                if not other.active or _moves(other) != against_movers:
                    continue
                gap, normal = _gap(one, other)
                if gap < reach + TICK * length(other.velocity):
                    contact = contacts[count]
                    count += 1
                    contact.one, contact.other = i, j
                    contact.friction, contact.touched = 0, False
                    contact.offset = gap - dot(normal, plus(one.position, other.position, -1))
                    store(contact.normal, normal)
    return count


@compiled
def _resolve(one: Body, other: Body, contact: Any) -> None:
    """Let two bodies close no more than their gap in this tick, so that nothing can tunnel."""
    normal = load(contact.normal)
    one_way, other_way = product(normal, one.mobility), product(normal, other.mobility)
    give = dot(plus(one_way, other_way, 1), normal)
    if give < 1e-9:
        return
    gap = contact.offset + dot(normal, plus(one.position, other.position, -1))
    if gap < 0:
        store(one.position, plus(one.position, one_way, -gap / give))
        store(other.position, plus(other.position, other_way, gap / give))

    closing = -dot(plus(one.velocity, other.velocity, -1), normal)
    excess, bounce = closing - max(gap, 0) / TICK, max(one.bounce, other.bounce)
    if excess > 0:
        bounces = bounce > 0 and closing > _SLOWEST_BOUNCE
        impulse = (closing * (1 + bounce) if bounces else excess) / give
        _exchange(one, other, normal, impulse)
        contact.friction += FRICTION * one.grip * other.grip * impulse
        contact.touched = True

    relative = plus(one.velocity, other.velocity, -1)
    slip = plus(relative, normal, -dot(relative, normal))
    way = scaled(slip, 1 / length(slip))
    give = dot(product(way, way), plus(one.mobility, other.mobility, 1))
    if contact.friction and give > 1e-9:
        impulse = min(contact.friction, length(slip) / give)
        _exchange(one, other, way, -impulse)
        contact.friction -= impulse


@compiled
def _exchange(one: Body, other: Body, way: Vector, impulse: float) -> None:
    store(one.velocity, plus(one.velocity, product(way, one.mobility), impulse))
    store(other.velocity, plus(other.velocity, product(way, other.mobility), -impulse))
