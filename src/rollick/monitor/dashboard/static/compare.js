// Runs side by side. Each has one colour throughout, and its behaviors differ by their dashes.

const swatch = (index) => h("span.dot", { style: `--tone: var(${colourOf(index)})` });

function differences(names, settings) {
  const known = settings.map((pairs) => new Map(pairs));
  const keys = new Set(settings.flat().map(([key]) => key));
  const differs = (key) => new Set(known.filter((x) => x.size).map((x) => x.get(key))).size > 1;
  const rows = [...keys].filter(differs).map((key) => h("tr", h("td.name", key), known.map((x) => h("td", x.get(key) ?? "–"))));
  const titles = [["", "Setting"], ...names.map((name, index) => ["", [swatch(index), name]])];
  const missing = names.filter((_, index) => !settings[index].length);
  return [
    missing.map((name) => h("p.faint", `The settings of ${name} are missing, and so are not compared.`)),
    rows.length ? table(".tight", titles, rows) : h("p.faint", "No setting that is known differs."),
  ];
}

const COMPARING = { steps: "compare", minutes: "compare-by-minutes" };

function compareView(axis, names) {
  let runs = [];
  const list = region(".card.scroll", (rows) =>
    table("", RUN_COLUMNS, rows.map((run, index) => runRows(run, swatch(index), colourOf(index)))),
  );
  const axes = region(".row.push", (chosen) =>
    ["steps", "minutes"].map((x) => {
      const onclick = () => {
        remember(COMPARING[x], ...names);
        show((axis = x));
      };
      return h("button", { "aria-pressed": `${x === chosen}`, "data-key": x, onclick }, `By ${x}`);
    }),
  );
  const [main, others] = [chartGrid("", { height: 240 }), chartGrid(".many", { height: 150 })];
  const settings = region(".card.scroll", differences);

  function show() {
    const all = runs.flatMap((run, index) =>
      run.behaviors.map((behavior, dash) => {
        const label = run.behaviors.length > 1 ? `${run.name}: ${behavior.name}` : run.name;
        return { behavior, label, dash, colour: colourOf(index) };
      }),
    );
    function draw(grid, title, about, curveOf) {
      const having = all.filter((x) => curveOf(x.behavior)?.values.length);
      const lines = having.map((x) => ({ ...lineOf(curveOf(x.behavior), x.label, x.colour, axis), dash: x.dash }));
      const marks = having.flatMap(({ behavior, colour }) => behavior.lessons.filter((x) => x.step).map((x) => ({ x: x.step, colour })));
      const options = axis === "steps" ? { marks } : { axis: "Minute" };
      if (lines.length) grid.chart(title, about).show(lines, options);
    }
    draw(main, "Score", "How well each run played. A rating compares only the models of one run.", (x) => x.scores);
    draw(main, "Reward", "The mean for an episode.", (x) => x.rewards);
    draw(main, "ELO", "Each run's skill against its own earlier selves.", (x) => x.ratings);
    draw(main, "Episode length", "The mean number of decisions.", (x) => x.lengths);
    for (const [tag, about] of new Map(all.flatMap((x) => x.behavior.statistics.map((y) => [y.tag, y.about])))) {
      draw(others, tag, about, (behavior) => behavior.statistics.find((x) => x.tag === tag));
    }
    axes.show(axis);
    list.show(runs);
    settings.show(names, runs.map((run) => run.settings));
  }

  const unreadable = (name) => (error) => {
    if (error instanceof Unreachable) throw error;
    return { name, state: "damaged", behaviors: [], settings: [], damage: [error.message] };
  };
  return {
    title: names.join(", "),
    content: [
      h(".row.title", h("h1", "Side by side"), axes.element),
      h(".stack", list.element, main.element),
      h("h2", "Settings that differ"),
      settings.element,
      fold("Other charts", others.element),
    ],
    async refresh() {
      runs = await Promise.all(names.map((name) => ask("run", name).catch(unreadable(name))));
      show();
    },
    lose: () => runs.length && list.show(runs.map(outOfTouch)),
  };
}
