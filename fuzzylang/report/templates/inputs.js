// A field and a slider for each input, and the memberships of its terms.
const MOST_IDLE_TERMS = 9;

// A round step, of which a range has from 100 to 1,000.
const stepOf = ({ range }) => Number(`1e${Math.floor(Math.log10((range[1] - range[0]) / 100))}`);
const atStep = (input, steps) => Number((steps * stepOf(input)).toPrecision(15));
// The text of the nearest step within the range.
const snapped = (input, value) => `${clamp(atStep(input, Math.round(value / stepOf(input))), ...input.range)}`;

// Gives the function that draws it.
function buildInput(input) {
  const id = `input-${input.axis}`;
  const set = (text, control) => change(valueChanges([[input, text]]), control);
  const { controls, draw } = (input.range ? numberControls : labelControls)(input, id, set);
  const remark = note();
  byId("inputs").append(html("div", { class: "input" }, html("label", { for: id }, input.name), controls, remark));
  return (now) => {
    const mistake = draw(now);
    remark.classList.toggle("fault", Boolean(mistake));
    setText(remark, mistake || inputRemark(now, input));
  };
}

function labelControls(input, id, set) {
  const options = input.terms.map((label) => new Option(label, label));
  const select = html("select", { id }, options, new Option("(missing)", ""));
  select.onchange = () => set(select.value);
  return { controls: select, draw: () => { select.value = textOf(input); } };
}

// Its `draw` tells what is wrong with the text in the field, if anything.
function numberControls(input, id, set) {
  const [step, [low, high]] = [stepOf(input), input.range];
  const min = atStep(input, Math.floor(low / step + 1e-9));
  const max = atStep(input, Math.ceil(high / step - 1e-9));
  // Not `type="number"`, which drops unexpected characters, so that `1,5` would become 15.
  // A phone's keypad for numbers has no minus sign.
  const field = html("input", { id, type: "text", autocomplete: "off", inputmode: low < 0 ? "text" : "decimal" });
  const clear = html("button", { type: "button", title: "Make it missing", "aria-label": `Make ${input.name} missing` }, "×");
  const slider = html("input", { id: `slider-${input.axis}`, type: "range", min, max, step, "aria-label": input.name });
  const terms = html("ul", { class: "degrees" });
  // The text of the case as the field last had it. What was typed stays, until something else changes that.
  let shown = null;
  clear.onclick = () => set("");
  slider.oninput = () => set(snapped(input, slider.valueAsNumber), slider);
  field.oninput = () => {
    const text = typedNumber(field.value);
    shown = text ?? shown;
    if (text === null) render();
    else set(text, field);
  };
  field.onkeydown = (event) => {
    const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    set(snapped(input, (valueOf(input) || 0) + direction * step), slider);
  };
  const draw = (now) => {
    const value = now.given(input);
    if (shown !== textOf(input)) field.value = Number.isNaN(value) ? "" : value;
    shown = textOf(input);
    if (!Number.isNaN(value)) slider.value = clamp(value, low, high);
    terms.replaceChildren(...degreeItems(now.memberships(input)));
    const isInvalid = typedNumber(field.value) === null;
    field.setAttribute("aria-invalid", isInvalid);
    return isInvalid && `Write a number such as 1234.5. The results are still for ${assignment(input, shown)}.`;
  };
  return { controls: [field, clear, slider, terms], draw };
}

const inputDrawers = OUTPUTS.length ? INPUTS.map(buildInput) : [];

function inputRemark(now, input) {
  if (now.isMissing(input)) {
    const absent = now.isBeyond(input) ? "Out of range, which counts as missing" : "Missing";
    if (input.missingTerm !== null) return `${absent}, so it is ${input.missingTerm}.`;
    return input.default === null ? `${absent}.` : `${absent}, so its default ${input.default} stands in.`;
  }
  if (!now.isBeyond(input)) return "";
  return input.outside === "clamp" ? `Out of range, and clamped to ${numberText(now.used(input), input.range)}.` : "Out of range.";
}

// Of many terms, only those that hold.
function degreeItems(memberships) {
  const shown = [...memberships].filter(([, degree]) => degree > 0 || memberships.size <= MOST_IDLE_TERMS);
  return shown.map(([term, degree]) =>
    html("li", { class: degree > 0 ? "" : "idle", style: `--share:${degree * 100}%` },
      html("span", {}, term), " ", html("b", {}, degree > 0 ? degreeText(degree) : "0")));
}
