// Every output's value and, for the chosen one, the rules and the aggregated set behind it.
const LISTED_RULES = 8;
const LISTED_LEVELS = 10;
const OUTLINED_TERMS = 30;

const WORST_ROWS = [...document.querySelectorAll(".rows tr:has(a)")].map((row) =>
  ({ cells: row.cells, values: readLink(row.querySelector("a").hash).entries }));

const resultButtons = OUTPUTS.map((output) => {
  const name = html("span", {}, output.internal ? `${output.name} (internal)` : output.name);
  const button = html("button", { type: "button" }, name, " ", html("b"));
  button.onclick = () => change(outputChanges(output.name));
  byId("results").append(button);
  return button;
});

function drawResults(now, output, width) {
  OUTPUTS.forEach((each, k) => {
    resultButtons[k].setAttribute("aria-pressed", each === output);
    resultButtons[k].classList.toggle("faulty", now.fault(each) !== "");
    setText(resultButtons[k].lastChild, now.text(each));
  });
  const [fault, fires] = [now.fault(output), now.firing(output).length > 0];
  const hasLevels = !output.heights && (output.labels || !output.votes);
  const seen = inputNamed(output.name) && degreeItems(now.memberships(inputNamed(output.name)));
  setChildren("why",
    loadedRows(now, output),
    fault && html("p", { class: "fault" }, faultText(now, output, fault)),
    output.heights && setChart(now, output, width),
    fires && hasLevels && levelTable(now, output),
    output.votes && !fault && contributionTable(now, output),
    fires && firingTable(now, output),
    !fires && fault === "unfired" && nearestTable(now, output),
    seen?.length && [note("Later rules see:"), html("ul", { class: "degrees" }, seen)]);
}

// The worst rows of the data that are this very case.
function loadedRows(now, output) {
  const isCase = ({ values }) =>
    values.get("output") === output.name && now.has(INPUTS.map((input) => [input, values.get(keyOf(input))]));
  return WORST_ROWS.filter(isCase).map(({ cells: [place, actual] }) => html("p", { class: "row" },
    `This is ${place.textContent} of the data, where ${output.name} really is `, html("b", {}, actual.textContent), "."));
}

function faultText(now, output, fault) {
  const absent = output.reads.filter((input) => now.lacks(input)).map(({ name }) => name);
  const lack = `${listing(absent)} ${absent.length > 1 ? "are" : "is"} missing`;
  const cause = fault === "lacking" && absent.length ? lack : FAULTS[fault];
  if (Number.isNaN(now.result(output))) return `${output.name} has no value: ${cause}.`;
  return `This is its ${fault === "lacking" ? "safe state" : "default"}: ${cause}.`;
}

const barTable = (id, caption, ...rows) => html("table", { id, class: "bars" }, html("caption", {}, caption), rows);
const barRow = (share, figure, ...text) => html("tr", { class: share < 0 ? "against" : "" },
  html("td", { class: "bar", style: `--share:${Math.abs(share) * 100}%` }, figure), html("td", {}, text));

function amountText(amount, { votes }) {
  const size = Math.abs(amount).toFixed(votes.decimals);
  return `${amount < 0 && Number(size) ? "−" : "+"}${size}`;
}

function sumName(now, output) {
  if (!output.labels) return output.name;
  return `the ${output.votes.measure} of ${contestants(now, output).map((label) => output.labels[label]).join(" against ")}`;
}

function contributionText({ names, condition }) {
  if (names.length > 1) return code(present([`${listing(names)} together`, condition]).join(": "));
  const { name, usual } = inputNamed(names[0]);
  return [code(condition ?? name), usual && html("span", { class: "remark" }, ` (usual: ${usual})`)];
}

function contributionTable(now, output) {
  const { baseline, contributions } = contributionsTo(now, output);
  const idle = contributions.filter(({ amount }) => !amount).map(({ names }) => names.join(" with "));
  const lines = contributions.filter(({ amount }) => amount).map((each) => ({ ...each, text: contributionText(each) }));
  const unclamped = baseline + total(lines.map(({ amount }) => amount));
  const sum = output.labels ? unclamped : now.result(output);
  const isClamped = Number((sum - unclamped).toFixed(output.votes.decimals)) !== 0;
  if (isClamped) lines.push({ amount: sum - unclamped, text: "clamping to the range" });
  lines.sort((a, b) => Math.abs(b.amount) - Math.abs(a.amount));
  const row = (amount, text, share = 0) => barRow(share, amountText(amount, output), text);
  return barTable("contributions", `What each input adds to ${sumName(now, output)}`,
    lines.map(({ amount, text }) => row(amount, text, amount / Math.abs(lines[0].amount))),
    idle.length && row(0, html("span", { class: "remark" }, idle.join(", "))),
    row(baseline, "baseline, with every input as usual"), row(sum, html("b", {}, "in all")));
}

