// The cell of the map that a case is in, a case for a cell, and what is said of the chosen cell.
const SEARCH_MS = 150;
const MOST_PAIRED_PIECES = 300;

const umbrellasOver = (input, term) =>
  input.umbrellas.filter(([, under]) => under.includes(input.terms[term])).map(([name]) => name);

// The term of an input that the case is in: the truest, by itself or by the umbrellas over it, and
// of those the nearest. Null if none holds.
function termAt(now, input) {
  const truths = now.memberships(input);
  if (!truths.size) return null;
  const ranks = termsIn(REACHABLE, input).map((term) => {
    const own = term === input.opposite ? 1 - Math.max(...truths.values()) : truths.get(input.terms[term]) ?? 0;
    const covered = Math.max(own, ...umbrellasOver(input, term).map((name) => truths.get(name)));
    return { term, own, covered, distance: Math.abs(input.peaks[term] - now.given(input)) || 0 };
  });
  const [best] = ranks.sort((a, b) => b.covered - a.covered || b.own - a.own || a.distance - b.distance);
  return best?.covered > 0 ? best.term : null;
}

// The real inputs among these, each with the peak of a box's first cell.
const peaksOf = (box, inputs) =>
  inputs.filter((input) => !input.stage).map((input) => [input, input.peaks[termsIn(box, input)[0]]]);

// Values that put the case in a box along these inputs, or null if none are found. An earlier stage
// cannot be set, so the inputs behind it are tried at their peaks and at random.
function valuesIn(box, inputs) {
  const fixed = peaksOf(box, inputs);
  const bound = inputs.filter((input) => narrows(box, input));
  const stages = bound.filter((input) => input.stage);
  if (!stages.length) return fixed;
  const free = [...new Set(stages.flatMap(({ name }) => outputNamed(name).behind))];
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const anyPeak = ({ peaks }) => peaks[Math.floor(random() * peaks.length)];
  const guess = (input) => [input, random() < 0.5 ? anyPeak(input) : textAlong(input, random())];
  const isIn = (other) => bound.every((input) => termsIn(box, input).includes(termAt(other, input)));
  const start = performance.now();
  for (let tried = []; performance.now() - start < SEARCH_MS; tried = free.map(guess)) {
    // A real input that is behind a stage too may have to leave its peak.
    const found = [[...tried, ...fixed], [...fixed, ...tried]].find((pairs) => isIn(new Case(pairs)));
    if (found) return found;
  }
  return null;
}

const boxText = (box, inputs) => inputs.filter((input) => narrows(box, input)).map((input) => {
  const terms = termsIn(box, input).map((term) => input.terms[term]);
  return `${input.name} is ${terms.length > 1 ? `(${terms.join(" or ")})` : terms[0]}`;
}).join(" and ");

// Every vote at the cell's peak, since those that cover the cell are only a part of its result.
function voteLines(now, output, axes, { box }) {
  const pairs = peaksOf(box, axes);
  const peak = new Case(pairs);
  const labels = contestants(peak, output);
  const firing = peak.fault(output) ? [] : peak.firing(output);
  const votes = firing.map(({ rule }) => ({ rule, amount: voteOf(peak, output, rule, labels) }));
  const sum = amountText(total(votes.map(({ amount }) => amount)), output);
  const isClamped = !output.labels && sum !== amountText(peak.result(output), output);
  const item = ({ rule, amount }) => html("li", {}, html("b", {}, amountText(amount, output)), " ", citation(rule.index));
  const place = pairs.length && ` at ${assignments(pairs)}`;
  return [
    html("b", {}, `${boxText(box, axes) || "Everywhere"}: ${output.name} = ${peak.text(output)}`, place),
    !now.has(pairs) && html("p", {}, "The case is not at this peak, so its result may differ."),
    votes.length && html("p", {}, `These votes add up to ${sum}`,
      output.labels && `, ${sumName(peak, output)}`, isClamped && ", which is clamped", ":"),
    html("ul", {}, greatestFirst(votes, ({ amount }) => Math.abs(amount)).map(item)),
  ];
}

// A box in words, as a link to a case in it if one is found.
function boxLink(box, inputs) {
  const values = valuesIn(box, inputs)?.map(([input, text]) => [keyOf(input), text]);
  if (!values) return boxText(box, inputs);
  return html("a", { href: `#${new URLSearchParams([...new Map(values)])}` }, boxText(box, inputs));
}

function ruleLines(output, { box, pieces, faults }) {
  const words = boxText(box, output.reads);
  const lines = faults.map((fault) => {
    const isNarrower = fault.box && boxText(fault.box, output.reads) !== words;
    const place = isNarrower && [" where ", boxLink(fault.box, output.reads)];
    const cited = fault.rules && [": ", ruleLink(fault.rules[0]), " and ", ruleLink(fault.rules[1])];
    return html("p", { class: fault.mild ? "" : "fault" }, fault.text, place, cited, ".");
  });
  const conflict = faults.find((fault) => fault.mark === "conflict");
  const pairs = conflict ? [conflict, ...pairsIn(pieces.slice(0, MOST_PAIRED_PIECES), box, conflicting)] : [];
  const clashing = new Set(pairs.flatMap((pair) => pair.rules));
  const rules = [...new Set(pieces.map((piece) => piece.rule))].map((rule) =>
    html("li", {}, citation(rule), " ", clashing.has(rule) && html("span", { class: "badge warning" }, "conflict")));
  return [html("b", {}, `${words || "Everywhere"}: ${plural(rules.length, "rule")}`), lines, html("ul", {}, rules)];
}

// The place of the cell that the case is in, or null; and a remark where the map alone would mislead.
function placeOfCase(now, output, axes, terms) {
  const fault = now.fault(output);
  const mapped = showsResults(output, axes) ? axes : output.reads.filter((input) => input.terms.length);
  const between = mapped.filter((input) => terms.get(input) === null).map(({ name }) => name);
  if (between.length) return [null, `The case is in no cell, since no term of ${listing(between)} holds there.`];
  const place = axes.map((input) => terms.get(input) ?? 0).join();
  const isGap = mapCells.get(place)?.faults.some(({ mark }) => ["gap", "gaps", "no rule", "patchy"].includes(mark));
  if (fault === "lacking") return [null, "The case is in no cell, since a value is missing."];
  if (fault === "unfired" && !isGap) return [null, "The case is in a gap between the cells' peaks."];
  const isEmpty = mapCells.get(place)?.pieces.length === 0;
  return [place, !fault && isEmpty ? "The case gets its value from the rules of neighbouring cells." : ""];
}
