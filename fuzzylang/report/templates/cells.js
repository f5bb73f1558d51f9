// Searching the cells that the rules cover. As in analysis/cells, a cube of cells has a bit for each
// term of each input. A spare bit follows each input, into which adding FULL carries unless it is empty.
const [FULL, REACHABLE] = [DATA.full, DATA.reachable].map(BigInt);
const SPARES = (FULL << 1n) & ~FULL;
const UNDECIDED = Symbol("undecided");
const FEW_PIECES = 40;
const STEPS_A_PAIR = 2000;

const bit = (input, term) => 1n << BigInt(input.offset + term);
const bitsOf = (input) => (input.bits ??= bit(input, input.peaks.length) - bit(input, 0));
const termsIn = (cube, input) => upTo(input.peaks.length).filter((term) => cube & bit(input, term));
const narrowed = (cube, input, term) => (cube & ~bitsOf(input)) | bit(input, term);
const narrows = (cube, input) => (REACHABLE & ~cube & bitsOf(input)) !== 0n;
const meets = (a, b) => (((a & b) + FULL) & SPARES) === SPARES;
const meeting = (pieces, box) => pieces.filter(({ cube }) => meets(cube, box));

// A piece for each conclusion and each cube of each rule, of the cells that it has `covered`, or at
// whose peak it has `fired`. `whole` has all the pieces of the same conclusion and rule.
function piecesOf(output, kind) {
  return output.rules.flatMap((rule) => {
    const names = new Set(clausesOf(output, rule).map((part) => output.parts[part].name));
    const naming = JSON.stringify([...names].sort());
    return rule.conclusions.flatMap((conclusion) => {
      const whole = [];
      for (const cube of rule[kind]) whole.push({ rule: rule.index, conclusion, naming, whole, cube: BigInt(cube) });
      return whole;
    });
  });
}

// Halves a box for as long as `judge` is UNDECIDED, until it finds something or is null for every part.
// It gets the pieces that meet a part, and those that hold all of it.
function search(pieces, box, judge, steps) {
  const pending = [[pieces, box]];
  while (pending.length) {
    const [candidates, part] = pending.pop();
    steps -= candidates.length;
    if (steps < 0) return UNDECIDED;
    const inside = meeting(candidates, part);
    const holdsAll = ({ cube }) => (part & ~cube) === 0n;
    const verdict = judge(inside, inside.filter(holdsAll), part);
    if (verdict === null) continue;
    if (verdict !== UNDECIDED) return verdict;
    const outside = part & ~inside.find((piece) => !holdsAll(piece)).cube;
    const bits = bitsOf(DATA.inputs.find((input) => outside & bitsOf(input)));
    pending.push([inside, part & ~(outside & bits)], [inside, part & (outside | ~bits)]);
  }
  return null;
}

function uncovered(inside, around, box) {
  if (!inside.length) return { box };
  return around.length ? null : UNDECIDED;
}

// A judge that finds two rules which share a cell, disagree, and pass the test.
const disagreeing = (test) => (inside, around, box) => {
  const conclusions = [...new Set(inside.map((piece) => piece.conclusion))];
  if (!conclusions.some((a) => conclusions.some((b) => opposed(a, b)))) return null;
  const firstPair = (pieces) => pairsIn(pieces, box, test).next().value;
  if (inside.length <= FEW_PIECES || inside.length === around.length) return firstPair(inside) ?? null;
  return firstPair(around) ?? UNDECIDED;
};

function* pairsIn(pieces, box, test) {
  for (const [k, later] of pieces.entries()) {
    for (const earlier of meeting(pieces.slice(0, k), box & later.cube)) {
      const rivals = earlier.rule !== later.rule && opposed(earlier.conclusion, later.conclusion);
      const shared = box & earlier.cube & later.cube;
      if (rivals && test(earlier, later)) yield { box: shared, rules: [earlier.rule, later.rule] };
    }
  }
}

// Two terms disagree, whatever their hedges. So does `very on` with `not very on` and `not on`.
function opposed(a, b) {
  if (a.negated === b.negated) return !a.negated && a.term !== b.term;
  const [denial, plain] = a.negated ? [a, b] : [b, a];
  return [`not ${plain.term}`, `not ${plain.label}`].includes(denial.label);
}

// As for the linter, rules about different inputs only vote, unless one covers all the other's cells.
function conflicting(a, b) {
  const covers = (outer, cube) => search(outer.whole, cube & REACHABLE, uncovered, STEPS_A_PAIR) === null;
  const contains = (outer, inner) => meeting(inner.whole, REACHABLE).every(({ cube }) => covers(outer, cube));
  return a.naming === b.naming || contains(a, b) || contains(b, a);
}

// A gap is a cell at whose peak no rule gives a value. Without a rule of its own, a cell can still
// be reached by the edges of others. In a later stage, only the linter knows which cells real inputs
// lead to, so no cell is called a gap, and none a conflict if the linter found that there is none.
function* faultsIn(output, box, covers, fires, steps) {
  const sure = (found) => found && found !== UNDECIDED;
  const vote = !output.additive && search(covers, box, disagreeing(() => true), steps);
  const mayConflict = vote && !output.averages && (output.isLater || !output.consistent);
  const conflict = mayConflict && search(covers, box, disagreeing(conflicting), steps);
  const hole = search(covers, box, uncovered, steps);
  const gap = (hole || output.firesOtherwise) && search(fires, box, uncovered, steps);
  // The linter's pairs of rules that share no cell but disagree somewhere.
  const isHere = ({ rules, cube }) => meets(BigInt(cube), box) && covers.some(({ rule }) => rules.includes(rule));
  const offPeak = output.clashes.filter(isHere);
  const clash = offPeak.find(({ votes }) => !votes);
  if (sure(conflict) && output.consistent) {
    yield { mark: "unreached", mild: true, text: "No real inputs make both fire, but rules disagree", ...conflict };
  } else if (sure(conflict)) {
    yield { mark: "conflict", mild: DATA.allowedConflicts, text: "Rules disagree", ...conflict };
  } else if (clash) {
    yield { mark: "conflict", mild: DATA.allowedConflicts, text: "Between the peaks, two rules are fully true and disagree", ...clash };
  } else if (sure(vote) || offPeak.length) {
    yield { mark: "vote", mild: true, text: "Rules vote for different terms", ...(sure(vote) ? vote : offPeak[0]) };
  }
  if (sure(gap) && output.firingKnown && output.isLater) {
    yield { mark: fires.length ? "patchy" : "no rule", mild: true, text: "If earlier rules lead here, no rule gives a value", ...gap };
  } else if (sure(gap) && output.firingKnown) {
    yield { mark: fires.length ? "gaps" : "gap", text: "No rule gives a value", ...gap };
  } else if (sure(hole) && output.coversKnown) {
    yield { mark: covers.length ? "patchy" : "no rule", mild: true, text: "No rule covers the cells", ...hole };
  }
  if ([vote, conflict, hole, gap].includes(UNDECIDED) || !output.coversKnown) {
    yield { mark: "unsure", mild: true, text: "These rules are too intricate to map in full" };
  }
}