function nearestTable(now, output) {
  const heldBack = ({ text, truth, needs }) =>
    note("held back by ", code(text), truth ? ` at ${degreeText(truth)}` : needs && `, which needs ${needs}`);
  const row = ({ index, obstacles }) => html("tr", {}, html("td", {}, citation(index), obstacles.map(heldBack)));
  const rows = nearestRules(now, output).map(row);
  return rows.length && barTable("nearest", "Rules that come nearest", rows);
}

function firingTable(now, output) {
  const rows = now.firing(output).slice(0, LISTED_RULES).map(({ rule, strength }) => {
    const limit = strength < rule.cf && limitOf(now, output, rule);
    const isPart = limit && !ruleText(rule.index).includes(`if ${limit.text} then`);
    const limited = isPart && note("limited by ", code(limit.text), ` at ${degreeText(limit.truth)}`);
    return barRow(strength, degreeText(strength), citation(rule.index), limited);
  });
  const weaker = now.firing(output).length - rows.length;
  const link = html("a", { href: "#sort=strength&order=descending&filter=&at=rules" }, `and ${plural(weaker, "weaker rule")}`);
  return [barTable("firing", "Rules that fire", rows), weaker && note(link)];
}

function levelTable(now, output) {
  const sizes = output.labels ? output.scores(...now.levels(output)) : now.levels(output);
  const shown = greatestFirst(upTo(sizes.length).filter((target) => sizes[target] > 0), (target) => sizes[target]);
  const rows = shown.slice(0, LISTED_LEVELS).map((target) => {
    const [name, value] = [output.labels?.[target] ?? output.conclusions[target].label, now.termValue(output, target)];
    const text = Number.isFinite(value) ? `${name} = ${numberText(value, output.range)}` : name;
    return barRow(sizes[target] / Math.max(1, sizes[shown[0]]), degreeText(sizes[target]), text);
  });
  const caption = output.labels ? "Each label's score" : "How strongly each term is concluded";
  return [barTable("levels", caption, rows), shown.length > rows.length && note(`and ${shown.length - rows.length} more`)];
}

function setChart(now, output, width) {
  const { knots, conclusions } = output;
  const domain = [knots[0], knots.at(-1)];
  // A term may have a vertical edge at a knot.
  const beside = knots.flatMap((knot) => [-1e-9, 0, 1e-9].map((step) => clamp(knot + step * (domain[1] - domain[0]), ...domain)));
  const places = [...upTo(241).map((k) => between(...domain, k / 240)), ...beside].sort((a, b) => a - b);
  const terms = (output.termHeights ??= places.map(output.heights));
  const set = terms.map((each) => now.aggregated(output, each));
  const top = set.reduce((most, height) => Math.max(most, height), 1);
  const [left, right, floor, ceiling] = [22, width - 12, 122, 22];
  const x = (place) => between(left, right, shareOf(...domain, place));
  const y = (height) => between(floor, ceiling, height / top);
  const line = (heights) => places.map((place, k) => `${x(place).toFixed(1)},${y(heights[k]).toFixed(1)}`).join(" ");
  const value = now.result(output);
  const result = x(clamp(value, ...domain));
  return fill(chart(width, 144, `The aggregated set of ${output.name}`), { id: "set" },
    [0, 1].map((level) => [gridLine(`M${left} ${y(level)}H${right}`), svg("text", { x: 8, y: y(level) + 4 }, `${level}`)]),
    conclusions.length <= OUTLINED_TERMS && conclusions.map(({ label }, k) =>
      svg("polyline", { class: "term", points: line(terms.map((each) => each[k])) }, svg("title", {}, label))),
    svg("polygon", { class: "area", points: `${left},${floor} ${line(set)} ${right},${floor}` }),
    sideBySide(numberMarks(domain, output.setTicks), right - left).map(([share, text]) =>
      within(width, between(left, right, share), floor + 16, text)),
    !Number.isNaN(value) && [svg("path", { class: "result", d: `M${result} ${floor}V${ceiling - 5}` }),
      within(width, result, ceiling - 9, now.text(output), { class: "name" })]);
}
