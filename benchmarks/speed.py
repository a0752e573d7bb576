"""How fast is Rollick: beside other trainers, and with each command and kind of agent?

It makes the tables of speed in `docs/performance.md`. Nothing else may run meanwhile.
Each work gives pairs of figures that were measured one after the other: Rollick's and a peer's, or
a large input's and that of one a tenth its size.
"""

import json
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # For a start by this file's path.

from benchmarks.support.peers import Peers
from benchmarks.timing import agents, commands, good_agent, limits, rivals, side_by_side

ROWS = good_agent.ROWS | side_by_side.ROWS | limits.ROWS | rivals.ROWS | commands.ROWS | agents.ROWS


def medians(pairs):
    ratios = [ours / theirs for ours, theirs in pairs]
    return [statistics.median(column) for column in (*zip(*pairs, strict=True), ratios)]


def main():
    parser = Peers.parser(__doc__)
    parser.add_argument("work", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for some of `commands` or `agents`")
    parser.add_argument("--puffer", type=Path, help="an environment with PufferLib, for `race`")
    parser.add_argument(
        "--kept", type=Path, default=Path("results/speed.json"), help="what is there is not rerun"
    )
    options = parser.parse_args()
    peers = Peers(options)
    figures = json.loads(options.kept.read_text()) if options.kept.exists() else {}
    options.kept.parent.mkdir(parents=True, exist_ok=True)
    for name in options.work:
        rows = figures.setdefault(name, {})
        for seed in range(1 + len(next(iter(rows.values()), [])), 1 + options.seeds):
            for title, pair in ROWS[name](peers, seed):
                print(f"  {title}: {pair[0]:,.5g} and {pair[1]:,.5g}", flush=True)
                rows.setdefault(title, []).append(pair)
            options.kept.write_text(json.dumps(figures))
        for title, pairs in rows.items():
            ours, theirs, ratio = medians(pairs)
            print(f"| {name} | {title} | {ours:,.5g} | {theirs:,.5g} | {ratio:.3g} |", flush=True)


if __name__ == "__main__":
    main()
