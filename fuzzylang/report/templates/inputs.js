// A field and a slider for each input, and the memberships of its terms.
const MOST_IDLE_TERMS = 9;

// A round step, of which a range has from 100 to 1,000.
const stepOf = ({ range }) => Number(`1e${Math.floor(Math.log10((range[1] - range[0]) / 100))}`);
const atStep = (input, steps) => Number((steps * stepOf(input)).toPrecision(15));
// The text of the nearest step within the range.
const snapped = (input, value) => `${clamp(atStep(input, Math.round(value / stepOf(input))), ...input.range)}`;

function buildInput(input) {
  const id = `input-${input.axis}`;
  const set = (text, control) => change(valueChanges([[input, text]]), control);
  const parts = { terms: html("ul", { class: "degrees" }), remark: note() };
  if (input.range) {
    const [step, [low, high]] = [stepOf(input), input.range];
    const [min, max] = [Math.floor(low / step + 1e-9), Math.ceil(high / step - 1e-9)].map((steps) => atStep(input, steps));
    // Not `type="number"`, which drops unexpected characters, so that `1,5` would become 15.
    // A phone's keypad for numbers has no minus sign.
    parts.field = html("input", { id, type: "text", autocomplete: "off", inputmode: low < 0 ? "text" : "decimal" });
    parts.slider = html("input", { id: `slider-${input.axis}`, type: "range", min, max, step, "aria-label": input.name });
    parts.clear = html("button", { type: "button", title: "Make it missing", "aria-label": `Make ${input.name} missing` }, "×");
    parts.clear.onclick = () => set("");
    parts.slider.oninput = () => set(snapped(input, parts.slider.valueAsNumber), parts.slider);
    parts.field.oninput = () => {
      const text = typedNumber(parts.field.value);
      parts.typed = { raw: parts.field.value, text: text ?? textOf(input), valid: text !== null };
      if (text === null) render();
      else set(text, parts.field);
    };
    parts.field.onkeydown = (event) => {
      const direction = { ArrowUp: 1, ArrowDown: -1 }[event.key];
      if (!direction) return;
      event.preventDefault();
      set(snapped(input, (valueOf(input) || 0) + direction * step), parts.slider);
    };
  } else {
    const options = input.terms.map((label) => html("option", { value: label }, label));
    parts.field = html("select", { id }, options, html("option", { value: "" }, "(missing)"));
    parts.field.onchange = () => set(parts.field.value);
  }
  const label = html("label", { for: id }, input.name);
  byId("inputs").append(html("div", { class: "input" }, label, parts.field, parts.clear ?? "", parts.slider ?? "", parts.terms, parts.remark));
  return (now) => drawInput(now, input, parts);
}

const inputDrawers = OUTPUTS.length ? INPUTS.map(buildInput) : [];

function drawInput(now, input, parts) {
  const { field, slider, terms, remark } = parts;
  const value = now.given(input);
  // What was typed stays as it is, until something else changes the value.
  if (parts.typed?.text !== textOf(input)) parts.typed = null;
  const text = parts.typed?.raw ?? (Number.isNaN(value) ? "" : input.range ? `${value}` : textOf(input));
  if (field.value !== text) field.value = text;
  const invalid = parts.typed?.valid === false;
  field.setAttribute("aria-invalid", invalid);
  remark.classList.toggle("fault", invalid);
  if (slider && !Number.isNaN(value)) slider.value = clamp(value, ...input.range);
  if (slider) terms.replaceChildren(...degreeItems(now.memberships(input)));
  setText(remark, invalid ? `Write a number such as 1234.5. The results are still for ${assignment(input, textOf(input))}.`
    : inputRemark(now, input, value));
}

function inputRemark(now, input, value) {
  if (now.isMissing(input)) {
    const absent = Number.isNaN(value) ? "Missing" : "Out of range, which counts as missing";
    if (input.missingTerm !== null) return `${absent}, so it is ${input.missingTerm}.`;
    return input.default === null ? `${absent}.` : `${absent}, so its default ${input.default} stands in.`;
  }
  if (!input.range || value === clamp(value, ...input.range)) return "";
  return input.outside === "clamp" ? `Out of range, and clamped to ${numberText(now.used(input), input.range)}.` : "Out of range.";
}

// Of many terms, only those that hold.
function degreeItems(memberships) {
  const shown = [...memberships].filter(([, degree]) => degree > 0 || memberships.size <= MOST_IDLE_TERMS);
  return shown.map(([term, degree]) =>
    html("li", { class: degree > 0 ? "" : "idle", style: `--share:${degree * 100}%` },
      html("span", {}, term), " ", html("b", {}, degree > 0 ? degreeText(degree) : "0")));
}
