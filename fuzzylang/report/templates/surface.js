// The control surface: an output over one or two inputs, with the others as in the case.
const STEPS = { curve: 240, flat: 96, solid: 24 };
const NARROW = 420;
const MOST_SWEPT_LABELS = 200;
// A pointer that moves no further than this many pixels has clicked, and not dragged.
const STILL = 5;
const KEY_STEPS = 40;

const surface = { field: null, view: null, kind: null, now: null, width: 0, turn: 0 };

function drawSurface(now, output, inputs, width) {
  const canTurn = inputs.length === 2 && !output.labels && inputs.every((input) => input.range);
  byId("flat").checked = state.has("view") ? state.get("view") === "above" : width < NARROW;
  const kind = canTurn && !byId("flat").checked ? "solid" : "flat";
  byId("from-above").hidden = !canTurn;
  byId("turning").hidden = kind !== "solid";
  Object.assign(surface, { now, width });

  const subject = [output.name, inputs.map(({ axis }) => axis), kind];
  const held = output.behind.filter((input) => !inputs.includes(input)).map((input) => [input, textOf(input)]);
  whenChanged("field", [subject, held.map(([, text]) => text)], () => {
    if (!inputs.length) return clearSurface("This output reads no input.");
    const isTooLong = (input) => !input.range && input.terms.length > MOST_SWEPT_LABELS;
    if (inputs.some(isTooLong)) return clearSurface("There are too many labels to draw.");
    return computeField(output, inputs, now.values, inputs[1] ? STEPS[kind] : STEPS.curve, (field) => {
      Object.assign(surface, { field, kind });
      whenChanged("subject", subject, () => { surface.turn = kind === "solid" ? facing(field) : 0; });
      paintSurface();
      describeSurface(field, held);
    });
  });
  whenChanged("turn", [state.get("turn"), width], paintSurface);
  markCase();
}

function clearSurface(reason) {
  clearTimeout(fieldTimer);
  surface.field = null;
  for (const id of ["legend", "held", "reading"]) setChildren(id);
  setChildren("surface", note(reason));
}

const chosenTurn = () => (state.has("turn") ? Number(state.get("turn")) || 0 : surface.turn);

function paintSurface() {
  const { field, kind, width } = surface;
  if (!field) return;
  const label = `${field.output.name} over ${field.inputs.map((input) => input.name).join(" and ")}`;
  const picture = chart(width, clamp(width * 0.72, 260, 380), label);
  byId("turn").value = chosenTurn();
  surface.view = kind === "solid" ? solidView(picture, field, chosenTurn()) : flatView(picture, field);
  setChildren("surface", fill(picture, {}, svg("g", { id: "marker" })));
  markCase();
}

function describeSurface({ output, inputs, rows }, held) {
  const swatch = (paint, text) => html("li", {}, html("i", { style: `background:${paint}` }), text);
  const seen = new Set(rows.flat().map(({ value, fault }) => fault || value));
  const gives = { unfired: output.default, lacking: output.safe, undefined: "no value" };
  setChildren("legend",
    inputs[1] && output.labels?.map((label, k) => seen.has(k) && swatch(labelColour(k), label)),
    Object.keys(FAULTS).filter((fault) => seen.has(fault)).map((fault) =>
      swatch(fault === "undefined" ? "none" : "var(--hatch)", `${FAULTS[fault]}, which gives ${gives[fault]}`)));
  const turning = surface.kind === "solid" && ", and drag to turn";
  setChildren("held", held.length && `At ${assignments(held)}. `, "Click to move the case", turning, ".");
}

const assignments = (pairs) => pairs.map((pair) => assignment(...pair)).join(", ");
function assignment(input, text) {
  const value = valueOf(input, text);
  if (Number.isNaN(value)) return `${input.name} missing`;
  if (!input.range) return `${input.name} = ${text}`;
  return `${input.name} = ${String(value).length > 10 ? numberText(value, input.range) : value}`;
}

function markCase() {
  const { field, view, now } = surface;
  if (!field) return;
  const shares = field.inputs.map((input) => shareAlong(input, now.given(input)));
  const [x, y] = view.place(shares, field.height(now.result(field.output)) || 0);
  const [, foot] = view.place(shares, 0);
  setChildren("marker", !shares.some(Number.isNaN) && [
    svg("path", { class: "result", d: `M${x} ${foot}V${y}` }), svg("ellipse", { cx: x, cy: foot, rx: 4, ry: 2 }),
    svg("circle", { cx: x, cy: y, r: 5.5 })]);
  showReading(field.inputs.map((input) => [input, textOf(input)]), now);
}

// The inputs of the surface, each with the text of its value under the pointer.
function valuesAt({ clientX, clientY }) {
  if (!surface.field) return null;
  const pixel = new DOMPoint(clientX, clientY).matrixTransform(byId("surface").firstChild.getScreenCTM().inverse());
  const shares = surface.view.sharesAt(pixel, document.elementFromPoint(clientX, clientY));
  return shares && surface.field.inputs.map((input, n) => [input, textAlong(input, shares[n])]);
}

// The rules are run at the very values that are shown, and not at the nearest sample.
function showReading(pairs, there = new Case(pairs)) {
  const { output } = surface.field;
  setChildren("reading", assignments(pairs), ": ", FAULTS[there.fault(output)] ?? `${output.name} = ${there.text(output)}`);
}

let drag = null;
byId("surface").onpointerdown = (event) => {
  drag = { x: event.clientX, turn: chosenTurn(), moved: false };
  if (surface.kind === "solid") byId("surface").setPointerCapture(event.pointerId);
};
byId("surface").onpointermove = (event) => {
  if (drag && event.buttons && surface.kind === "solid") {
    drag.moved ||= Math.abs(event.clientX - drag.x) > STILL;
    const degrees = Math.round(drag.turn + (event.clientX - drag.x) / 2);
    if (drag.moved) change([["turn", `${degrees - 360 * Math.round(degrees / 360)}`]], drag);
  } else {
    const pairs = valuesAt(event);
    if (pairs) showReading(pairs);
  }
};
byId("surface").onpointerleave = markCase;
byId("surface").onclick = (event) => {
  const pairs = !drag?.moved && valuesAt(event);
  if (pairs) change(valueChanges(pairs));
};

// Left and right move along the axis that lies most nearly across the picture, up and down along the
// other, and each the way that the key points, however the surface is turned.
byId("surface").onkeydown = (event) => {
  const [right, down] = arrowOf(event) ?? [];
  if (!surface.field || !(right || down)) return;
  const [x, y] = surface.view.place([0, 0], 0);
  const axes = [[1, 0], [0, 1]].map((end, n) => {
    const [endX, endY] = surface.view.place(end, 0);
    return { input: surface.field.inputs[n], dx: endX - x, dy: endY - y };
  });
  const { input, dx, dy } = greatestFirst(axes, (axis) => Math.abs(axis.dx))[right ? 0 : 1];
  if (!input) return;
  event.preventDefault();
  const step = Math.sign(right * dx + down * dy) / (input.range ? KEY_STEPS : input.terms.length);
  const share = shareAlong(input, valueOf(input)) || 0;
  change(valueChanges([[input, textAlong(input, share + step)]]), byId("surface"));
};
byId("flat").onchange = () => change([["view", byId("flat").checked ? "above" : "solid"]]);
byId("turn").oninput = () => change([["turn", byId("turn").value]], byId("turn"));
