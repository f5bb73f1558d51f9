// A field as a surface in space, turned by so many degrees. It is a view like that of flat.js.

// The turn that puts the low corner in front, where it hides least.
function facing({ rows, height }) {
  const samples = rows.flat().filter(({ fault }) => !fault);
  const covariance = (axis) => total(samples.map((each) => (each[axis].share - 0.5) * (height(each.value) - 0.5)));
  const falls = (axis) => covariance(axis) / samples.length < -0.004;
  return (falls("across") ? -1 : 1) * (falls("up") ? 140 : 40);
}

function solidView(picture, field, degrees) {
  const { width, height } = picture.viewBox.baseVal;
  const [sin, cos] = [Math.sin, Math.cos].map((ratio) => ratio((degrees * Math.PI) / 180));
  const margin = 16 + widest(field.marks);
  const side = Math.min((width - margin - 30) / Math.SQRT2, height * 0.8);
  // Where a point of the unit cube appears, and how far away its foot is.
  const projected = (x, y, z) => {
    const depth = (x - 0.5) * sin + (y - 0.5) * cos;
    const across = (x - 0.5) * cos - (y - 0.5) * sin;
    return [(width + margin - 30) / 2 + side * across, height * (0.66 - 0.29 * depth - 0.42 * z), depth];
  };
  const points = (corners) => corners.map((corner) => projected(...corner).slice(0, 2).map((n) => n.toFixed(1))).join(" ");

  const steps = field.rows.length - 1;
  const faces = upTo(steps).flatMap((i) => upTo(steps).map((j) => {
    const samples = [[i, j], [i + 1, j], [i + 1, j + 1], [i, j + 1]].map(([column, row]) => field.rows[row][column]);
    const fault = samples.find((sample) => sample.fault)?.fault;
    const corners = samples.map(({ across, up, value }) => [across.share, up.share, fault ? 0 : field.height(value)]);
    const paint = fault ? faultPaint(fault) : colour(total(corners.map(([, , z]) => z)) / 4);
    const face = svg("polygon", { points: points(corners), fill: paint, ...(fault && { stroke: "none" }) });
    return { face, corners, depth: projected((i + 0.5) / steps, (j + 0.5) / steps, 0)[2] };
  })).sort((a, b) => b.depth - a.depth);

  // The parallelogram that fits a face best has two sides and a first corner, each a weighted mean of
  // the face's corners. They are the columns of a matrix, from shares of the face to pixels.
  const sharesAt = (pixel, under) => {
    const corners = faces.find(({ face }) => face === under)?.corners;
    if (!corners) return null;
    const mean = (weights) => [0, 1].map((k) => total(corners.map((corner, n) => weights[n] * projected(...corner)[k])) / 4);
    const matrix = new DOMMatrix([...mean([-2, 2, 2, -2]), ...mean([-2, -2, 2, 2]), ...mean([3, 1, -1, 1])]);
    const { x, y } = pixel.matrixTransform(matrix.inverse());
    return [x, y].map((share, k) => corners[0][k] + clamp(share || 0, 0, 1) / steps);
  };

  const [nearX, nearY] = [sin > 0 ? 0 : 1, cos > 0 ? 0 : 1];
  const [farX, farY] = [1 - nearX, 1 - nearY];
  const line = (...corners) => svg("polyline", { class: "rule", points: points(corners) });
  const text = (corner, words, attributes = {}) => {
    const [x, y] = projected(...corner);
    return within(width, x, y + 4, words, attributes);
  };
  const beyond = (near, distance) => (near ? 1 + distance : -distance);
  const post = greatest([[nearX, farY], [farX, nearY]], (corner) => -projected(...corner, 0)[0]);
  const [xMarks, yMarks] = field.inputs.map((input) => sideBySide(marksAlong(input), side * 0.8));
  const [postX] = projected(...post, 0);
  fill(picture, {},
    line([0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 0]),
    line([...post, 0], [...post, 1]),
    xMarks.map(([share, words]) => [
      line([share, nearY, 0], [share, farY, 0], [share, farY, 1]), text([share, beyond(nearY, 0.09), 0], words)]),
    yMarks.map(([share, words]) => [
      line([nearX, share, 0], [farX, share, 0], [farX, share, 1]), text([beyond(nearX, 0.09), share, 0], words)]),
    stacked(field.marks, side / 2).map(([share, words]) => [
      line([nearX, farY, share], [farX, farY, share], [farX, nearY, share]),
      share > 0.04 && endingAt(postX - 7, projected(...post, share)[1], words)]),
    text([0.5, beyond(nearY, 0.34), 0], short(field.inputs[0].name, 18), { class: "name" }),
    text([beyond(nearX, 0.34), 0.5, 0], short(field.inputs[1].name, 18), { class: "name" }),
    text([...post, 1.13], short(field.output.name, 18), { class: "name" }),
    svg("g", { class: "faces" }, faces.map(({ face }) => face)));
  return { place: ([x, y], z) => projected(x, y, z), sharesAt };
}
