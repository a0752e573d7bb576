// Where the data comes from, which view is shown, and the theme.

const RETRY_MILLISECONDS = 2000;
const frozen = JSON.parse(document.getElementById("frozen").textContent);
const answers = new Map(frozen?.answers.map(([question, answer]) => [JSON.stringify(question), answer]));

class Unreachable extends Error {}

/** Get some data: in a report from the page itself, and otherwise from the server. */
async function ask(kind, ...values) {
  if (frozen) {
    const answer = answers.get(JSON.stringify([kind, ...values.map(String)]));
    if (!answer) throw new Error("This report does not hold that.");
    return answer;
  }
  const query = new URLSearchParams(values.map((x, index) => [["run", "behavior", "step"][index], x]));
  const response = await fetch(`api/${kind}?${query}`).catch(() => {
    throw new Unreachable("The dashboard has stopped, so this is no longer live. Start it with `rollick dashboard`.");
  });
  if (response.ok) return response.json();
  if (response.status === 404) throw new Error("There is no such run yet. It will appear once its game has connected.");
  throw new Error(response.status === 422 ? (await response.json()).error : "This run's files cannot be read.");
}

function currentView() {
  let [kind, ...names] = location.hash.split("/").slice(1);
  try {
    names = names.map(decodeURIComponent);
  } catch {
    kind = "runs";
  }
  if (!kind && frozen) [kind, ...names] = [frozen.names.length > 1 ? "compare" : "run", ...frozen.names];
  if (kind === "run" && names.length) return runView(...names);
  if (Object.values(COMPARING).includes(kind) && names.length) return compareView(kind === COMPARING.minutes ? "minutes" : "steps", names);
  return runsView(kind === "runs" ? names : []);
}

let view;

async function refresh(shown) {
  const status = document.getElementById("status");
  let problem = frozen ? `This is a snapshot from ${moment(frozen.madeAt)}, and does not change.` : "";
  await shown.refresh().catch((error) => {
    problem = error.message;
    if (error instanceof Unreachable) shown.lose?.();
  });
  if (shown !== view) return;
  status.hidden = !problem;
  if (status.dataset.text !== problem) status.replaceChildren(...prose((status.dataset.text = problem)));
  if (frozen) return;
  await ask("pause").catch(() => new Promise((retry) => setTimeout(retry, RETRY_MILLISECONDS)));
  if (shown === view) refresh(shown);
}

function navigate(event) {
  const main = document.querySelector("main");
  view = currentView();
  document.title = `${view.title} - Rollick`;
  const trail = view.title === "Runs" ? [] : [h("a", { href: link("runs") }, "All runs"), ` / ${view.title}`];
  document.querySelector("header nav").replaceChildren(...trail);
  main.replaceChildren(...view.content);
  dropUnusedCharts();
  if (event) {
    main.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh(view);
}

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  document.getElementById("theme").textContent = isDark ? "Light theme" : "Dark theme";
  for (const chart of charts) chart.plot?.redraw(false);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
document.getElementById("theme").onclick = () => setTheme(document.documentElement.dataset.theme !== "dark");
addEventListener("hashchange", navigate);
setTheme(prefersDark.matches);
navigate();
