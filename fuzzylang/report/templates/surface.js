// The control surface: an output over one or two inputs, with the others as in the case.
const STEPS = { curve: 240, flat: 96, solid: 24 };
const NARROW = 420;
const MOST_SWEPT_LABELS = 200;
// A pointer that moves no further than this many pixels has clicked, and not dragged.
const STILL = 5;

const surface = { field: null, view: null, kind: null, now: null, width: 0, turn: 0 };

function drawSurface(now, output, inputs, width) {
  const canTurn = inputs.length === 2 && !output.labels && inputs.every((input) => input.range);
  byId("flat").checked = state.has("view") ? state.get("view") === "above" : width < NARROW;
  const kind = inputs.length === 1 ? "curve" : canTurn && !byId("flat").checked ? "solid" : "flat";
  byId("from-above").hidden = !canTurn;
  byId("turning").hidden = kind !== "solid";
  Object.assign(surface, { now, width });

  const subject = [output.name, inputs.map(({ axis }) => axis), kind];
  const held = output.behind.filter((input) => !inputs.includes(input)).map((input) => [input, textOf(input)]);
  whenChanged("field", [subject, held.map(([, text]) => text)], () => {
    const drawable = inputs.length && inputs.every((input) => input.range || input.terms.length <= MOST_SWEPT_LABELS);
    if (!drawable) return clearSurface(inputs.length ? "There are too many labels to draw." : "This output reads no input.");
    return computeField(output, inputs, now.values, STEPS[kind], (field) => {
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
  for (const id of ["legend", "held", "reading"]) byId(id).replaceChildren();
  byId("surface").replaceChildren(note(reason));
}

const chosenTurn = () => (state.has("turn") ? Number(state.get("turn")) || 0 : surface.turn);

function paintSurface() {
  const { field, kind, width } = surface;
  if (!field) return;
  const label = `${field.output.name} over ${field.inputs.map((input) => input.name).join(" and ")}`;
  const picture = chart(width, clamp(width * 0.72, 260, 380), label);
  byId("turn").value = chosenTurn();
  surface.view = kind === "solid" ? solidView(picture, field, chosenTurn()) : flatView(picture, field);
  picture.append(svg("g", { id: "marker" }));
  byId("surface").replaceChildren(picture);
  markCase();
}

function describeSurface({ output, inputs, rows }, held) {
  const swatch = (paint, text) => html("li", {}, html("i", { style: `background:${paint}` }), text);
  const seen = new Set(rows.flat().map(({ value, fault }) => fault || value));
  const gives = { unfired: output.default, lacking: output.safe, undefined: "no value" };
  byId("legend").replaceChildren(
    ...((inputs[1] && output.labels) ?? []).flatMap((label, k) => (seen.has(k) ? swatch(labelColour(k), label) : [])),
    ...Object.keys(FAULTS).filter((fault) => seen.has(fault)).map((fault) =>
      swatch(fault === "undefined" ? "none" : "var(--hatch)", `${FAULTS[fault]}, which gives ${gives[fault]}`)));
  const turning = surface.kind === "solid" ? ", and drag to turn" : "";
  byId("held").textContent = `${held.length ? `At ${assignments(held)}. ` : ""}Click to move the case${turning}.`;
}

const assignments = (pairs) => pairs.map((pair) => assignment(...pair)).join(", ");
function assignment(input, text) {
  const value = valueOf(input, text);
  if (Number.isNaN(value)) return `${input.name} missing`;
  if (!input.range) return `${input.name} = ${text}`;
  return `${input.name} = ${`${value}`.length > 10 ? numberText(value, input.range) : value}`;
}

function markCase() {
  const { field, view, now } = surface;
  if (!field) return;
  const value = now.result(field.output);
  const shares = field.inputs.map((input) => shareAlong(input, now.given(input)));
  const [[x, y], [, foot]] = [field.height(value) || 0, 0].map((height) => view.place(shares, height));
  byId("marker").replaceChildren(...(shares.some(Number.isNaN) ? [] : [
    svg("path", { class: "result", d: `M${x} ${foot}V${y}` }), svg("ellipse", { cx: x, cy: foot, rx: 4, ry: 2 }),
    svg("circle", { cx: x, cy: y, r: 5.5 })]));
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
  byId("reading").textContent = `${assignments(pairs)}: ${FAULTS[there.fault(output)] ?? `${output.name} = ${there.text(output)}`}`;
}

let drag = null;
byId("surface").onpointerdown = (event) => {
  drag = { x: event.clientX, turn: chosenTurn(), moved: false };
  if (surface.kind === "solid") byId("surface").setPointerCapture(event.pointerId);
};
byId("surface").onpointermove = (event) => {
  const turning = drag && event.buttons && surface.kind === "solid";
  const pairs = !turning && valuesAt(event);
  if (!turning) return pairs && showReading(pairs);
  drag.moved ||= Math.abs(event.clientX - drag.x) > STILL;
  const degrees = Math.round(drag.turn + (event.clientX - drag.x) / 2);
  return drag.moved && change([["turn", `${((degrees % 360) + 540) % 360 - 180}`]], drag);
};
byId("surface").onpointerleave = markCase;
byId("surface").onclick = (event) => {
  const pairs = !drag?.moved && valuesAt(event);
  if (pairs) change(valueChanges(pairs));
};

// Left and right move along the axis that lies most nearly across the picture, up and down along the
// other, and each the way that the key points, however the surface is turned.
function axisOnScreen(vertical) {
  const start = surface.view.place([0, 0], 0);
  const ways = [[1, 0], [0, 1]].map((end) => surface.view.place(end, 0).map((pixel, k) => pixel - start[k]));
  const across = Math.abs(ways[0][0]) >= Math.abs(ways[1][0]) ? 0 : 1;
  const n = vertical ? 1 - across : across;
  return [n, Math.sign(ways[n][vertical ? 1 : 0])];
}

byId("surface").onkeydown = (event) => {
  const [vertical, pixels] = { ArrowLeft: [false, -1], ArrowRight: [false, 1], ArrowDown: [true, 1], ArrowUp: [true, -1] }[event.key] ?? [];
  if (!pixels || !surface.field || event.altKey || event.metaKey) return;
  const [n, sign] = axisOnScreen(vertical);
  const input = surface.field.inputs[n];
  if (!input) return;
  event.preventDefault();
  const share = shareAlong(input, valueOf(input)) || 0;
  change(valueChanges([[input, textAlong(input, share + (pixels * sign) / (input.range ? 40 : input.terms.length))]]), byId("surface"));
};
byId("flat").onchange = () => change([["view", byId("flat").checked ? "above" : "solid"]]);
byId("turn").oninput = () => change([["turn", byId("turn").value]], byId("turn"));
