// The table of systems. Its estimates are [mean, low, high, n], and differences add whether they are paired.

const VERDICTS = { better: ["▲ ", "better"], worse: ["▼ ", "worse"], unlike: ["◆ ", "different"], "": ["", "not told apart"] };
const compared = { of: null, cut: "", against: -1 };

function chooseTask(task) {
  const comparison = DATA.comparisons.find((each) => each.task === task);
  if (comparison === compared.of) return;
  const against = comparison.systems.includes(HUMAN) ? HUMAN : comparison.systems[0];
  Object.assign(compared, { of: comparison, cut: "", against });
  fill($("#tasks"), DATA.comparisons.map((each) =>
    choice(TASK_NAMES[each.task], each.task === task, () => { chooseTask(each.task); openSample(listed()[0]); })));
  for (const flag of document.querySelectorAll(".flag")) flag.hidden = flag.dataset.task !== task;
  showComparison();
  resetList();
}

function showComparison() {
  const { systems, measures, cuts } = compared.of, { unit, rows } = cuts[compared.cut];
  const change = (name, read) => (value) => { compared[name] = read(value); showComparison(); };
  const groups = new Map(measures.map((name) => [MEASURES.get(name).group, []]));
  for (const name of measures) groups.get(MEASURES.get(name).group).push(name);
  const others = systems.filter((system) => system !== compared.against);
  fill($("#verdicts"), others.map((system) => summaryOf(system, compared.against, rows)),
    compared.against === HUMAN && others.slice(1).map((system) => summaryOf(system, others[0], rows)));
  fill($("#comparison"),
    [...document.querySelectorAll("body > .flag:not([hidden])")].map((flag) => element("p.notice", {}, flag.textContent)),
    element("div.controls", {},
      systems.length > 1 && menu("Difference from", systems.map((s) => [s, DATA.systems[s].name]), compared.against, change("against", Number)),
      Object.keys(cuts).length > 1 && menu("Prompts cut", Object.keys(cuts).map((cut) => [cut, spoken(cut) || "anywhere"]), compared.cut, change("cut", String)),
      element("button.last", { onclick: exportComparison }, "Export CSV")),
    element("div.scroll", {}, element("table", {},
      element("thead", {}, element("tr", {}, element("th", {}, "Measure"),
        systems.map((system) => element("th.system", {}, named(system), element("small", {}, tally(system)))), element("th.plot"))),
      [...groups].map(([group, names]) => element("tbody", {},
        element("tr.group", {}, element("th", { colspan: systems.length + 2 }, group)),
        names.map((name) => measureRow(MEASURES.get(name), rows[name])))))),
    element("p.soft.note", {}, `Means with 95% bootstrap intervals, from resampling the ${unit}s. `,
      systems.length > 1 && [unit === "prompt" && "Differences are paired by prompt, unless they say otherwise. ",
        `One is coloured if its interval leaves out zero and it rests on ${DATA.minUnits} ${unit}s or more: `,
        element("span.better", {}, "▲\u00a0better"), ", ", element("span.worse", {}, "▼\u00a0worse"), " or ", element("span.unlike", {}, "◆\u00a0different"),
        ". Among equal systems, about one in twenty is coloured by chance. "],
      "Point at a measure for its meaning."));
}

function summaryOf(system, against, rows) {
  const verdicts = Object.entries(rows).filter(([name, row]) => MEASURES.get(name).group !== "Time" && difference(row, system, against)?.[3] >= DATA.minUnits)
    .map(([name, row]) => [name, verdictOf(MEASURES.get(name), row, system, against)]);
  const part = ([verdict, [sign, word]]) => {
    const names = verdicts.filter(([, own]) => own === verdict).map(([name]) => columnName(name));
    const onclick = () => { compared.against = against; showComparison(); };
    return names.length > 0 && element(`a.${verdict || "soft"}`, { href: "#systems", title: names.join("\n"), onclick }, `${sign}${word} on ${names.length}`);
  };
  return verdicts.length > 0 && element("p", {},
    element("span", {}, element("b", {}, named(system)), ` against ${DATA.systems[against].name}`, compared.cut && ` (${spoken(compared.cut)})`, `, of ${counted(verdicts.length, "measure")}:`),
    Object.entries(VERDICTS).map(part));
}

function tally(system) {
  const own = DATA.samples.filter((s) => s.system === system && s.task === compared.of.task && (!compared.cut || s.cut === compared.cut));
  const nFailed = own.filter((s) => s.error !== null).length;
  return [counted(own.length - nFailed, "sample"), nFailed > 0 && element("span.blocked", {}, `, ${nFailed} failed`)];
}

