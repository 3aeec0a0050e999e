// Draws one case. Text reaches the page only as text nodes, through `element`.

const [run, ...rows] = JSON.parse(document.getElementById("case-data").textContent);
const HIDDEN = new RegExp(run.hidden, "g");
const COMPARED = run.arms.filter((arm) => arm === "baseline" || arm === run.candidate);
const OTHERS = run.arms.filter((arm) => !COMPARED.includes(arm));

function visible(text) {
  return text.replaceAll("\r\n", "\n").replace(HIDDEN, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return character === "\r" ? "\\r" : code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** `element("p.quiet", ...children)`. Children that are null, false or empty are left out. */
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const child of children.flat()) {
    if (child) node.append(typeof child === "string" ? visible(child) : child);
  }
  return node;
}

const number = (value, options) => value.toLocaleString("en-US", options);
const score = (value) => (value === null ? "missing" : number(value, { maximumSignificantDigits: 3 }));
const milliseconds = (value) => value !== null && `${number(value, { maximumFractionDigits: value < 10 ? 2 : 0 })} ms`;
const dollars = (value) => value !== null && `$${number(value, { maximumSignificantDigits: 3 })}`;
const toneOf = (passed) => (passed === null ? "warn" : passed ? "good" : "bad");
const dotted = (...parts) => parts.filter(Boolean).join(" · ");

function readTrial([arm, repeat, quality, accepted, output, scores, passed, latency, cost, details]) {
  return { arm: run.arms[arm], repeat, quality, accepted, output, scores, passed, latency, cost, ...details };
}

function readCase([id, change, failed, unstable, input, expected, metadata, trials, whole]) {
  return { id, change, failed, unstable, input, expected, metadata, trials: trials.map(readTrial), whole };
}

/** `whole` has the figures of a case of which the page holds only some repeats. */
function meanQuality({ trials, whole }, arm) {
  if (whole) return whole.means[run.arms.indexOf(arm)] ?? null;
  const known = trials.filter((trial) => trial.arm === arm && trial.quality !== null);
  return known.length ? known.reduce((sum, trial) => sum + trial.quality, 0) / known.length : null;
}

const movement = (item) => COMPARED.map((arm) => score(meanQuality(item, arm))).join(" → ");
const drop = (item) => (meanQuality(item, "baseline") ?? 1) - (meanQuality(item, run.candidate) ?? 1);

function caseDetail(item) {
  const tags = Object.entries(item.metadata).map(([key, value]) => element("span.tag", `${key}: ${value}`));
  const unstable = item.unstable && element("span.pill.unstable", "repeats disagree");
  return [
    element("header", element("h3", item.id), element(`span.pill.${item.change}`, item.change), unstable, tags),
    element("div.question", field("Input", item.input), field("Expected", item.expected)),
    ...(item.whole ? [element("p.quiet", someOf(item))] : []),
    ...repeats(item.trials),
  ];
}

function someOf({ trials, whole }) {
  const held = new Set(trials.map((trial) => trial.repeat)).size;
  return `${held} of ${number(whole.repeats)} repeats: the worst, the slowest and the best. All are in trials.jsonl.`;
}

function field(title, text) {
  return text !== null && element("div", element("h4", title), textBlock(text));
}

function textBlock(text, parts = [text]) {
  const block = element("pre", text === "" ? element("i.quiet", "empty") : parts);
  block.dir = "auto";
  return block;
}

/** Repeats are drawn when opened. The one that dropped most starts open. */
function repeats(trials) {
  const numbers = [...new Set(trials.map((trial) => trial.repeat))].sort((a, b) => a - b);
  if (numbers.length === 1) return [sideBySide(trials)];
  const groups = numbers.map((repeat) => ({ trials: trials.filter((trial) => trial.repeat === repeat) }));
  const worst = groups.reduce((most, group) => (drop(group) > drop(most) ? group : most));
  return groups.map((group, at) => {
    const { sent, latency, error } = group.trials.at(-1);
    const underLoad = sent && element("span.quiet", dotted(sent, milliseconds(latency), error?.split(":")[0]));
    const details = element("details.repeat", element("summary", `Repeat ${numbers[at] + 1}: ${movement(group)}`, underLoad));
    details.addEventListener("toggle", () => details.append(sideBySide(group.trials)), { once: true });
    details.open = group === worst;
    return details;
  });
}

