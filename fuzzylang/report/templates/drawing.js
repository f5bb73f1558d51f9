// What the views share. Names enter the page only as text nodes.
const byId = (id) => document.getElementById(id);

// Children may come in lists, and those that are false or empty are left out.
const present = (children) => children.flat(Infinity).filter(Boolean);
const setChildren = (id, ...children) => byId(id).replaceChildren(...present(children));

function fill(node, attributes, ...children) {
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  for (const child of present(children)) node.append(child);
  return node;
}
const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, ...contents) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), ...contents);
const code = (text) => html("code", {}, text);
const note = (...parts) => html("p", { class: "remark" }, parts);
const chart = (width, height, label) =>
  svg("svg", { viewBox: `0 0 ${width} ${height}`, class: "chart", role: "img", "aria-label": label });

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Does a job only if its key is not the same as last time.
const lastKeys = new Map();
function whenChanged(job, key, work) {
  const text = JSON.stringify(key);
  if (text !== lastKeys.get(job)) work();
  lastKeys.set(job, text);
}

// The way that a key points, as [right, down]. With Alt or Command, an arrow is the browser's.
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const arrowOf = (event) => (event.altKey || event.metaKey ? null : ARROWS[event.key]);

const upTo = (count) => Array.from({ length: count }, (_, index) => index);
const total = (numbers) => numbers.reduce((sum, number) => sum + number, 0);
const greatestFirst = (items, size) => [...items].sort((a, b) => size(b) - size(a));
const greatest = (items, size) => greatestFirst(items, size)[0];
const between = (start, end, share) => start + (end - start) * share;
const shareOf = (start, end, value) => (value - start) / (end - start);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const listing = (names) => new Intl.ListFormat("en-GB").format(names);
// Long names often differ only at their ends, so it is the middle that goes.
const short = (name, length = 22) => {
  const [letters, half] = [[...name], Math.floor((length - 1) / 2)];
  return letters.length > length ? [...letters.slice(0, half), "…", ...letters.slice(-half)].join("") : name;
};

// Six digits, as in `fuzzylang explain`, and more where a narrow range lies far from 0.
function numberText(value, [low, high] = [0, Infinity]) {
  const needed = Math.ceil(Math.log10(Math.abs(value) / (high - low))) + 3;
  return `${Number(value.toPrecision(clamp(needed || 0, 6, 17)))}`;
}

// As in `fuzzylang explain`, a degree that is not exactly 0 or 1 never looks so, and an exact half
// goes to the even digit.
function degreeText(degree) {
  if (degree > 0 && degree < 0.001) return degree.toExponential(0).replace(/-(\d)$/, "-0$1");
  if ((degree * 16) % 2 === 1) return (Math.round(degree * 500) / 500).toFixed(3);
  return (degree > 0.999 && degree < 1 ? 0.999 : degree).toFixed(3);
}

const CHARACTER_WIDTH = 7;
const LINE_HEIGHT = 17;
const widthOf = (text) => [...text].length * CHARACTER_WIDTH;
const widest = (marks) => Math.max(0, ...marks.map(([, text]) => widthOf(text)));

// Marks along an axis are [share of its length, text]. These keep no more than fit in so many pixels.
function thinned(marks, pixels, room) {
  const spacing = marks.length > 1 ? (marks[1][0] - marks[0][0]) * pixels : Infinity;
  const every = Math.max(Math.ceil(room / spacing), 1);
  return marks.filter((_, k) => k % every === 0);
}
const sideBySide = (marks, pixels) => thinned(marks, pixels, widest(marks) + 6);
const stacked = (marks, pixels) => thinned(marks, pixels, LINE_HEIGHT);
const numberMarks = (range, ticks) => ticks.map(([value, text]) => [shareOf(...range, value), text]);
const labelMarks = (labels) => labels.map((text, k) => [(k + 0.5) / labels.length, short(text, 11)]);

// Centred text, moved as far as keeps it within a chart's width. Text with a class is bold.
function within(width, x, y, text, attributes = {}) {
  const half = widthOf(text) * (attributes.class ? 0.66 : 0.56);
  return svg("text", { x: clamp(x, half, width - half), y, ...attributes }, text);
}

const gridLine = (d) => svg("path", { class: "rule", d });
const endingAt = (x, y, text) => svg("text", { x, y: y + 4, "text-anchor": "end" }, text);

// From light to dark without a turn, so that the order survives any colour blindness.
const RAMP = [[250, 246, 200], [176, 222, 178], [84, 180, 190], [38, 116, 172], [40, 62, 140]];
function colour(share) {
  const place = clamp(share, 0, 1) * (RAMP.length - 1);
  const step = Math.min(Math.floor(place), RAMP.length - 2);
  const mixed = RAMP[step].map((low, k) => between(low, RAMP[step + 1][k], place - step));
  return `rgb(${mixed.map(Math.round).join(",")})`;
}

// Labels have no order, so their colours are not steps of one scale.
const LABEL_COLOURS = ["#f2b56b", "#8ec7ee", "#7fd1b0", "#e5a6cd", "#f3ea86", "#b9b0ec", "#ee9a86", "#c9ced6"];
const labelColour = (index) => LABEL_COLOURS[index] ?? `hsl(${(index * 137.5) % 360} 55% ${62 + (index % 3) * 9}%)`;
