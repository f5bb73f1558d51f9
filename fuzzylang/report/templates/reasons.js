// The reasons that `fuzzylang explain` gives: what limits a rule, what holds one back, and what each
// input contributes to votes. engine/explanation.py and engine/votes.py define them.
const NEAREST_RULES = 3;

const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);

// By a rule's index, the whole condition of each that has one and can fire.
function conditionsOf(output) {
  const { rules, parts } = RULES.outputs[output.position];
  const partAt = new Map(parts.map((position, number) => [position, number]));
  return new Map(rules.filter(([, cf, truths]) => cf && truths.length).map(([rule, , truths]) =>
    [rule, { kind: "and", operands: truths.map((position) => partAt.get(position)), ...output.conditions[rule] }]));
}
for (const output of DATA.outputs) output.conditions = conditionsOf(output);

const operandsOf = (now, output, { operands = [], importances }) =>
  operands.map((number, k) => ({ ...output.parts[number], number, truth: now.truth(output, number), importance: importances?.[k] ?? 1 }));

// The part that holds a condition down: an `and`'s weakest, within an `or`'s strongest.
function limitOf(now, output, part) {
  if (part.kind !== "and" && part.kind !== "or") return part;
  const pull = ({ truth, importance }) => {
    if (part.kind === "or") return Math.min(truth, importance);
    return output.averages ? importance * (1 - truth) : -Math.max(truth, 1 - importance);
  };
  const limit = limitOf(now, output, operandsOf(now, output, part).sort((a, b) => pull(b) - pull(a))[0]);
  // A part that holds fully is kept down by its weight, which only the `or` shows.
  return limit.truth === 1 && part.kind === "or" ? part : limit;
}

// The parts that keep a condition at 0, each with its distance as a share of its input's range.
function obstaclesOf(now, output, part) {
  if (part.kind === "clause") return [{ ...part, ...approach(now, part) }];
  if (part.kind === "not") return [{ ...part, distance: 1 }];
  const operands = operandsOf(now, output, part);
  const within = (operand) => obstaclesOf(now, output, operand);
  if (part.kind !== "and" || output.averages) return operands.map(within).sort(byDistance)[0];
  const found = operands.filter(({ truth, importance }) => importance === 1 && !truth).flatMap(within);
  return found.length ? found : [{ ...limitOf(now, output, part), distance: 0 }];
}

const distanceOf = (obstacles) => total(obstacles.map(({ distance }) => distance));
const byDistance = (a, b) => distanceOf(a) - distanceOf(b) || a.length - b.length;

function approach(now, { name, edges }) {
  const input = inputNamed(name);
  const here = now.used(input);
  if (!edges || Number.isNaN(here)) return { distance: 1 };
  const ahead = edges.filter(([relation, edge]) => (relation.startsWith(">") ? edge >= here : edge <= here));
  if (!ahead.length) return { distance: Infinity };
  const [[relation, edge]] = ahead.sort(([, a], [, b]) => Math.abs(a - here) - Math.abs(b - here));
  const distance = Math.abs(edge - here) / (input.range[1] - input.range[0]);
  return { distance, needs: `${name} ${relation} ${numberText(edge, input.range)}` };
}

function nearestRules(now, output) {
  const silent = [...output.conditions].map(([rule, condition]) => ({ rule, obstacles: obstaclesOf(now, output, condition) }));
  return silent.sort((a, b) => byDistance(a.obstacles, b.obstacles)).slice(0, NEAREST_RULES);
}

// The label that reasons speak for: the one whose score later stages read, or else the result.
const subjectOf = (now, output) => output.subject ?? now.result(output);

// The best of the other labels.
function rivalOf(now, output) {
  const others = [...now.levels(output).entries()].filter(([label]) => label !== subjectOf(now, output));
  return others.sort(([, a], [, b]) => b.level - a.level)[0]?.[0] ?? now.result(output);
}

// What each rule adds in `row`: to the number, or to the log odds of `now`'s subject against its rival.
function votesIn(row, output, now = row) {
  const [subject, rival] = output.labels ? [subjectOf(now, output), rivalOf(now, output)] : [];
  const worth = (target) => (output.labels ? output.worth * (Number(target === subject) - Number(target === rival))
    : row.found.trace.values[output.position][target] || 0);
  return new Map(row.fired(output.position).map(({ rule, strength, targets }) => [rule, strength * total(targets.map(worth))]));
}

// Each rule's change from the usual case is shared among its inputs by their Shapley values.
function contributionsTo(now, output) {
  const usual = new Case(INPUTS.map((input) => valueOf(input, DATA.usual[input.name])));
  const known = new Map([["", votesIn(usual, output, now)]]);
  const votesWith = (moved) => {
    const key = moved.length ? JSON.stringify(moved) : "";
    const atOnce = moved.some((names) => names.length > 1 || inputNamed(names[0]).stage);
    const value = ({ name }, axis) => (atOnce || moved.flat().includes(name) ? now : usual).values[axis];
    if (!known.has(key)) known.set(key, votesIn(new Case(INPUTS.map(value)), output, now));
    return known.get(key);
  };
  const found = new Map();
  for (const [rule, sharers] of output.contributors) {
    for (const names of sharers) {
      const key = JSON.stringify(names);
      if (!found.has(key)) found.set(key, { names, amount: 0, pushes: new Map() });
      const [own, share] = [found.get(key), shapleyValue(names, sharers, (moved) => votesWith(moved).get(rule) ?? 0)];
      own.amount += share;
      for (const clause of new Set(clausesOf(output, output.conditions.get(rule)))) {
        if (names.includes(output.parts[clause].name)) own.pushes.set(clause, share + (own.pushes.get(clause) ?? 0));
      }
    }
  }
  const contributions = [...found.values()].map((own) => ({ ...own, condition: reasonFor(own, output, now, usual) }));
  return { baseline: total([...votesWith([]).values()]), contributions };
}

const factorial = (count) => (count > 1 ? count * factorial(count - 1) : 1);

// The mean of what one adds to a vote, over all the orders in which the sharers can move.
function shapleyValue(sharer, sharers, voteWith) {
  const groups = sharers.filter((other) => other !== sharer).reduce((all, other) => all.flatMap((group) => [group, [...group, other]]), [[]]);
  return total(groups.map((earlier) => {
    const orders = factorial(earlier.length) * factorial(sharers.length - earlier.length - 1);
    const gain = voteWith(sharers.filter((each) => each === sharer || earlier.includes(each))) - voteWith(earlier);
    return (gain * orders) / factorial(sharers.length);
  }));
}

const clausesOf = (output, part) => (part?.operands ?? []).flatMap((number) =>
  (output.parts[number].kind === "clause" ? [number] : clausesOf(output, output.parts[number])));

// The clause that did most for a contribution, negated if it holds less than usual.
function reasonFor({ amount, pushes }, output, now, usual) {
  const change = (clause) => now.truth(output, clause) - usual.truth(output, clause);
  const helping = [...pushes].filter(([clause, push]) => change(clause) && push * amount > 0);
  const [clause] = helping.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))[0] ?? [];
  return clause === undefined ? null : output.parts[clause][change(clause) > 0 ? "text" : "opposite"];
}