function sideBySide(trials) {
  const ofArm = (arm) => trials.find((trial) => trial.arm === arm);
  const answer = (arm) => (typeof ofArm(arm)?.output === "string" ? visible(ofArm(arm).output) : null);
  const diff = (arm) => answer("baseline") && answer(arm) && differences(answer("baseline"), answer(arm));
  const diffs = new Map(run.arms.filter((arm) => arm !== "baseline").map((arm) => [arm, diff(arm)]));
  const column = (arm) => {
    const [tag, ranges] = arm === "baseline" ? ["del", diffs.get(run.candidate)?.ranges?.[0]] : ["ins", diffs.get(arm)?.ranges?.[1]];
    const text = answer(arm);
    return trialColumn(arm, ofArm(arm), text !== null && textBlock(text, marked(text, ranges ?? [], tag)));
  };
  const found = diffs.get(run.candidate);
  const note = found && remark(found, answer("baseline") === answer(run.candidate));
  const others = OTHERS.length && element("details", element("summary", "Other candidates"), element("div.arms.others", OTHERS.map(column)));
  if (others) others.open = true;
  return element("div", element("div.arms", COMPARED.map(column)), note && element("p.remark.quiet", note), others);
}

function remark({ exact, ranges }, identical) {
  if (identical) return "The answers are identical.";
  if (!exact) return "Too long to compare word by word: all between the first and last difference is marked.";
  return !ranges.flat().length && "The answers differ only in spacing.";
}

function marked(text, ranges, tag) {
  let at = 0;
  const parts = ranges.flatMap(([start, end]) => [text.slice(at, start), element(tag, text.slice(start, (at = end)))]);
  return [...parts, text.slice(at)];
}

function trialColumn(arm, trial, answer) {
  const column = `section.${arm === "baseline" ? "before" : "after"}`;
  const title = { __proto__: null, baseline: "Baseline", candidate: "Candidate" }[arm] ?? arm;
  if (!trial) return element(column, element("header", element("b", title)), element("p.quiet", "No trial."));
  const state = trial.accepted === null ? "not scored" : trial.accepted ? "accepted" : "not accepted";
  const facts = dotted(trial.sent, trial.model, trial.origin, milliseconds(trial.latency), dollars(trial.cost));
  return element(
    column,
    element("header", element("b", title), element(`span.pill.${toneOf(trial.accepted)}`, state), element("span.quiet", facts)),
    element(
      "div.answer",
      trial.turns ? conversation(trial, answer) : answer,
      trial.error && element("pre.error", trial.error),
      trial.redacted && element("p.quiet", "Redacted here; the checks saw the real answer."),
    ),
    element(
      "div",
      element("ul.scores", Object.keys(trial.scores).map((name) => checkLine(name, trial))),
      folded("Side effects", trial.effects),
      folded("Model calls", trial.calls),
      folded("Judge calls", trial.judges),
      folded("Tools", trial.tools),
      folded("Context", trial.context),
      folded("Reasoning", trial.reasoning),
      trial.attempts && folded(`${trial.attempts.length} attempts`, trial.attempts.map(attemptLine).join("\n")),
    ),
  );
}

/** The trial's own answer ends the conversation, and is the one marked for differences. */
function conversation({ turns, output }, answer) {
  const ended = turns.at(-1)[1] === output;
  const drawn = turns.map(([user, reply, tools], at) =>
    element(
      "div.turn",
      field(`User, turn ${at + 1}`, user),
      field("Tools", tools || null),
      element("h4", "Answer"),
      ended && at === turns.length - 1 ? answer : reply !== null && textBlock(reply),
    ),
  );
  return [...drawn, !ended && answer];
}

function checkLine(name, { scores, passed, notes = {}, labels = {} }) {
  const mark = passed[name] === null ? "?" : passed[name] ? "✓" : "✗";
  return element(
    `li.${toneOf(passed[name])}`,
    element("b", mark),
    element("span", name, Object.hasOwn(labels, name) && element("span.tag", labels[name])),
    element("span", score(scores[name])),
    Object.hasOwn(notes, name) && element("p.quiet", notes[name]),
  );
}

const attemptLine = ([model, latency, error], at) => `${at + 1}. ${dotted(model, milliseconds(latency), error ?? "answered")}`;
const folded = (title, text) => text && element("details", element("summary", title), textBlock(text));
