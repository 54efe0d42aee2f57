// How numbers, systems and tables are written, wherever they stand.

const MEASURES = new Map(DATA.measures.map((measure) => [measure.name, measure]));
const TASK_NAMES = { continue: "Continuations", compose: "Compositions", song: "Songs" };
const SENSES = { higher: ["↑", "Higher is better."], lower: ["↓", "Lower is better."], human: ["", "Nearer the humans is better."] };
const N_COLOURS = 7;
const HUMAN = DATA.systems.findIndex((system) => system.kind === "human");

const colourOf = (system) => (system === HUMAN ? "var(--soft)" : `var(--s${(system - (0 <= HUMAN && HUMAN < system)) % N_COLOURS})`);
const named = (system) => [element("i.dot", { style: `color: ${colourOf(system)}` }), DATA.systems[system].name];
const spoken = (name) => name.replaceAll("_", " ");

function figure(value, digits) {
  digits ??= Math.abs(value) >= 100 ? 0 : Math.abs(value) >= 10 ? 1 : 2;
  const text = Math.abs(value).toFixed(digits);
  return (value < 0 && Number(text) ? "−" : "") + text;
}

const signed = (value, digits) => (value > 0 ? "+" : "") + figure(value, digits);

const choice = (label, isChosen, onclick) => element("button", { "aria-pressed": isChosen, onclick }, label);

function menu(label, options, value, onchange) {
  const select = element("select", { onchange: () => onchange(select.value) },
    options.map(([key, text]) => element("option", { value: key }, text)));
  select.value = value;
  return element("label", {}, element("span.soft", {}, label), " ", select);
}

// An apostrophe keeps a spreadsheet from running a title as a formula.
function downloadCsv(name, rows) {
  const cell = (value) => typeof value !== "string" ? value ?? ""
    : `"${DATA.formulaStarts.includes(value[0]) ? "'" : ""}${value.replaceAll('"', '""')}"`;
  download(name, "\ufeff" + rows.map((row) => row.map(cell).join(",") + "\r\n").join(""), "text/csv");
}
