"""Games whose true score is known. Environment parameters say which traps each one sets."""

import numpy as np

from rollick.core.specs import ActionSpec
from rollick.games.game import Game, Outcome, alone, vector
from rollick.sdk import Action, Agent, Group


class Lottery(Game):
    """Whatever is done, an episode is won with the chance `p`, for `prize`, and else pays 0.

    Its length depends on that outcome. With `stuck`, the first area's fourth episode takes that
    long. At the frame `glitch`, one agent is paid a million. With `endless`, no episode is ended.
    """

    sides, actions = alone("Known", vector(1)), ActionSpec(branches=(2,))

    def __init__(self, areas, seed):
        super().__init__(areas, seed)
        self.wins, self.left, self.begun = np.zeros((3, areas), np.int64)
        self.frame = 0

    def setting(self, name, default=0):
        return self.parameter(name, default, [0])[0]

    def begin(self, areas):
        self.wins[areas] = self.rng.random(len(areas)) < self.setting("p", 0.5)
        lengths = (self.setting("win_length", 1), self.setting("loss_length", 1))
        self.left[areas] = np.where(self.wins[areas], *lengths)
        self.begun[areas] += 1
        if (stuck := self.setting("stuck")) and 0 in areas and self.begun[0] == 4:
            self.left[0] = stuck

    def observe(self, agents):
        return (np.ones((len(agents), 1), np.float32),)

    def act(self, actions):
        self.frame += 1
        self.left -= 1
        over = self.left == 0
        reward = self.setting("prize", 1) * self.wins * over
        reward[-1] += 1e6 * (self.frame == self.setting("glitch"))
        if self.setting("endless"):
            self.begin(np.flatnonzero(over))
            over = np.zeros(self.areas, bool)
        return self.pay(reward, over)

    def pay(self, reward, over):
        return Outcome(reward, over)

    def heuristic(self):
        return self.choosing(np.zeros(len(self.side_of)))


class CrewLottery(Lottery):
    """The same for a group of three. A quarter of the prize is each member's own."""

    sides, seats = alone("Known", vector(1), grouped=True), (0, 0, 0)

    def pay(self, reward, over):
        return Outcome(0.25 * reward.repeat(3), over, 0.75 * reward.repeat(3))


def true_score(p, win_length=1, loss_length=1, prize=1, endless=0, **traps):
    length = p * win_length + (1 - p) * loss_length
    return p * prize * (1000 / length if endless else 1)


class Duellist(Agent):
    """The heuristic plays well, by choosing 1."""

    behavior, branches, decision_period = "Known", (2,), 0

    def __init__(self, team, score):
        super().__init__()
        self.team, self.score = team, score

    def observe(self):
        return [1.0]

    def act(self, action):
        self.score[self.team] += int(action.discrete[0])

    def heuristic(self):
        return Action(discrete=(1,))


def duel(area):
    """Two sides take four turns each. A controller holds the match, and hears of no reset.

    Team 0 wins with the chance `home`, plus a tenth for each good move more than the other's. With
    `wipe_out`, the loser is replaced and never paid. With `respawn`, each side has a second member
    that is replaced at every turn.
    """
    academy, score, turn = area.academy, [0, 0], [int(area.academy.rng.integers(8))]
    groups = [Group(), Group()]

    def spawn(team, tally):
        groups[team].add(agent := area.add(Duellist(team, tally)))
        return agent

    players, extras = [spawn(team, score) for team in (0, 1)], [None, None]

    def finish():
        chance = academy.parameter("home", 0.5) + (score[0] - score[1]) / 10
        loser = int(academy.rng.random() < chance)
        if academy.parameter("wipe_out", 0):
            academy.remove(players[loser])
            players[loser] = spawn(loser, score)
        else:
            groups[loser].add_reward(-1)
        groups[1 - loser].add_reward(1)
        for group in groups:
            group.end_episode()
        score[:], turn[0] = [0, 0], 0

    def move(tick):
        if turn[0] == 8:
            finish()
        team = turn[0] % 2
        players[team].request_decision()
        if academy.parameter("respawn", 0):
            if extras[team]:
                extras[team].add_reward(-0.1)
                academy.remove(extras[team])
            extras[team] = spawn(team, [0, 0])
            extras[team].request_decision()
        turn[0] += 1

    academy.before_tick.append(move)
