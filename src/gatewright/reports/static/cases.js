// The case browser: filters, the paged list and the keyboard. Only one page and one case are ever drawn.

const PAGE = 50;
const MAX_METADATA_VALUES = 100;
const ORDER = ["worse", "failed", "missing", "better", "same", "passed"];
const FILTERS = run.compared ? ["all", "worse", "better", "same", "failed", "missing"] : ["all", "failed", "passed", "missing"];
if (run.totals.unstable) FILTERS.push("unstable");

const byId = (id) => document.getElementById(id);
const cases = rows.splice(0).map(readCase);
const metadataChoices = [];
let filter = "all";
let shown = [];
let selected = 0;

function sortWorstFirst() {
  for (const item of cases) [item.rank, item.drop] = [ORDER.indexOf(item.change), drop(item)];
  cases.sort((a, b) => a.rank - b.rank || Math.abs(b.drop) - Math.abs(a.drop) || b.failed - a.failed);
}

function total(name) {
  if (name !== "all") return run.totals[name];
  return ORDER.reduce((sum, change) => sum + run.totals[change], run.compared ? -run.totals.failed : 0);
}

function drawFilters() {
  for (const name of FILTERS) {
    const button = element(`button.${name}`, `${name} `, element("b", number(total(name))));
    button.value = name;
    button.onclick = () => applyFilters(name);
    byId("filters").append(button);
  }
  if (cases.length === total("all")) return;
  byId("limit").hidden = false;
  byId("limit").textContent =
    `This page holds ${number(cases.length)} of ${number(total("all"))} cases, worse and failed ones first ` +
    `(its limits: ${number(run.limits.cases)} cases, ${run.limits.bytes / 1e6} MB). All are in trials.jsonl.`;
}

/** A key with too many values for a menu is left to the search. */
function drawMetadataMenu() {
  const keys = new Map();
  for (const { metadata } of cases) {
    for (const [key, value] of Object.entries(metadata)) (keys.get(key) ?? keys.set(key, new Set()).get(key)).add(value);
  }
  const { compare } = new Intl.Collator("en", { numeric: true });
  for (const [key, values] of keys) {
    if (values.size > MAX_METADATA_VALUES) continue;
    for (const value of [...values].sort(compare)) {
      metadataChoices.push([key, value]);
      byId("metadata").append(element("option", `${key}: ${value}`.slice(0, 80)));
    }
  }
  byId("metadata").hidden = !metadataChoices.length;
}

const searchable = (text) => text.normalize().toLowerCase();

function textOf(item) {
  const ofTrial = (trial) => [trial.output, trial.error, trial.tools, trial.effects, trial.turns, ...[trial.notes, trial.labels].flatMap((each) => Object.values(each ?? {}))];
  return (item.text ??= searchable(
    [item.id, item.input, item.expected, ...Object.values(item.metadata), ...item.trials.flatMap(ofTrial)].join("\n"),
  ));
}

function applyFilters(name = filter) {
  filter = name;
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === name);
  const query = searchable(byId("search").value.trim());
  const choice = metadataChoices[byId("metadata").selectedIndex - 1];
  shown = cases.filter(
    (item) =>
      (name === "all" || (name === "failed" || name === "unstable" ? item[name] : item.change === name)) &&
      (!choice || item.metadata[choice[0]] === choice[1]) &&
      (!query || textOf(item).includes(query)),
  );
  selected = 0;
  drawPage();
  drawSelected();
}

const pageStart = () => selected - (selected % PAGE);

function drawPage() {
  const start = pageStart();
  const page = shown.slice(start, start + PAGE);
  byId("list").replaceChildren(...page.map((item, at) => listItem(item, start + at)));
  byId("list").scrollTop = 0;
  byId("position").textContent = shown.length ? `${number(start + 1)}–${number(start + page.length)} of ${number(shown.length)}` : "No cases";
  byId("previous").disabled = start === 0;
  byId("next").disabled = start + PAGE >= shown.length;
}

function listItem(item, index) {
  const button = element(
    `button.${item.change}`,
    element("b", item.id.slice(0, 200)),
    element("span.movement", movement(item)),
    item.input && element("span.quiet", item.input.slice(0, 200)),
  );
  button.onclick = () => select(index);
  return element("li", button);
}

/** Only the selected case is a tab stop, so that Tab leaves the list in one step. */
function drawSelected() {
  byId("list").querySelectorAll("button").forEach((button, at) => {
    const current = at === selected % PAGE;
    button.setAttribute("aria-current", current);
    button.tabIndex = current ? 0 : -1;
  });
  const item = shown[selected];
  byId("detail").replaceChildren(...(item ? caseDetail(item) : [element("p.quiet", "No case matches.")]));
}

function select(index) {
  const start = pageStart();
  if (shown[index]) selected = index;
  if (pageStart() !== start) drawPage();
  drawSelected();
  byId("list").querySelector('[aria-current="true"]')?.focus();
}

const turnPage = (pages) => select(pageStart() + pages * PAGE);

function keyAction({ key, target }) {
  if (target === byId("search")) return ["Enter", "Escape"].includes(key) && (() => (target.blur(), select(selected)));
  if (target === byId("metadata")) return null;
  const inList = byId("list").contains(target);
  if (key === "j" || (inList && key === "ArrowDown")) return () => select(selected + 1);
  if (key === "k" || (inList && key === "ArrowUp")) return () => select(selected - 1);
  if (key === "n" || key === "p") return () => turnPage(key === "n" ? 1 : -1);
  if (key === "/") return () => byId("search").focus();
  if (key === "d") return () => byId("marks").click();
  return FILTERS[key - 1] && (() => (applyFilters(FILTERS[key - 1]), select(0)));
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && keyAction(event);
  if (!action) return;
  event.preventDefault();
  action();
});
byId("search").oninput = byId("metadata").onchange = () => applyFilters();
byId("previous").onclick = () => turnPage(-1);
byId("next").onclick = () => turnPage(1);

sortWorstFirst();
drawFilters();
drawMetadataMenu();
applyFilters();
