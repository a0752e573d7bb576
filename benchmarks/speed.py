"""The tables of speed in `docs/performance.md`. Nothing else may run meanwhile.

Each work gives pairs of figures, Rollick's first, that were measured one after the other.
"""

import json
import statistics
from pathlib import Path

import good_agent
import limits
import rivals
import side_by_side
from peers import Peers

ROWS = good_agent.ROWS | side_by_side.ROWS | limits.ROWS | rivals.ROWS
CHARTED = "decisions/s, against ML-Agents"


def medians(pairs):
    ratios = [ours / theirs for ours, theirs in pairs]
    return [statistics.median(column) for column in (*zip(*pairs, strict=True), ratios)]


def draw(figures, path):
    from matplotlib import pyplot

    ratios = {name: medians(rows[CHARTED])[2] for name, rows in figures.items() if CHARTED in rows}
    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(7, 3), layout="constrained")
    axes.bar_label(axes.barh(list(ratios), list(ratios.values())), fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.set_xlabel("decisions per second, as a multiple of mlagents 1.1.0's")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None})


def main():
    parser = Peers.parser(__doc__)
    parser.add_argument("work", nargs="*", default=list(ROWS), help=", ".join(ROWS))
    parser.add_argument("--seeds", type=int, default=3)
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
            for title, pair in ROWS[name](peers, seed).items():
                rows.setdefault(title, []).append(pair)
            options.kept.write_text(json.dumps(figures))
        for title, pairs in rows.items():
            ours, theirs, ratio = medians(pairs)
            print(f"| {name} | {title} | {ours:,.5g} | {theirs:,.5g} | {ratio:.3g} |", flush=True)
    draw(figures, options.kept.with_suffix(".svg"))


if __name__ == "__main__":
    main()
