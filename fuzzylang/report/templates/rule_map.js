// The table of what the rules conclude for each pair of terms of two inputs.
const MOST_CELLS = 4000;
const STEPS_A_MAP = 4e6;

// By the positions of a cell's terms, such as "2,0".
let mapCells = new Map();

// What single votes conclude says little about their sum.
const showsResults = (output, axes) => Boolean(output.votes) && axes.every((input) => !input.stage);

function drawMap(now, output, axes) {
  const byResults = showsResults(output, axes);
  const others = byResults ? [] : output.reads.filter((input) => !axes.includes(input));
  const terms = new Map(output.reads.map((input) => [input, termAt(now, input)]));
  const held = others.filter((input) => terms.get(input) !== null && !state.has(`any.${input.name}`));
  const base = held.reduce((box, input) => narrowed(box, input, terms.get(input)), REACHABLE);
  const values = byResults && INPUTS.filter((input) => !axes.includes(input)).map(textOf);
  const key = [output.name, axes.map(({ axis }) => axis), `${base}`, values];
  whenChanged("map", key, () => buildMap(output, axes, base));
  whenChanged("pickers", [output.name, others.map((input) => [input.axis, input.stage && terms.get(input)])], () =>
    setChildren("others", others.map((input) => picker(input, terms.get(input)))));
  for (const input of others) byId(`other-${input.axis}`).value = held.includes(input) ? terms.get(input) : "";

  const [current, remark] = placeOfCase(now, output, axes, terms);
  const chosen = mapCells.has(state.get("cell")) ? state.get("cell") : current;
  const isElsewhere = current !== null && chosen !== current;
  const cause = output.isLater ? ": no inputs were found that lead there" : "";
  setText(byId("whereabouts"), isElsewhere ? `The case is not in the chosen cell${cause}.` : remark);
  byId("whereabouts").classList.toggle("fault", isElsewhere || now.fault(output) !== "");
  whenChanged("cell", [key, current, chosen, byResults && now.values], () => {
    const cell = mapCells.get(chosen);
    const entry = cell ? chosen : mapCells.keys().next().value;
    for (const [place, { button }] of mapCells) {
      fill(button, { "aria-pressed": place === chosen, "aria-current": place === current, tabindex: place === entry ? 0 : -1 });
    }
    if (cell) scrollMapTo(cell.button);
    setChildren("cell", cell && (byResults ? voteLines(now, output, axes, cell) : ruleLines(output, cell)));
  });
}

// Unlike `scrollIntoView`, it leaves the page where it is.
function scrollMapTo(button) {
  const [cell, frame] = [button, byId("map")].map((node) => node.getBoundingClientRect());
  const beyond = (start, end) => Math.min(cell[start] - frame[start], 0) + Math.max(cell[end] - frame[end], 0);
  byId("map").scrollBy(beyond("left", "right"), beyond("top", "bottom"));
}

// Choosing a term moves the case to its peak. What an earlier stage gives cannot be chosen.
function picker(input, current) {
  const terms = termsIn(REACHABLE, input).filter((term) => (input.stage ? term === current : term < input.terms.length));
  const option = (term) =>
    html("option", { value: term }, input.terms[term], umbrellasOver(input, term).map((name) => ` (under ${name})`));
  const select = html("select", { id: `other-${input.axis}` }, new Option("(anything)", ""), terms.map(option));
  select.onchange = () => {
    const moves = select.value && !input.stage ? valueChanges([[input, input.peaks[select.value]]]) : [];
    change([...moves, [`any.${input.name}`, select.value ? null : "yes"]]);
  };
  return html("label", {}, `${short(input.name)} is `, select);
}

// The columns or the rows along an input: as a table's headings order them, or else by their peaks.
function linesAlong(input, scope, base, table) {
  if (!input) return [{ box: base, heading: html("th") }];
  const headings = table?.find(([name]) => name === input.name)[1];
  const rank = (term) => {
    if (headings) return headings.includes(input.terms[term]) ? headings.indexOf(input.terms[term]) : Infinity;
    return input.range && input.peaks[term] !== "" ? Number(input.peaks[term]) : Infinity;
  };
  return termsIn(base, input).sort((a, b) => rank(a) - rank(b)).map((term) => {
    const umbrellas = umbrellasOver(input, term).map((name) => html("i", {}, `under ${short(name)}`));
    const heading = html("th", { scope, title: input.terms[term] ?? "" }, short(input.terms[term] ?? "any"), umbrellas);
    return { term, box: narrowed(base, input, term), heading };
  });
}

