// A field as a curve, or as a map from above. A view draws itself into a picture, and gives `place`,
// from shares of the axes to pixels, and `sharesAt`, from a pixel and the element under it to shares.
const SHADES = 48;

const faultPaint = (fault) => (fault === "undefined" ? "none" : "url(#hatch)");
const shade = (k) => colour((k + 0.5) / SHADES);

// The stretches of each row that have one paint. Under a curve, only faults have one.
function runsOf({ output, inputs, rows, height }) {
  const paints = upTo(SHADES).map(shade);
  const paintOf = ({ value, fault }) => {
    if (fault || !inputs[1]) return fault ? faultPaint(fault) : "none";
    return output.labels ? labelColour(value) : paints[Math.min(Math.floor(height(value) * SHADES), SHADES - 1)];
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
  const yMarks = thinned(second ? inputMarks(second) : field.marks, bottom - top, stacked);
  const scale = second && !output.labels && thinned(field.marks, 200, stacked);
  const [left, right] = [28 + widest(yMarks), width - (scale ? 34 + widest(scale) : 12)];
  const x = (share) => Number(between(left, right, share).toFixed(1));
  const y = (share) => Number(between(bottom, top, share).toFixed(1));
  const painted = (paint, d) => svg("path", { d, fill: paint, "shape-rendering": "crispEdges" });
  const patch = (start, end, [low, high]) => `M${start} ${y(high)}H${end}V${y(low)}H${start}z`;

  const [runs, paths] = [runsOf(field), new Map()];
  for (const { paint, across, up } of runs) paths.set(paint, (paths.get(paint) ?? "") + patch(...across.map(x), up));
  const curve = () => field.rows[0].map(({ across: { share, band }, value, fault }, i, all) => {
    if (fault) return "";
    if (!first.range || output.labels) return `M${x(band[0])} ${y(field.height(value))}H${x(band[1])}`;
    return `${i > 0 && !all[i - 1].fault ? "L" : "M"}${x(share)} ${y(field.height(value))}h0`;
  });
  // A label is written in the middle one of its runs that have room for it. The legend has them all.
  const tag = (label, k) => {
    const roomy = runs.filter(({ paint, across }) => paint === labelColour(k) && x(across[1]) - x(across[0]) > 1.2 * widthOf(short(label)));
    if (total(roomy.map(({ up }) => y(up[0]) - y(up[1]))) < stacked()) return "";
    const { across, up } = roomy[Math.floor(roomy.length / 2)];
    return within(width, x(between(...across, 0.5)), y(between(...up, 0.5)) + 4, short(label), { class: "tag" });
  };
  fill(picture, {}, [
    thinned(inputMarks(first), right - left, sideBySide).map(([share, text]) => [
      svg("path", { class: "rule", d: `M${x(share)} ${top}V${bottom + 4}` }), within(width, x(share), bottom + 17, text)]),
    yMarks.map(([share, text]) => [
      svg("path", { class: "rule", d: `M${left - 4} ${y(share)}H${right}` }),
      svg("text", { x: left - 7, y: y(share) + 4, "text-anchor": "end" }, text)]),
    within(width, x(0.5), height - 5, short(first.name, 30), { class: "name" }),
    svg("text", { class: "name", transform: `translate(12 ${y(0.5)}) rotate(-90)` }, short((second ?? output).name, 26)),
    [...paths].map((pair) => painted(...pair)),
    second ? output.labels?.map(tag) ?? "" : svg("path", { class: "curve", d: curve().join("") }),
    scale ? upTo(SHADES).map((k) => painted(shade(k), patch(right + 12, right + 24, [k / SHADES, (k + 1) / SHADES]))) : "",
    scale ? scale.map(([share, text]) => svg("text", { x: right + 28, y: y(share) + 4, "text-anchor": "start" }, text)) : "",
  ]);
  const sharesAt = (pixel) => {
    const shares = [shareOf(left, right, pixel.x), shareOf(bottom, top, pixel.y)];
    return shares.every((share) => share > -0.04 && share < 1.04) ? shares : null;
  };
  return { place: ([across, up], level) => [x(across), y(second ? up : level)], sharesAt };
}
