// The list of all runs.

const RUN_COLUMNS = [
  [".name", "Run"],
  ["", "State"],
  [".optional", "Behavior"],
  [".number", "Steps"],
  [".number", "Score"],
  ["", "Trend"],
  [".wide", "Verdict"],
];

/** Give a row for each behavior of a run. `lead` goes before the run's name. */
function runRows(run, lead, colour) {
  const name = h("a", { href: link("run", run.name), "data-key": run.name, title: moment(run.updatedAt) }, run.name);
  const head = [h("td.name", h(".led", lead, name)), h("td", pill(run.state))];
  if (!run.behaviors.length) {
    const why = run.damage[0] ?? "Nothing has been recorded yet.";
    return h("tr", head, h("td.optional"), h("td.faint", { colspan: 4 }, why));
  }
  return run.behaviors.map((behavior, index) =>
    h(
      index ? "tr.more" : "tr",
      { style: colour && `--colour: var(${colour})` },
      index ? [h("td"), h("td")] : head,
      h("td.optional", behavior.name),
      h("td.number", compact(behavior.steps)),
      h("td.number", { title: behavior.score?.about ?? behavior.score?.name }, number(behavior.score?.value)),
      h("td", sparkline(behavior.outline)),
      h(`td.${behavior.tone}`, h(".led", h("span.dot"), behavior.headline)),
    ),
  );
}

function runsView(ticked) {
  const chosenRuns = new Set(ticked);
  let runs = [];
  const compare = h("button.push", { onclick: () => (location.hash = link("compare", ...chosenRuns)) });
  function label() {
    compare.disabled = chosenRuns.size < 2;
    compare.textContent = compare.disabled ? "Tick two runs to compare them" : `Compare ${chosenRuns.size} runs`;
  }
  function tick({ name }) {
    const onchange = ({ target }) => {
      chosenRuns[target.checked ? "add" : "delete"](name);
      remember("runs", ...chosenRuns);
      label();
    };
    const attributes = { type: "checkbox", "aria-label": `Compare ${name}`, "data-key": `tick ${name}` };
    return h("input", { ...attributes, checked: chosenRuns.has(name), onchange });
  }
  const list = region(".card.scroll", (runs) =>
    runs.length
      ? table("", RUN_COLUMNS, runs.map((run) => runRows(run, tick(run))))
      : h("p", prose("There is no run here yet. Start one with `rollick train`, and it will appear.")),
  );
  label();
  return {
    title: "Runs",
    content: [h(".row.title", h("h1", "Runs"), compare), list.element],
    refresh: async () => list.show((runs = await ask("runs"))),
    lose: () => runs.length && list.show(runs.map(outOfTouch)),
  };
}
