// The reasons that `fuzzylang explain` gives: what limits a rule, what holds one back, and what each
// input contributes to votes. engine/explanation.py and engine/votes.py define them.
const NEAREST_RULES = 3;

// Of a rule, or of one of the `parts` of its condition.
const operandsOf = (now, output, { operands, importances }) =>
  operands.map((part, k) => ({ ...output.parts[part], truth: now.truth(output, part), importance: importances?.[k] ?? 1 }));
const clausesOf = (output, { operands }) =>
  operands.flatMap((part) => (output.parts[part].kind === "clause" ? [part] : clausesOf(output, output.parts[part])));

// The part that holds a condition down: an `and`'s weakest, within an `or`'s strongest.
function limitOf(now, output, part) {
  if (part.kind !== "and" && part.kind !== "or") return part;
  const pull = ({ truth, importance }) => {
    if (part.kind === "or") return Math.min(truth, importance);
    return output.averages ? importance * (1 - truth) : -Math.max(truth, 1 - importance);
  };
  const limit = limitOf(now, output, operandsOf(now, output, part).sort((a, b) => pull(b) - pull(a))[0]);
  // A part that holds fully is kept down by its weight, which only the group shows.
  return limit.truth === 1 && part.text ? part : limit;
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
  const silent = output.rules.filter(({ cf, operands }) => cf && operands.length);
  const blocked = silent.map((rule) => ({ index: rule.index, obstacles: obstaclesOf(now, output, rule) }));
  return blocked.sort((a, b) => byDistance(a.obstacles, b.obstacles)).slice(0, NEAREST_RULES);
}

// The label that reasons speak for, and the best of the others.
function contestants(now, output) {
  const [subject, levels] = [output.votes.subject ?? now.result(output), now.levels(output)];
  const others = upTo(levels.length).filter((label) => label !== subject);
  return [subject, others.sort((a, b) => levels[b] - levels[a])[0] ?? subject];
}

// What a rule adds in a case: to the number, or to the log odds of one label against the other.
function voteOf(now, output, rule, [subject, rival]) {
  const worth = (target) => (output.labels ? output.votes.worth * (Number(target === subject) - Number(target === rival))
    : now.termValue(output, target) || 0);
  const strength = now.strength(output, rule);
  return strength > 0 ? strength * total(rule.targets.map(worth)) : 0;
}

// Each rule's change from the usual case is shared among its inputs by their Shapley values.
function contributionsTo(now, output) {
  const [labels, cases, found] = [contestants(now, output), new Map(), new Map()];
  const caseWith = (moved) => {
    const key = JSON.stringify(moved);
    const atOnce = moved.some((names) => names.length > 1 || inputNamed(names[0]).stage);
    const unmoved = INPUTS.filter(({ name }) => !atOnce && !moved.flat().includes(name));
    if (!cases.has(key)) cases.set(key, new Case(unmoved.map((input) => [input, input.usual])));
    return cases.get(key);
  };
  for (const rule of output.rules) {
    const sharers = output.votes.sharers[rule.index];
    for (const names of sharers) {
      const key = JSON.stringify(names);
      if (!found.has(key)) found.set(key, { names, amount: 0, pushes: new Map() });
      const [own, share] = [found.get(key), shapleyValue(names, sharers, (moved) => voteOf(caseWith(moved), output, rule, labels))];
      own.amount += share;
      for (const clause of new Set(clausesOf(output, rule))) {
        if (names.includes(output.parts[clause].name)) own.pushes.set(clause, share + (own.pushes.get(clause) ?? 0));
      }
    }
  }
  const contributions = [...found.values()].map((own) => ({ ...own, condition: reasonFor(own, output, now, caseWith([])) }));
  return { baseline: total(output.rules.map((rule) => voteOf(caseWith([]), output, rule, labels))), contributions };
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

// The clause that did most for a contribution, negated if it holds less than usual.
function reasonFor({ amount, pushes }, output, now, usual) {
  const change = (clause) => now.truth(output, clause) - usual.truth(output, clause);
  const helping = [...pushes].filter(([clause, push]) => change(clause) && push * amount > 0);
  const [clause] = helping.sort(([, a], [, b]) => Math.abs(b) - Math.abs(a))[0] ?? [];
  return clause === undefined ? null : output.parts[clause][change(clause) > 0 ? "text" : "opposite"];
}
