"""What ML-Agents' C# package gives a Unity game, for a game in Python. It needs no PyTorch."""

from rollick.core.environment import GameClosed
from rollick.core.statistics import Aggregation
from rollick.sdk.academy import Academy, Area
from rollick.sdk.actuators import Action, Actuator, KeyboardActuator
from rollick.sdk.agent import Agent
from rollick.sdk.geometry import Pose
from rollick.sdk.group import Group
from rollick.sdk.layouts.bodies import Skeleton
from rollick.sdk.layouts.grid import Grid
from rollick.sdk.layouts.rays import Fan
from rollick.sdk.match3 import Board, Match3Actuator, match3_sensors
from rollick.sdk.recorder import Recorder
from rollick.sdk.sensors import (
    AttributeSensor,
    BufferSensor,
    CameraSensor,
    Sensor,
    Stacked,
    VectorSensor,
)
from rollick.sdk.spatial import Axis, Body, BodySensor, Collider, GridSensor, Hit, RaySensor
from rollick.sdk.values import one_hot

__all__ = [
    "Academy",
    "Action",
    "Actuator",
    "Agent",
    "Aggregation",
    "Area",
    "AttributeSensor",
    "Axis",
    "Board",
    "Body",
    "BodySensor",
    "BufferSensor",
    "CameraSensor",
    "Collider",
    "Fan",
    "GameClosed",
    "Grid",
    "GridSensor",
    "Group",
    "Hit",
    "KeyboardActuator",
    "Match3Actuator",
    "Pose",
    "RaySensor",
    "Recorder",
    "Sensor",
    "Skeleton",
    "Stacked",
    "VectorSensor",
    "match3_sensors",
    "one_hot",
]
