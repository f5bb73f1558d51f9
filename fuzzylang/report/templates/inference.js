// The rule base, and one case through it. Every formula is in `RULES`, which the compiler wrote.
const DATA = JSON.parse(byId("views").textContent);
// Rules also read earlier stages, which follow the real inputs.
const READ = new Map(DATA.inputs.map((input) => [input.name, input]));
const INPUTS = DATA.inputs.filter((input) => !input.stage);
const OUTPUTS = DATA.outputs;
const inputNamed = (name) => READ.get(name);
const outputNamed = (name) => OUTPUTS.find((output) => output.name === name);

for (const output of OUTPUTS) {
  Object.assign(output, RULES.outputs[output.position]);
  for (const key of ["reads", "behind", "firstAxes"]) output[key] = output[key].map(inputNamed);
  output.isLater = output.reads.some((input) => input.stage);
  output.rules = output.rules.map(([index, cf, operands, numbers, covered, fired = covered]) => {
    const conclusions = numbers.map((number) => output.conclusions[number]);
    const targets = conclusions.flatMap((each) => each.targets);
    return { kind: "and", index, cf, operands, conclusions, targets, covered, fired };
  });
  output.firesOtherwise = output.rules.some(({ covered, fired }) => fired !== covered);
}

const FAULTS = {
  lacking: "a value that it reads is missing",
  unfired: "no rule gives it a value",
  undefined: "a formula is undefined",
};

// It has the values of the address, apart from some `pairs` of an input and a text.
class Case {
  constructor(pairs = []) {
    const texts = new Map(pairs);
    this.values = INPUTS.map((input) => valueOf(input, texts.get(input)));
    this.found = RULES.run(this.values, true);
    this.fired = new Map();
  }

  has(pairs) { return pairs.every(([input, text]) => Object.is(valueOf(input, text), this.given(input))); }
  result(output) { return this.found.values[output.position]; }
  fault(output) { return faultOf(this.found, output); }
  truth(output, part) { return this.found.trace.truths[output.position][part]; }
  termValue(output, conclusion) { return this.found.trace.values[output.position][conclusion]; }
  given(input) { return input.stage ? this.result(outputNamed(input.name)) : this.values[input.axis]; }

  text(output) {
    const value = this.result(output);
    if (Number.isNaN(value)) return "no value";
    return output.labels ? output.labels[value] : numberText(value, output.range);
  }

  strength(output, { cf, operands }) {
    return operands.length ? cf * operands.map((part) => this.truth(output, part)).reduce(output.conjunction) : cf;
  }

  // The rules that fire, the strongest first.
  firing(output) {
    if (this.fault(output) === "lacking") return [];
    if (!this.fired.has(output)) {
      const all = output.rules.map((rule) => ({ rule, strength: this.strength(output, rule) }));
      this.fired.set(output, greatestFirst(all.filter(({ strength }) => strength > 0), ({ strength }) => strength));
    }
    return this.fired.get(output);
  }

  isBeyond(input) { return input.range && (this.given(input) < input.range[0] || this.given(input) > input.range[1]); }

  isMissing(input) {
    if (input.outside === "extend") return !Number.isFinite(this.given(input));
    return Number.isNaN(this.given(input)) || (input.outside === "missing" && this.isBeyond(input));
  }

  // The number that terms see of an input or a stage.
  used(input) {
    if (this.isMissing(input)) return input.default === null ? NaN : valueOf(input, input.usual);
    return input.outside === "clamp" && this.isBeyond(input) ? clamp(this.given(input), ...input.range) : this.given(input);
  }

  // Whether an input or a stage has nothing for the rules that read it.
  lacks(input) {
    if (input.byActivation) return this.fault(outputNamed(input.name)) === "lacking";
    return input.default === null && input.missingTerm === null && this.isMissing(input);
  }

  // Each term of an input or a stage, with its truth.
  memberships(input) {
    const { position, terms } = RULES.variables.get(input.name);
    return new Map(this.lacks(input) ? [] : terms.map((term, k) => [term, this.found.trace.memberships[position][k]]));
  }

  // The aggregated strength of each target, which is a label or else a conclusion.
  levels(output) {
    const levels = (output.labels ?? output.conclusions).map(() => 0);
    for (const { rule, strength } of this.firing(output)) {
      for (const target of rule.targets) levels[target] = output.aggregate(levels[target], strength);
    }
    return levels;
  }

  // The height of a Mamdani output's aggregated set, from its conclusions' heights at one place.
  aggregated(output, heights) {
    let height = 0;
    for (const { rule, strength } of this.firing(output)) {
      for (const target of rule.targets) height = output.aggregate(height, output.imply(strength, heights[target]));
    }
    return height;
  }
}

// Why an output has no value from its rules, or "" if it has one.
function faultOf(found, { position }) {
  if (found.lacking[position]) return "lacking";
  if (!found.fired[position]) return "unfired";
  return Number.isNaN(found.values[position]) ? "undefined" : "";
}
