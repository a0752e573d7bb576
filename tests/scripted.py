"""An environment whose areas play one of `arenas`' games."""

import itertools
from collections import defaultdict

import numpy as np
from arenas import episodes

from rollick.core.specs import ActionSpec, BehaviorSpec, SensorSpec
from rollick.core.steps import Decisions, Endings, Step, Team


class Scripted:
    def __init__(self, game, areas=16):
        self.game, self.areas, self.rng = game, areas, np.random.default_rng(0)
        self.results, self.sent_parameters, self.resets = [], [], 0

    def set_parameters(self, parameters):
        self.sent_parameters.append(parameters)

    def parameter(self, name, default):
        sampler = self.sent_parameters[-1].get(name)
        return sampler.draw(self.rng, 1)[0] if sampler else default

    def reset(self):
        self.resets += 1
        self.slots, self.free, self.fresh = {}, [], itertools.count()
        self.plays = [
            episodes(self.game, self.rng, self.parameter, self.results) for _ in range(self.areas)
        ]
        self.reports = list(map(next, self.plays))

    def receive(self):
        self.asked, ended = defaultdict(list), defaultdict(list)
        for area, reports in enumerate(self.reports):
            for report in reports:
                agent, team = (
                    (area, report.player),
                    Team(report.player.behavior, report.player.team),
                )
                if not (first := agent not in self.slots) and report.done:
                    ended[team].append((area, report, self.slots.pop(agent), report.interrupted))
                elif not report.done:
                    if first:
                        self.slots[agent] = self.free.pop() if self.free else next(self.fresh)
                    self.asked[team].append((area, report, self.slots[agent], first))
        self.free += [row[2] for rows in ended.values() for row in rows]
        return {
            team: step(self.asked.get(team), ended.get(team))
            for team in sorted({*self.asked, *ended})
        }

    def send(self, actions):
        chosen = [{} for _ in self.plays]
        for team, rows in self.asked.items():
            for (area, report, *_), (choice,) in zip(rows, actions[team].discrete, strict=True):
                chosen[area][report.player] = choice
        self.reports = [play.send(x) for play, x in zip(self.plays, chosen, strict=True)]

    def take_statistics(self):
        return []


def step(asked, ended):
    player = (asked or ended)[0][1].player
    sensors = (SensorSpec("seen", (player.observations,)),)
    decisions = asked and Decisions(*columns(asked), np.ones((len(asked), player.choices), bool))
    spec = BehaviorSpec(sensors, ActionSpec(branches=(player.choices,)))
    return Step(spec, decisions, ended and Endings(*columns(ended)))


def columns(rows):
    areas, reports, slots, flags = zip(*rows, strict=True)
    players, seen, rewards, group_rewards, *_ = zip(*reports, strict=True)
    groups = [p.grouped * (1 + 2 * area + p.team) for area, p in zip(areas, players, strict=True)]
    rewards = np.float32([rewards, group_rewards])
    slots = np.array(slots)
    return slots, slots, (np.float32(seen),), *rewards, np.array(groups), np.array(flags)
