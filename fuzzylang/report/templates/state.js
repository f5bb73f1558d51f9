// All that the reader has chosen, as the page's address holds it: `#in.temp=31&output=fan`.
// Changes that follow each other so closely, as when a slider moves, are one step for Back.
const PAUSE_MS = 800;
// Browsers refuse to rewrite an address more than a few times a second.
const REWRITE_MS = 350;
// Marks the steps that the page made. On going back to one, the browser restores the scrolling.
const OWN = "own";
const OUTPUT_KEYS = ["across", "up", "map-across", "map-up", "cell", "turn"];
const VIEW_KEYS = [...OUTPUT_KEYS, "at", "view", "sort", "order", "filter"];

let state = new URLSearchParams();
let lastChange = { control: null, time: 0 };
let isAddressStale = false;

const chosenOutput = () => outputNamed(state.get("output")) ?? OUTPUTS.find(({ internal }) => !internal) ?? OUTPUTS[0];
const keyOf = (input) => `in.${input.name}`;
const textOf = (input) => state.get(keyOf(input)) ?? input.opening;

// A number or a label's position, as the compiled rules take it. NaN is missing.
function valueOf(input, text = textOf(input)) {
  const value = input.range ? Number(text.trim() || NaN) : input.terms.indexOf(text);
  return input.range || value >= 0 ? value : NaN;
}

function rewriteAddress() {
  if (isAddressStale) history.replaceState(OWN, "", `#${state}`);
  isAddressStale = false;
}
setInterval(rewriteAddress, REWRITE_MS);

// The state with some changes: pairs of a key and its new text, or null to drop it.
function merged(entries) {
  // A shared link has every value, so that it does not depend on what the page opens with.
  const values = OUTPUTS.length ? INPUTS.map((input) => [keyOf(input), textOf(input)]) : [];
  return new URLSearchParams([...new Map([...values, ...state, ["at", null], ...entries])].filter(([, text]) => text !== null));
}

function change(entries, control = null) {
  const goesOn = control !== null && control === lastChange.control && performance.now() - lastChange.time < PAUSE_MS;
  if (!goesOn) rewriteAddress();
  state = merged(entries);
  showProblems([]);
  if (goesOn) isAddressStale = true;
  else if (`#${state}` !== location.hash) history.pushState(OWN, "", `#${state}`);
  if (control?.type === "text") rewriteAddress();
  render();
  lastChange = { control, time: performance.now() };
}

// The map then follows these inputs again, and tells of the cell that they are in.
const valueChanges = (pairs) =>
  [...pairs.flatMap(([input, text]) => [[keyOf(input), text], [`any.${input.name}`, null]]), ["cell", null]];

// Another output has other axes to start with.
const outputChanges = (name) => (name === chosenOutput().name ? [] : [["output", name], ...OUTPUT_KEYS.map((key) => [key, null])]);