function buildMap(output, axes, base) {
  byId("map-remarks").textContent = [...mapRemarks(output, axes)].join(" ");
  mapCells = new Map();
  const table = output.tables.find((sides) => sides.every(([name]) => axes.includes(inputNamed(name))));
  const [columns, rows] = ["col", "row"].map((scope, n) => linesAlong(axes[n], scope, base, table));
  const cells = columns.length * rows.length;
  if (cells > MOST_CELLS) return setChildren("map", `This map would have ${plural(cells, "cell")}, too many to draw.`);
  output.pieces ??= ["covered", "fired"].map((kind) => piecesOf(output, kind));
  const held = output.pieces.map((pieces) => meeting(pieces, base));
  const mostBands = rows.length > 6 ? 2 : 3;
  const body = (table ? rows : rows.reverse()).map((row) => {
    const inRow = held.map((pieces) => meeting(pieces, row.box));
    return html("tr", {}, row.heading, columns.map((column) => {
      const box = row.box & column.box;
      const place = [column.term, row.term].slice(0, axes.length).join();
      const [pieces, fires] = inRow.map((all) => meeting(all, box));
      const faults = [...faultsIn(output, box, pieces, fires, STEPS_A_MAP / cells)];
      const bands = showsResults(output, axes) ? resultBand(output, box, axes) : conclusionBands(output, pieces, mostBands);
      const marks = faults.map(({ mark, mild }) => html("span", { class: mild ? "mark mild" : "mark" }, mark));
      const button = html("button", { type: "button" }, bands, marks);
      button.classList.toggle("empty", !pieces.length);
      button.classList.toggle("conflict", faults.some((fault) => fault.mark === "conflict" && !fault.mild));
      button.onclick = () => chooseCell(output, axes, box, place);
      mapCells.set(place, { box, pieces, faults, button });
      return html("td", { style: `width:${100 / columns.length}%` }, button);
    }));
  });
  const title = (input, attributes = {}) => html("th", { class: "axis", ...attributes }, short(input?.name ?? ""));
  const headings = columns.map(({ heading }) => heading);
  const caption = html("tr", {}, html("td"), title(axes[0], { colspan: columns.length }));
  // A table reads downwards, as it is written. Any other map is laid out like a chart.
  const lines = table ? [caption, html("tr", {}, title(axes[1]), headings), ...body]
    : [html("tr", {}, title(axes[1])), ...body, html("tr", {}, html("td"), headings), caption];
  byId("map").onkeydown = (event) => moveFocus(event, columns.length);
  return setChildren("map", html("table", { style: `--row:${clamp(280 / rows.length, 30, 110)}px` }, lines));
}

// In a later stage, moving the inputs behind an axis could also move a stage that is held.
function chooseCell(output, axes, box, place) {
  const held = output.isLater ? output.reads.filter((input) => !axes.includes(input) && narrows(box, input)) : [];
  change([...valueChanges(valuesIn(box, [...axes, ...held]) ?? []), ["cell", place]]);
}

function moveFocus(event, columns) {
  const [right, down] = arrowOf(event) ?? [];
  if (!(right || down)) return;
  const buttons = [...mapCells.values()].map(({ button }) => button);
  buttons[buttons.indexOf(event.target) + right + down * columns]?.focus();
  event.preventDefault();
}

function* mapRemarks(output, axes) {
  for (const { name, umbrellas } of output.reads) {
    for (const [umbrella, under] of umbrellas) {
      yield `“${name} is ${umbrella}” has no cells of its own: it is 1 at the peak of ${under.join(", ")}, so its rules show there.`;
    }
  }
  const earlier = output.reads.filter((input) => input.stage).map(({ name }) => name);
  if (earlier.length) yield `Earlier rules set ${earlier.join(", ")}, and may never lead to some cells.`;
  if (showsResults(output, axes)) {
    yield "These rules are votes that add up, so a cell shows the result at its peak, with the other inputs as in the case.";
  } else if (output.hasBaseline) {
    yield "The conclusions of “always” rules are shown only where there is no other rule.";
  }
}

const plainBand = (text, style = "") => html("span", { class: "term", style, title: text }, short(text, 20));

// `label` is a label's position, and `shade` a number's place from 0 to 1.
function termBand(text, output, label, shade) {
  const ink = !output.labels && shade > 0.68 ? "white" : "#0c1118";
  return plainBand(text, `background:${output.labels ? labelColour(label) : colour(shade)};color:${ink}`);
}

// Each conclusion has a band of its own colour, as a mixture could look like a third.
function conclusionBands(output, pieces, most) {
  // A faint `always` rule would show in every cell, and hide what the others say.
  const own = pieces.filter(({ cube }) => cube !== FULL);
  const reached = new Set((own.length && output.hasBaseline ? own : pieces).map((piece) => piece.conclusion));
  if (reached.size > most) return plainBand(`${reached.size} terms`);
  return output.conclusions.filter((each) => reached.has(each)).map(({ label, negated, targets, shade }) =>
    (negated ? plainBand(label) : termBand(label, output, targets[0], shade)));
}

function resultBand(output, box, axes) {
  const peak = new Case(peaksOf(box, axes));
  const [text, value] = [peak.text(output), peak.result(output)];
  return Number.isNaN(value) ? plainBand(text) : termBand(text, output, value, shareOf(output.low, output.high, value));
}
