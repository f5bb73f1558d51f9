// An output's values over one or two inputs, computed in slices so that the page keeps answering.
const SLICE_MS = 12;
const FEWEST_STEPS = 6;
const REST_MS = 200;

// Where a value lies along its input's axis, from 0 to 1.
function shareAlong(input, value) {
  return input.range ? clamp(shareOf(...input.range, value), 0, 1) : (value + 0.5) / input.terms.length;
}

function textAlong(input, share) {
  if (input.range) return snapped(input, between(...input.range, share));
  return input.terms[clamp(Math.floor(share * input.terms.length), 0, input.terms.length - 1)];
}

const marksAlong = (input) => (input.range ? numberMarks(input.range, input.ticks) : labelMarks(input.terms));

// The values to try along an input, each with its share of the axis and the band that it stands for.
function stepsAlong(input, steps) {
  if (!input) return [{ band: [0, 1] }];
  const half = 0.5 / (input.range ? steps : input.terms.length);
  return upTo(input.range ? steps + 1 : input.terms.length).map((k) => {
    const value = input.range ? Math.min(between(...input.range, k / steps), input.range[1]) : k;
    const share = shareAlong(input, value);
    return { value, share, band: [Math.max(share - half, 0), Math.min(share + half, 1)] };
  });
}

// It yields after each sample, and returns the field. Its `rows` have the samples along the first input.
// The `height` of a value is its share of the output's axis.
function* sampleField(output, inputs, values, steps) {
  const [first, second] = inputs;
  const columns = stepsAlong(first, steps);
  const rows = stepsAlong(second, steps).map((up) => columns.map((across) => ({ across, up })));
  let { low, high } = output;
  for (const sample of rows.flat()) {
    values[first.axis] = sample.across.value;
    if (second) values[second.axis] = sample.up.value;
    const found = RULES.run(values, false);
    sample.value = found.values[output.position];
    sample.fault = faultOf(found, output);
    if (!sample.fault) [low, high] = [Math.min(low, sample.value), Math.max(high, sample.value)];
    yield;
  }
  const axis = output.labels ? { terms: output.labels } : { range: [low, high], ticks: output.ticks };
  return { output, inputs, rows, marks: marksAlong(axis), height: (value) => shareAlong(axis, value) };
}

let fieldTimer = null;
let lastAsked = -Infinity;

// If the full field would take long, or the case is being dragged, `draw` first gets a rough one.
// The full one follows once the case rests.
function computeField(output, inputs, values, steps, draw) {
  clearTimeout(fieldTimer);
  const most = performance.now() - lastAsked < REST_MS ? steps / 2 : steps;
  lastAsked = performance.now();
  const affordable = (SLICE_MS / 3 / (output.msAPoint ?? 0)) ** (1 / inputs.length);
  const rough = Math.max(Math.floor(Math.min(affordable, most) / FEWEST_STEPS), 1) * FEWEST_STEPS;
  const jobs = [...new Set([rough, steps])].map((count) => sampleField(output, inputs, [...values], count));
  const work = () => {
    const start = performance.now();
    let [next, count] = [jobs[0].next(), 1];
    // Reading the clock can take longer than a sample.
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
