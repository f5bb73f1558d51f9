// A field as a curve, or as a map from above. A view draws itself into a picture, and gives `place`,
// from shares of the axes to pixels, and `sharesAt`, from a pixel and the element under it to shares.
const SHADES = 48;

const faultPaint = (fault) => (fault === "undefined" ? "none" : "url(#hatch)");
const shade = (k) => colour((k + 0.5) / SHADES);
const painted = (paint, d) => svg("path", { d, fill: paint, "shape-rendering": "crispEdges" });

// The stretches of each row that have one paint. Under a curve, only faults have one.
function runsOf({ output, inputs, rows, height }) {
  const shades = upTo(SHADES).map(shade);
  const paintOf = ({ value, fault }) => {
    if (fault) return faultPaint(fault);
    if (inputs.length === 1) return "none";
    return output.labels ? labelColour(value) : shades[Math.min(Math.floor(height(value) * SHADES), SHADES - 1)];
  };
  const runs = [];
  for (const sample of rows.flat()) {
    const [last, paint] = [runs.at(-1), paintOf(sample)];
    if (last?.paint === paint && last.up === sample.up.band) last.across[1] = sample.across.band[1];
    else runs.push({ paint, across: [...sample.across.band], up: sample.up.band });
  }
  return runs;
}

function flatView(picture, field) {
  const { output, inputs: [first, second] } = field;
  const { width, height } = picture.viewBox.baseVal;
  const [top, bottom] = [12, height - 42];
  const yMarks = stacked(second ? marksAlong(second) : field.marks, bottom - top);
  const scale = second && !output.labels && stacked(field.marks, 200);
  const [left, right] = [28 + widest(yMarks), width - (scale ? 34 + widest(scale) : 12)];
  const x = (share) => Number(between(left, right, share).toFixed(1));
  const y = (share) => Number(between(bottom, top, share).toFixed(1));
  const patch = (start, end, [low, high]) => `M${start} ${y(high)}H${end}V${y(low)}H${start}z`;

  const [runs, paths] = [runsOf(field), new Map()];
  for (const { paint, across, up } of runs) paths.set(paint, (paths.get(paint) ?? "") + patch(...across.map(x), up));
  const hasThinRows = second && !second.range && second.terms.length * LINE_HEIGHT > bottom - top;
  fill(picture, {},
    sideBySide(marksAlong(first), right - left).map(([share, text]) =>
      [gridLine(`M${x(share)} ${top}V${bottom + 4}`), within(width, x(share), bottom + 17, text)]),
    yMarks.map(([share, text]) => [gridLine(`M${left - 4} ${y(share)}H${right}`), endingAt(left - 7, y(share), text)]),
    within(width, x(0.5), height - 5, short(first.name, 30), { class: "name" }),
    svg("text", { class: "name", transform: `translate(12 ${y(0.5)}) rotate(-90)` }, short((second ?? output).name, 26)),
    [...paths].map((pair) => painted(...pair)),
    !second && curveOf(field, x, y),
    second && !hasThinRows && output.labels?.map((label, k) => regionName(short(label), labelColour(k), runs, x, y)),
    scale && upTo(SHADES).map((k) => painted(shade(k), patch(right + 12, right + 24, [k / SHADES, (k + 1) / SHADES]))),
    scale && scale.map(([share, text]) => svg("text", { x: right + 28, y: y(share) + 4, "text-anchor": "start" }, text)));
  const sharesAt = (pixel) => {
    const shares = [shareOf(left, right, pixel.x), shareOf(bottom, top, pixel.y)];
    return shares.every((share) => share > -0.04 && share < 1.04) ? shares : null;
  };
  return { place: ([across, up], level) => [x(across), y(second ? up : level)], sharesAt };
}

// It breaks at a fault. Labels have no values between them, so each of their samples is a level stroke.
function curveOf({ output, inputs: [input], rows: [samples], height }, x, y) {
  const strokes = samples.map(({ across: { share, band }, value, fault }, k) => {
    if (fault) return "";
    if (!input.range || output.labels) return `M${x(band[0])} ${y(height(value))}H${x(band[1])}`;
    return `${k > 0 && !samples[k - 1].fault ? "L" : "M"}${x(share)} ${y(height(value))}h0`;
  });
  return svg("path", { class: "curve", d: strokes.join("") });
}

// A label is written in the middle one of its runs that have room for it. The legend has them all.
function regionName(name, paint, runs, x, y) {
  const roomy = runs.filter((run) => run.paint === paint && x(run.across[1]) - x(run.across[0]) > 1.2 * widthOf(name));
  if (total(roomy.map(({ up }) => y(up[0]) - y(up[1]))) < LINE_HEIGHT) return null;
  const { across, up } = roomy[Math.floor(roomy.length / 2)];
  return svg("text", { x: x(between(...across, 0.5)), y: y(between(...up, 0.5)) + 4, class: "tag" }, name);
}