function measureRow(measure, row) {
  const { systems } = compared.of, [arrow, sense] = SENSES[measure.better] ?? ["", ""];
  const largest = Math.max(0, ...Object.values(row.means).map(([mean]) => Math.abs(mean)));
  const digits = largest >= 100 ? 0 : largest >= 10 ? 1 : largest >= 0.1 || !largest ? 2 : 3;
  const reasons = (system) => Object.entries(compared.of.reasons[measure.name]?.[system] ?? {});
  const lacking = [...new Set(systems.flatMap((system) => reasons(system).map(([reason]) => reason)))];
  const heading = element("th", { title: `${measure.meaning} ${sense}` }, measure.label, " ",
    element("small", {}, ["share", "velocity"].includes(measure.unit) ? "" : measure.unit, " ", arrow));
  if (!Object.keys(row.means).length && lacking.length) {
    return element("tr", { "data-measure": measure.name }, heading,
      element("td.soft.reason", { colspan: systems.length + 1 }, `Not measured: ${lacking.join(" ")}`));
  }
  return element("tr", { "data-measure": measure.name }, heading,
    systems.map((system) => element("td", {},
      row.means[system] ? [meanOf(row.means[system], digits), differenceOf(measure, row, system, digits)]
        : !reasons(system).length && element("span.soft", {}, "–"),
      reasons(system).map(([reason, n]) => element("div.soft.reason", {}, `Not measured${row.means[system] ? ` for ${n}` : ""}: ${reason}`)))),
    element("td.plot", {}, systems.length > 1 && intervalPlot(row.means)));
}

function meanOf([mean, low, high, n], digits) {
  return element("div.mean", { title: counted(n, compared.of.cuts[compared.cut].unit) }, element("b", {}, figure(mean, digits)), " ",
    element("small", {}, low === null ? "no interval" : low === high ? "all alike" : `${figure(low, digits)} to ${figure(high, digits)}`));
}

function difference(row, system, other) {
  const reversed = row.differences[`${other} ${system}`];
  if (!reversed) return row.differences[`${system} ${other}`];
  const [mean, low, high, ...rest] = reversed;
  return [-mean, high === null ? null : -high, low === null ? null : -low, ...rest];
}

function differenceOf(measure, row, system, digits) {
  const found = difference(row, system, compared.against), { unit } = compared.of.cuts[compared.cut];
  if (!found) return null;
  const [mean, low, high, n, isPaired] = found;
  const verdict = verdictOf(measure, row, system, compared.against);
  // An interval that leaves out zero must not seem to end on it.
  const end = (value) => figure(value, digits + Boolean(verdict && Math.abs(value) < 0.5 / 10 ** digits));
  return element(`div.difference.${verdict}`, { title: `${isPaired ? "Paired" : "Unpaired"}, on ${counted(n, unit)}` },
    VERDICTS[verdict][0], low === 0 && high === 0 ? "no difference" : signed(mean, digits),
    low !== high && ` (${end(low)} to ${end(high)})`, !isPaired && unit === "prompt" && " unpaired");
}

function verdictOf(measure, row, system, against) {
  const [gain, low, high, n] = difference(row, system, against);
  if (n < DATA.minUnits || (low <= 0 && 0 <= high)) return "";
  if (measure.better === "higher" || measure.better === "lower") return gain > 0 === (measure.better === "higher") ? "better" : "worse";
  if (measure.better !== "human" || !row.means[HUMAN] || [system, against].includes(HUMAN)) return "unlike";
  const distance = (each) => Math.abs(row.means[each][0] - row.means[HUMAN][0]);
  return distance(system) < distance(against) ? "better" : "worse";
}

function intervalPlot(means) {
  const ends = Object.values(means).flatMap((estimate) => estimate.slice(0, 3)).filter((value) => value !== null);
  const least = Math.min(...ends), range = Math.max(...ends) - least;
  const at = (value) => (range ? (100 * (value - least)) / range : 50);
  const span = ([mean, low, high]) => `left: ${at(low ?? mean)}%; width: ${at(high ?? mean) - at(low ?? mean)}%`;
  return element("div.intervals", { "aria-hidden": true },
    means[HUMAN] && element("span.band", { style: span(means[HUMAN]) }),
    compared.of.systems.map((system) => element("div", { style: `color: ${colourOf(system)}` }, means[system] && [
      element("span", { style: span(means[system]) }), element("i", { style: `left: ${at(means[system][0])}%` })])));
}

function exportComparison() {
  const { task, systems, measures, cuts } = compared.of, { unit, rows } = cuts[compared.cut];
  const none = [null, null, null, null];
  downloadCsv(`${task}-systems.csv`, [
    ["measure", "system", "mean", "low", "high", `n_${unit}s`, "against", "difference", "difference_low", "difference_high", "difference_n", "is_paired", "not_measured"],
    ...measures.flatMap((name) => systems.map((system) => [
      name, DATA.systems[system].name, ...rows[name].means[system] ?? none, DATA.systems[compared.against].name,
      ...difference(rows[name], system, compared.against) ?? [...none, null], Object.keys(compared.of.reasons[name]?.[system] ?? {}).join(" ")]))]);
}
