// The list of samples: filtered, sorted, and drawn a page at a time.

const PAGE_ROWS = 100;
const list = {};

const severity = (s) => (s.error !== null ? 200 : s.system !== HUMAN && s.measures.quoted ? 100 : 0) + (s.concern?.[0] ?? 0);

// Measures of the first two bars and of the rest share their labels.
function columnName(name) {
  const { label, group } = MEASURES.get(name) ?? { label: name };
  return DATA.measures.filter((other) => other.label === label).length > 1 ? `${label} (${group.toLowerCase()})` : label;
}

function columns() {
  const hasCuts = DATA.samples.some((s) => s.task === compared.of.task && s.cut);
  const isMeasured = (name) => Object.keys(compared.of.cuts[""].rows[name].means).length;
  return [
    { name: "title", label: "Title", value: (s) => s.title, cell: (s) => element("a", { href: addressOf(s), title: s.title, onclick: () => false }, s.title) },
    { name: "system", label: "System", value: (s) => DATA.systems[s.system].name, cell: (s) => named(s.system) },
    { name: "seed", label: "Seed", isNumber: true, value: (s) => s.seed, cell: (s) => s.seed },
    hasCuts && { name: "cut", label: "Cut", value: (s) => s.cut, cell: (s) => s.cut && spoken(s.cut) },
    { name: "concern", label: "Concern", isNumber: true, value: (s) => s.concern?.[0], order: severity },
    { name: "findings", label: "Findings", value: findings, cell: (s) => element(severity(s) >= 100 ? "span.blocked" : "span.soft", { title: findings(s) }, findings(s)) },
    ...compared.of.measures.filter(isMeasured).map((name) => ({ name, label: columnName(name), isNumber: true, value: (s) => s.measures[name] })),
  ].filter(Boolean);
}

function findings(sample) {
  if (sample.error !== null) return `Failed: ${sample.error}`;
  const quote = sample.matches.find((match) => match.is_quote);
  return quote ? `Quotes ${quote.title}` : sample.concern?.[1].map(columnName).join(", ") || null;
}

function resetList() {
  Object.assign(list, { by: "concern", sign: -1, system: "", words: "", nRows: PAGE_ROWS });
  const change = (name) => (value) => { list[name] = value; showList(); };
  const { systems } = compared.of;
  fill($("#filters"),
    element("input", { type: "search", placeholder: "Find a title or finding", "aria-label": "Find", oninput: (event) => change("words")(event.target.value.toLowerCase()) }),
    systems.length > 1 && menu("System", [["", "all"], ...systems.map((s) => [s, DATA.systems[s].name])], "", change("system")),
    element("span.soft", { id: "count" }), element("button.last", { id: "export", onclick: exportSamples }, "Export CSV"));
  showList();
}

function listed() {
  const column = columns().find(({ name }) => name === list.by), key = column.order ?? column.value;
  const isBlank = (sample) => (key(sample) ?? null) === null, collator = new Intl.Collator(undefined, { numeric: true });
  return DATA.samples
    .filter((s) => s.task === compared.of.task && (list.system === "" || s.system === Number(list.system)))
    .filter((s) => !list.words || [s.title, s.id, s.cut && spoken(s.cut), findings(s)].join("\n").toLowerCase().includes(list.words))
    .sort((a, b) => isBlank(a) - isBlank(b) || list.sign * (column.isNumber ? key(a) - key(b) : collator.compare(key(a), key(b))));
}

function showList() {
  const samples = listed(), all = columns(), nMore = samples.length - list.nRows;
  const cellOf = (column, sample) => column.cell ? column.cell(sample) : column.value(sample) !== undefined && figure(column.value(sample));
  const heading = ({ name, label, isNumber }) => element(isNumber ? "th.n" : "th",
    { "aria-sort": name !== list.by ? null : list.sign > 0 ? "ascending" : "descending", title: MEASURES.get(name)?.meaning },
    element("button", { onclick: () => sortBy(name, isNumber) }, label));
  fill($("#count"), counted(samples.length, "sample"));
  fill($("#list"),
    element("table", {}, element("thead", {}, element("tr", {}, all.map(heading))),
      element("tbody", {}, samples.slice(0, list.nRows).map((sample) => element("tr", { "data-id": sample.id, onclick: () => chooseSample(sample) },
        all.map((column) => element(column.isNumber ? "td.n" : "td", {}, cellOf(column, sample))))))),
    nMore > 0 && element("button.more", { onclick: () => { list.nRows *= 5; showList(); } }, `Show more of the other ${nMore}`));
  markOpenRow();
}

// A first click puts the worst on top.
function sortBy(name, isNumber) {
  list.sign = name === list.by ? -list.sign : !isNumber || name === "seed" || MEASURES.get(name)?.better === "higher" ? 1 : -1;
  list.by = name;
  showList();
  $("#list [aria-sort] button").focus({ preventScroll: true });
}

function markOpenRow() {
  for (const row of $("#list tbody").rows) row.classList.toggle("chosen", row.dataset.id === shown.sample?.id);
}

function exportSamples() {
  const all = columns();
  downloadCsv(`${compared.of.task}-samples.csv`, [
    ["id", "tier", ...all.map(({ name }) => name)], ...listed().map((s) => [s.id, s.tier, ...all.map((column) => column.value(s))])]);
}

const addressOf = (sample) => `#sample=${encodeURIComponent(sample.id)}`;

function chooseSample(sample, startAt) {
  history.replaceState(null, "", addressOf(sample));
  openSample(sample, startAt);
  $("#viewer").scrollIntoView({ block: "nearest" });
}

function openFromAddress() {
  const sample = DATA.samples.find((each) => addressOf(each) === location.hash);
  if (!DATA.samples.length || (!sample && shown.sample)) return;
  chooseTask(sample?.task ?? DATA.comparisons[0].task);
  openSample(sample ?? listed().find((each) => each.view) ?? listed()[0]);
  if (sample) $("#samples").scrollIntoView();
}

onhashchange = openFromAddress;
onkeydown = (event) => {
  const { top, bottom } = $("#samples").getBoundingClientRect(), step = { j: 1, k: -1 }[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select") || top > innerHeight || bottom < 0) return;
  if (event.key === " " && !event.target.matches("button, summary")) {
    event.preventDefault();
    togglePlay();
  } else if (step) {
    const samples = listed(), next = samples[samples.indexOf(shown.sample) + step];
    if (next) chooseSample(next);
  }
};
