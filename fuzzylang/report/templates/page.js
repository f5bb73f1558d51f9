// Draws every view from the state.

// Fills a pair of selects with the inputs on offer, and tells which are chosen.
function chooseAxes(prefix, inputs, first) {
  function choose(id, among, more) {
    const usual = first.find((input) => among.includes(input)) ?? among[0];
    const chosen = more.length && state.get(id) === "" ? null : among.find(({ name }) => name === state.get(id)) ?? usual;
    const names = among.map(({ name }) => name);
    whenChanged(id, names, () => byId(id).replaceChildren(...names.map((name) => new Option(name, name)), ...more));
    byId(id).value = chosen?.name ?? "";
    byId(id).onchange = () => change([[id, byId(id).value], ["cell", null], ["turn", null]]);
    return chosen;
  }
  const across = choose(`${prefix}across`, inputs, []);
  const up = choose(`${prefix}up`, inputs.filter((input) => input !== across), [new Option("(nothing)", "")]);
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
    const later = output.earlier.length > 0;
    const table = output.tables[0]?.map(([name]) => inputNamed(name));
    const axes = chooseAxes("", output.behind, (!later && table) || output.firstAxes);
    byId("map-axes").hidden = !later;
    drawSurface(now, output, axes, widths.surface);
    drawResults(now, output, widths.why);
    for (const draw of inputDrawers) draw(now);
    drawMap(now, output, later ? chooseAxes("map-", output.reads, table ?? []) : axes);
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
