// Draws every view from the state.

// Fills a pair of selects with the inputs on offer, and tells which are chosen.
function chooseAxes(prefix, inputs, first) {
  function choose(id, among, isOptional) {
    const names = among.map(({ name }) => name);
    const options = () => [names.map((name) => new Option(name, name)), isOptional && new Option("(nothing)", "")];
    whenChanged(id, names, () => setChildren(id, options()));
    const asked = [inputNamed(state.get(id)), ...first].find((input) => among.includes(input));
    const chosen = isOptional && state.get(id) === "" ? null : asked ?? among[0];
    byId(id).value = chosen?.name ?? "";
    byId(id).onchange = () => change([[id, byId(id).value], ["cell", null], ["turn", null]]);
    return chosen;
  }
  const across = choose(`${prefix}across`, inputs, false);
  const up = choose(`${prefix}up`, inputs.filter((input) => input !== across), true);
  return [across, up].filter(Boolean);
}

// The card that the reader is working in. It keeps its place as those above it grow and shrink.
let touched = null;
for (const type of ["pointerdown", "keydown"]) {
  addEventListener(type, (event) => { touched = event.target.closest?.("#behaviour .card"); }, true);
}

function render() {
  // Measuring after a change would make the browser lay the page out twice.
  const widths = { surface: byId("surface").clientWidth, why: byId("why").clientWidth };
  const top = touched?.getBoundingClientRect().top;
  const output = chosenOutput();
  const now = output && new Case();
  if (output) {
    // A later stage's map is over what it reads, so it needs axes of its own.
    const table = output.tables[0]?.map(([name]) => inputNamed(name));
    const axes = chooseAxes("", output.behind, (!output.isLater && table) || output.firstAxes);
    byId("map-axes").hidden = !output.isLater;
    drawSurface(now, output, axes, widths.surface);
    drawResults(now, output, widths.why);
    for (const draw of inputDrawers) draw(now);
    drawMap(now, output, output.isLater ? chooseAxes("map-", output.reads, table ?? []) : axes);
  }
  drawRules(now);
  refreshLinks();
  if (touched) scrollBy(0, touched.getBoundingClientRect().top - top);
  markCutBoxes();
}

// A phone hides scroll bars, so a box says that it has more. Measuring one out of view would lay it out.
function markCutBoxes() {
  for (const box of document.querySelectorAll(".scroll, .list, #inputs, #cell ul, pre")) {
    const { top, bottom } = box.getBoundingClientRect();
    if (bottom < 0 || top > innerHeight) continue;
    const below = box.scrollHeight - box.scrollTop - box.clientHeight > 2;
    const beside = box.scrollWidth - box.scrollLeft - box.clientWidth > 2;
    if (below || beside) box.dataset.more = `more ${beside ? "→" : ""}${below ? "↓" : ""}`;
    else delete box.dataset.more;
  }
}

for (const part of document.querySelectorAll(".scripted")) part.hidden = !OUTPUTS.length;
openAddress();
addEventListener("resize", render);
for (const type of ["scroll", "toggle"]) addEventListener(type, markCutBoxes, true);
