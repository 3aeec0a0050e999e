// Review by keyboard. Each key presses something that is on the page, and the forms work without this script.

const find = (selector) => document.querySelector(selector);
const decision = find("#decision");
const editor = find("#editor");
const prompt = find("#prompt");
const dimensions = [...document.querySelectorAll(".dimension")];
let current = 0;
let sent = false;

const button = (action) => find(`button[value="${action}"]`);
const reason = () => find("[name=reason]:checked");

function moveTo(index) {
  current = Math.max(0, Math.min(index, dimensions.length - 1));
  dimensions.forEach((each, at) => each.classList.toggle("current", at === current));
}

function mark(value) {
  dimensions[current]?.querySelector(`[value="${value}"]`).click();
}

function edit() {
  if (editor) editor.open = true;
  find("[name=edited], [name=expected]")?.focus();
}

const KEYS = {
  a: () => button("APPROVE_UNCHANGED")?.click(),
  r: () => button("REJECT")?.click(),
  e: edit,
  n: () => find("[name=note]")?.focus(),
  j: () => moveTo(current + 1),
  k: () => moveTo(current - 1),
  0: () => mark(0),
  1: () => mark(1),
  2: () => mark(2),
};

function press(key) {
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === key);
  if (target?.checked) target.checked = false;
  else if (target) target.click();
  else KEYS[key]?.();
  return Boolean(target || KEYS[key]);
}

document.addEventListener("keydown", (event) => {
  // A key that is held down must not decide the next item too.
  if (event.repeat || event.isComposing || event.altKey || sent) return;
  if (event.ctrlKey || event.metaKey) {
    if (event.key === "Enter") (button("APPROVE_EDITED") ?? find("#to-case button"))?.click();
  } else if (event.key === "Escape") {
    document.activeElement.blur();
    if (prompt) prompt.hidden = true;
  } else if (event.key === "Enter" && event.target.matches("input")) {
    // The browser would press the form's first button, which approves.
    event.preventDefault();
  } else if (!event.target.matches("textarea") && press(event.key.toLowerCase())) {
    event.preventDefault();
  }
});

document.addEventListener("submit", (event) => {
  const action = event.submitter?.value;
  if (sent) return event.preventDefault();
  if (action === "APPROVE_EDITED" && !editor.open) {
    event.preventDefault();
    edit();
  } else if (action === "REJECT" && "requireReason" in decision.dataset && !reason()) {
    event.preventDefault();
    prompt.hidden = false;
  } else {
    sent = true;
  }
});

decision?.addEventListener("click", ({ target }) => {
  if (!target.matches("input")) return;
  if (target.name !== "reason") moveTo(dimensions.indexOf(target.closest(".dimension")) + 1);
  else if (!prompt.hidden) button("REJECT").click();
});

// The back button may bring this page back as it was left.
window.addEventListener("pageshow", () => (sent = false));
moveTo(dimensions.findIndex((each) => !each.querySelector(":checked")));
