// An output's values over one or two inputs, computed in slices so that the page keeps answering.
const SLICE_MS = 12;
const FEWEST_STEPS = 6;
const REST_MS = 200;

// Where a value lies along its input's axis, from 0 to 1, and the text of the value at such a share.
const shareAlong = (input, value) =>
  (input.range ? clamp(shareOf(...input.range, value), 0, 1) : (value + 0.5) / input.terms.length);
const textAlong = (input, share) => (input.range ? snapped(input, between(...input.range, share))
  : input.terms[clamp(Math.floor(share * input.terms.length), 0, input.terms.length - 1)]);
const inputMarks = (input) => (input.range ? numberMarks(input.range, input.ticks) : labelMarks(input.terms));

// The values to try along an input, each with its share of the axis and the band that it stands for.
function stepsAlong(input, steps) {
  if (!input) return [{ band: [0, 1] }];
  const half = 0.5 / (input.range ? steps : input.terms.length);
  const values = input.range ? upTo(steps + 1).map((k) => Math.min(between(...input.range, k / steps), input.range[1])) : upTo(input.terms.length);
  return values.map((value) => {
    const share = shareAlong(input, value);
    return { value, share, band: [Math.max(share - half, 0), Math.min(share + half, 1)] };
  });
}

// It yields after each sample, and returns the field. Its `rows` have the samples along the first input.
function* sampleField(output, inputs, values, steps) {
  const [columns, lines] = [0, 1].map((n) => stepsAlong(inputs[n], steps));
  const rows = lines.map((up) => columns.map((across) => ({ across, up })));
  let { low, high } = output;
  for (const sample of rows.flat()) {
    inputs.forEach((input, n) => { values[input.axis] = (n ? sample.up : sample.across).value; });
    const found = RULES.run(values, false);
    [sample.value, sample.fault] = [found.values[output.position], faultOf(found, output)];
    if (!sample.fault) [low, high] = [Math.min(low, sample.value), Math.max(high, sample.value)];
    yield;
  }
  // From 0 to 1, on the axis of the output.
  const height = (value) => (output.labels ? (value + 0.5) / output.labels.length : clamp(shareOf(low, high, value), 0, 1));
  return { output, inputs, rows, height, marks: output.labels ? labelMarks(output.labels) : numberMarks([low, high], output.ticks) };
}

let fieldTimer = null;
let lastAsked = -Infinity;

// If the full field would take long, or the case is being dragged, `draw` first gets a rough one.
// The full one follows once the case rests.
function computeField(output, inputs, values, steps, draw) {
  clearTimeout(fieldTimer);
  const dragged = performance.now() - lastAsked < REST_MS;
  lastAsked = performance.now();
  const affordable = Math.min((SLICE_MS / 3 / (output.msAPoint ?? 0)) ** (1 / inputs.length), dragged ? steps / 2 : steps);
  const rough = Math.max(Math.floor(affordable / FEWEST_STEPS) * FEWEST_STEPS, FEWEST_STEPS);
  const jobs = [...new Set([rough, steps])].map((count) => sampleField(output, inputs, [...values], count));
  const work = () => {
    let [start, count, next] = [performance.now(), 1, jobs[0].next()];
    for (; !next.done && (count % 16 || performance.now() - start < SLICE_MS); count++) next = jobs[0].next();
    output.msAPoint = (performance.now() - start) / count;
    if (next.done) {
      jobs.shift();
      draw(next.value);
    }
    byId("surface").setAttribute("aria-busy", jobs.length > 0);
    if (jobs.length) fieldTimer = setTimeout(work, next.done ? REST_MS : 0);
  };
  work();
}
