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
  const limit = limitOf(now, output, greatest(operandsOf(now, output, part), pull));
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
  const [relation, edge] = greatest(ahead, ([, value]) => -Math.abs(value - here));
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
  return [subject, greatest(others, (label) => levels[label]) ?? subject];
}

// What a rule adds in a case: to the number, or to the log odds of one label against the other.
function voteOf(now, output, rule, [subject, rival]) {
  const lead = (label) => Number(label === subject) - Number(label === rival);
  const worth = (target) => (output.labels ? output.votes.worth * lead(target) : now.termValue(output, target) || 0);
  const strength = now.strength(output, rule);
  return strength > 0 ? strength * total(rule.targets.map(worth)) : 0;
}

// What a map has for a list, which is made if it is not there yet.
function entryOf(map, list, make) {
  const key = JSON.stringify(list);
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

// Each rule's change from the usual case is shared among its inputs by their Shapley values.
function contributionsTo(now, output) {
  const labels = contestants(now, output);
  const [cases, found] = [new Map(), new Map()];
  // The usual case, with some sharers as they are now. An earlier stage or a group moves all inputs at once.
  const caseWith = (moved) => entryOf(cases, moved, () => {
    if (moved.some((names) => names.length > 1 || inputNamed(names[0]).stage)) return now;
    return new Case(INPUTS.filter(({ name }) => !moved.flat().includes(name)).map((input) => [input, input.usual]));
  });
  for (const rule of output.rules) {
    const sharers = output.votes.sharers[rule.index];
    for (const names of sharers) {
      const share = shapleyValue(names, sharers, (moved) => voteOf(caseWith(moved), output, rule, labels));
      const own = entryOf(found, names, () => ({ names, amount: 0, pushes: new Map() }));
      own.amount += share;
      for (const clause of new Set(clausesOf(output, rule))) {
        if (names.includes(output.parts[clause].name)) own.pushes.set(clause, share + (own.pushes.get(clause) ?? 0));
      }
    }
  }
  const usual = caseWith([]);
  const contributions = [...found.values()].map((own) => ({ ...own, condition: reasonFor(own, output, now, usual) }));
  return { baseline: total(output.rules.map((rule) => voteOf(usual, output, rule, labels))), contributions };
}

const factorial = (count) => (count > 1 ? count * factorial(count - 1) : 1);
const subsetsOf = ([first, ...rest]) => (first ? subsetsOf(rest).flatMap((set) => [set, [first, ...set]]) : [[]]);

// The mean of what one adds to a vote, over all the orders in which the sharers can move.
function shapleyValue(sharer, sharers, voteWith) {
  return total(subsetsOf(sharers).filter((moved) => moved.includes(sharer)).map((moved) => {
    const earlier = moved.filter((each) => each !== sharer);
    const orders = factorial(earlier.length) * factorial(sharers.length - moved.length);
    return ((voteWith(moved) - voteWith(earlier)) * orders) / factorial(sharers.length);
  }));
}

// The clause that did most for a contribution, negated if it holds less than usual.
function reasonFor({ amount, pushes }, output, now, usual) {
  const change = (clause) => now.truth(output, clause) - usual.truth(output, clause);
  const helping = [...pushes.keys()].filter((clause) => change(clause) && pushes.get(clause) * amount > 0);
  if (!helping.length) return null;
  const clause = greatest(helping, (each) => Math.abs(pushes.get(each)));
  return change(clause) > 0 ? output.parts[clause].text : output.parts[clause].opposite;
}
