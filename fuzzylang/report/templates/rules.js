// The list of rules: each one's strength in the case, sorting, and the filter.
const ruleRows = [...document.querySelectorAll(".rules tbody tr")];
const ruleHeadings = [...document.querySelectorAll(".rules th")];
let strengths = new Map();

// A rule past the end of the list has only its number.
const ruleText = (rule) => ruleRows[rule]?.cells[1].textContent ?? "";
function ruleLink(rule) {
  const row = ruleRows[rule];
  if (!row) return `rule ${rule + 1}`;
  return html("a", { href: `#r${rule}` }, row.dataset.place ?? `line ${row.cells[0].textContent}`);
}
const citation = (rule) => [ruleLink(rule), " ", code(ruleText(rule))];

function drawRules(now) {
  const before = strengths;
  strengths = new Map();
  for (const { rule, strength } of OUTPUTS.flatMap((output) => now.firing(output))) {
    strengths.set(rule.index, Math.max(strength, strengths.get(rule.index) ?? 0));
  }
  for (const rule of new Set([...before.keys(), ...strengths.keys()])) {
    if (ruleRows[rule]) setText(ruleRows[rule].cells[2], strengths.has(rule) ? degreeText(strengths.get(rule)) : "");
  }
  const [key, order, filter] = ["sort", "order", "filter"].map((name) => state.get(name) ?? "");
  whenChanged("order", [key, order, key === "strength" && [...strengths]], () => sortRules(key, order === "descending"));
  whenChanged("filter", filter, () => filterRules(filter));
  whenChanged("list", [key, order, filter], () => document.querySelector(".list:has(.rules)").scrollTo(0, 0));
}

function sortRules(key, descending) {
  const column = Math.max(ruleHeadings.findIndex((heading) => heading.dataset.key === key), 0);
  for (const heading of ruleHeadings) heading.setAttribute("aria-sort", "none");
  ruleHeadings[column].setAttribute("aria-sort", descending ? "descending" : "ascending");
  const texts = ruleRows.map((row) => row.cells[column].textContent.trim());
  const words = new Intl.Collator("en", { numeric: true });
  const compare = (a, b) => {
    if (key === "strength") return (strengths.get(a) ?? 0) - (strengths.get(b) ?? 0);
    if (key === "rows") return texts[a].replaceAll(",", "") - texts[b].replaceAll(",", "");
    return column === 0 ? a - b : words.compare(texts[a], texts[b]);
  };
  const order = upTo(ruleRows.length).sort((a, b) => (descending ? compare(b, a) : compare(a, b)));
  const body = document.querySelector(".rules tbody");
  if (order.some((rule, k) => body.rows[k] !== ruleRows[rule])) body.append(...order.map((rule) => ruleRows[rule]));
}

// Letter case, spacing and punctuation do not count.
const searchable = (text) => text.toLowerCase().replace(/["():;,\s]+/g, " ").trim();

// What the list shows of a rule, and its text in the file.
function textsOf(row) {
  const [line, text, , ...others] = [...row.cells].map((cell) => cell.textContent);
  return [`line ${line} ${text}`, `${row.dataset.place ?? ""} ${text}`, row.dataset.written ?? "", ...others].map(searchable);
}

// A plain search. A line that is pasted from the file may end in a comment.
function filterRules(filter) {
  if (byId("filter").value !== filter) byId("filter").value = filter;
  const wanted = searchable(filter.replace(/\s#.*/, ""));
  const isFound = (row) => (row.texts ??= textsOf(row)).some((text) => text.includes(wanted));
  for (const row of ruleRows) row.hidden = wanted !== "" && !isFound(row);
  const matches = ruleRows.filter((row) => !row.hidden).length;
  byId("matches").textContent = wanted ? `${matches} of ${ruleRows.length}` : "";
}

byId("filter").oninput = () => change([["filter", byId("filter").value || null]], byId("filter"));
for (const heading of ruleHeadings) {
  const { key } = heading.dataset;
  heading.firstChild.onclick = () => {
    const order = heading.getAttribute("aria-sort");
    const descending = order === "none" ? !["line", "rule"].includes(key) : order === "ascending";
    change([["sort", key], ["order", descending ? "descending" : null]]);
  };
}
