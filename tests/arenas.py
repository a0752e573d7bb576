"""Games of several agents, as generators: each yields its agents' reports, and is sent choices.

One call plays one episode, and returns how it went. The benchmarks play them over the wire too.
"""

from typing import NamedTuple

import numpy as np
import onnxruntime


class Player(NamedTuple):
    behavior: str
    observations: int
    choices: int
    team: int = 0
    seat: int = 0
    grouped: bool = False


class Report(NamedTuple):
    player: Player
    seen: np.ndarray
    reward: float = 0
    group_reward: float = 0
    done: bool = False
    interrupted: bool = False


def one_hot(index, size):
    return np.eye(size, dtype=np.float32)[index]


def sacrifice(rng, parameter):
    """One of three holds the key. Using it opens the door, and removes the agent at once.

    The others are paid as a group, a step later. Staying is worth a little to each. Gives 1 if the
    door opened and nobody else was lost.
    """
    crew = [Player("Crew", 3, 2, seat=seat, grouped=True) for seat in range(3)]
    holder = crew[rng.integers(3)]
    chosen = yield [Report(p, np.float32([p == holder, 0, 0])) for p in crew]
    gone, left = ([p for p in crew if chosen[p] == choice] for choice in (1, 0))
    opened = holder in gone
    seen = np.float32([0, opened, 1])
    reports = [Report(p, seen, -0.1, done=True) for p in gone]
    if left:
        yield reports + [Report(p, seen, 0.05) for p in left]
        reports = [Report(p, seen, group_reward=opened * len(left) / 2, done=True) for p in left]
    return reports, gone == [holder]


def nim(rng, parameter):
    """Take one to three stones in turn. Whoever takes the last wins. Gives the winning team."""
    players = [Player("Nim", 16, 3, team) for team in range(2)]
    stones, turn = rng.integers(9, 16), rng.integers(2)
    while stones > 0:
        turn = 1 - turn
        chosen = yield [Report(players[turn], one_hot(stones, 16))]
        stones -= 1 + chosen[players[turn]]
    return [
        Report(p, one_hot(0, 16), 1 if p.team == turn else -1, done=True) for p in players
    ], turn


def chase(rng, parameter):
    """On a ring of nine cells, a hunter has three jumps to land on a hare. Gives who won."""
    hunter, hare = Player("Hunter", 9, 5, team=0), Player("Hare", 9, 3, team=1)
    gap = rng.integers(2, 8)
    for _ in range(3):
        chosen = yield [Report(hare, one_hot(gap, 9))]
        gap = (gap + chosen[hare] - 1) % 9
        chosen = yield [Report(hunter, one_hot(gap, 9))]
        if not (gap := (gap - chosen[hunter] + 2) % 9):
            break
    winner = hare if gap else hunter
    return [
        Report(p, one_hot(gap, 9), 1 if p == winner else -1, done=True) for p in (hunter, hare)
    ], winner.team


def dictation(rng, parameter):
    """Repeat `digits` digits, one at a time. A wrong one ends the episode. Gives 1 if none was."""
    player = Player("Pupil", 4, 4)
    for digit in rng.integers(4, size=round(parameter("digits", 12))):
        chosen = yield [Report(player, one_hot(digit, 4))]
        if chosen[player] != digit:
            return [Report(player, one_hot(digit, 4), done=True)], 0
    return [Report(player, one_hot(digit, 4), 1, done=True)], 1


COMBINATION = [2, 0, 3, 1, 1, 2, 0, 3, 2, 1]


def lock(rng, parameter):
    """Enter a combination. A wrong one ends the episode. Gives 1 if it opened."""
    player = Player("Lock", 11, 4)
    for place, digit in enumerate(COMBINATION):
        chosen = yield [Report(player, one_hot(place, 11))]
        if chosen[player] != digit:
            return [Report(player, one_hot(0, 11), done=True)], 0
    return [Report(player, one_hot(10, 11), 1, done=True)], 1


def episodes(game, rng, parameter, results):
    """One after another. An episode's last reports go out with the next one's first."""
    last = []
    while True:
        episode = game(rng, parameter)
        try:
            chosen = yield last + next(episode)
            while True:
                chosen = yield episode.send(chosen)
        except StopIteration as end:
            last, result = end.value
            results.append(result)


def play(game, choose, count=300):
    """The results of episodes in which `choose(report)` acts for everyone."""
    results = []
    area = episodes(game, np.random.default_rng(0), lambda name, default: default, results)
    reports = next(area)
    while len(results) < count:
        reports = area.send({r.player: choose(r) for r in reports if not r.done})
    return np.array(results)


def model_player(path, rng):
    """Samples from an ONNX model's actions, or at random if there is none. It remembers nothing."""
    if path is None:
        return lambda report: rng.integers(report.player.choices)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)

    rest = {node.name: node.shape[1:] for node in session.get_inputs()}
    masks = np.ones((1, *rest["action_masks"]), np.float32)
    no_memory = {
        name: np.zeros((1, *rest[name]), np.float32) for name in rest.keys() & {"recurrent_in"}
    }

    def choose(report):
        feed = no_memory | {
            "obs_0": report.seen[None],
            "action_masks": masks,
        }
        return session.run(["discrete_actions"], feed)[0].item()

    return choose


def win_rate(game, team, own, other):
    """Of the model `own` against the model `other`."""
    rng = np.random.default_rng(0)
    sides = {True: model_player(own, rng), False: model_player(other, rng)}
    return np.mean(play(game, lambda report: sides[report.player.team == team](report)) == team)


def success_rate(game, model):
    return play(game, model_player(model, None)).mean()
