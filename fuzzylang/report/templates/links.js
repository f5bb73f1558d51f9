// Links into the page: reading them as people write them, and following those on the page.

// As for `--set`, letter case and the marks between words do not count, as long as only one name fits.
function spelt(given, names) {
  const key = (name) => name.normalize("NFKC").toLowerCase().replace(/[\s_-]+/g, "");
  const alike = names.filter((name) => key(name) === key(given));
  if (alike.length === 1) return alike[0];
  return names.includes(given) ? given : null;
}

const NUMBER = /^[-+]?((\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?|Infinity)$/;
const MAYBE_THOUSANDS = /^[-+]?[1-9]\d{0,2},\d{3}$/;

// The number as text for the URL: "" for an empty field, null if it is invalid or ambiguous (1,500).
function typedNumber(raw) {
  const text = raw.normalize("NFKC").trim().replace(/[−–]/g, "-");
  if (text === "") return "";
  return NUMBER.test(text) && !MAYBE_THOUSANDS.test(text) ? `${Number(text.replace(",", "."))}` : null;
}

// The entries of an address as the page spells them, and a sentence for each that it cannot follow.
function readLink(hash) {
  const [entries, problems] = [new Map(), []];
  const text = hash.slice(1);
  for (const [key, given] of new URLSearchParams(text && !text.includes("=") ? { at: text } : text)) {
    const input = inputNamed(spelt(key.replace(/^in\./i, ""), INPUTS.map(({ name }) => name)));
    if (key === "output") {
      const name = spelt(given, OUTPUTS.map((output) => output.name));
      if (name === null) problems.push(`There is no output “${given}”.`);
      else entries.set(key, name);
    } else if (VIEW_KEYS.includes(key) || key.startsWith("any.")) {
      entries.set(key, given);
    } else if (!input) {
      problems.push(`There is no input “${key.replace(/^in\./, "")}”, so its value ${given} is not used.`);
    } else {
      const value = input.range ? typedNumber(given) : given && spelt(given, input.terms);
      const expected = input.range ? "a number such as 1234.5" : "one of its labels";
      if (value === null) problems.push(`${input.name} counts as missing, since “${given}” is not ${expected}.`);
      if (entries.has(keyOf(input))) problems.push(`${input.name} has two values, of which the last is used.`);
      entries.set(keyOf(input), value ?? "");
    }
  }
  return { entries, problems };
}

function showProblems(problems, lead = "This is not the case that the link asks for.") {
  byId("link-problems").textContent = problems.length ? [lead, ...problems].join(" ") : "";
}

function openAddress() {
  const { entries, problems } = readLink(location.hash);
  const isNew = history.state !== OWN;
  // A plain anchor, such as a rule's, leaves the case as it is.
  const isAnchor = isNew && entries.size === 1 && entries.has("at");
  isAddressStale = false;
  state = isAnchor ? merged(entries) : new URLSearchParams([...entries]);
  if (isAnchor) history.replaceState(OWN, "", `#${state}`);
  lastChange.control = null;
  showProblems(problems, isNew ? undefined : "The rules have changed.");
  render();
  showTarget(isNew);
}

// A link that is copied, or opened in another tab, takes the case along. `adds` is its own part.
function refreshLinks() {
  const current = merged([["filter", null]]);
  for (const link of document.querySelectorAll("a[href^='#']:not([href^='#in.']), a[data-adds]")) {
    link.dataset.adds ??= link.getAttribute("href").replace(/^#(?!.*=)/, "#at=");
    link.setAttribute("href", `#${current}&${link.dataset.adds.slice(1)}`);
  }
}

function showTarget(scroll = true) {
  document.querySelector(".target")?.classList.remove("target");
  const target = byId(state.get("at") ?? "");
  if (!target) return;
  target.classList.add("target");
  if (!scroll) return;
  if (!target.hasAttribute("tabindex")) target.tabIndex = -1;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: target.matches("section") ? "start" : "center" });
}

// A link adds to the state, where a plain anchor would replace it.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const { entries, problems } = readLink(link.dataset.adds ?? link.getAttribute("href"));
  const values = INPUTS.filter((input) => entries.has(keyOf(input))).map((input) => [input, entries.get(keyOf(input))]);
  change([
    ...(entries.has("output") ? outputChanges(entries.get("output")) : []),
    ...(values.length ? valueChanges(values) : []),
    ...(byId(entries.get("at") ?? "")?.hidden ? [["filter", null]] : []),
    ...entries,
  ]);
  showProblems(problems);
  showTarget();
  // A link in a cell's description is gone once it has been followed.
  if (document.activeElement === document.body) document.querySelector("#map [tabindex='0']")?.focus();
});
addEventListener("hashchange", openAddress);
