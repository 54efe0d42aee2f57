// Training curves: one chart for each unit of loss, so that runs that can be compared are.

function showCurves() {
  const runs = DATA.systems.flatMap((system, place) => system.runs.map((run, nth) => ({ ...run, system: place, nth })))
    .filter((run, place, all) => all.findIndex(({ id }) => id === run.id) === place);
  const units = [...new Set(runs.map((run) => run.unit))];
  if (runs.length) fill($("#curves"), units.map((unit) => chart(unit, runs.filter((run) => run.unit === unit))));
}

function ticks(least, most) {
  const power = 10 ** Math.floor(Math.log10((most - least) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (most - least) / (power * factor) <= 6), found = [];
  for (let i = Math.ceil(least / step); i * step <= most; i++) found.push(Number((i * step).toPrecision(6)));
  return found;
}

function chart(unit, runs) {
  const points = (run, name) => run.step.map((step, i) => [step, run[name][i]]).filter((point) => !point.includes(null));
  const lastStep = Math.max(1, ...runs.flatMap((run) => run.step));
  // The first steep fall would flatten all the rest.
  const losses = runs.flatMap((run) => [...points(run, "train").slice(Math.floor(run.step.length / 25)), ...points(run, "validation")]).map(([, loss]) => loss);
  if (!losses.length) return null;
  const margin = (Math.max(...losses) - Math.min(...losses) || 1) / 12, least = Math.min(...losses) - margin, most = Math.max(...losses) + margin;
  const x = (step) => (100 * step) / lastStep, y = (loss) => (100 * (most - loss)) / (most - least);
  const legend = (run) => {
    const loss = points(run, "validation").at(-1)?.[1], minutes = run.minutes.at(-1);
    return element("div", {}, named(run.system), ` · ${run.model || run.id}`, run.nth % 2 > 0 && " (dashed)",
      minutes !== null && ` · ${figure(minutes, 1)} minutes`, loss !== undefined && ` · validation ${figure(loss, 3)}`);
  };
  return element("figure", {}, element("div.soft", {}, `${unit || "Loss"}, by step`),
    element("div.chart", {},
      element("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Training curves" },
        element("path.grid", { d: ticks(least, most).map((loss) => `M0 ${y(loss)}h100`).join("") }),
        runs.map((run) => element("path.curve", { style: `stroke: ${colourOf(run.system)}`, "stroke-dasharray": run.nth % 2 ? "5 3" : null,
          d: points(run, "train").map(([step, loss], i) => `${i ? "L" : "M"}${x(step)} ${y(loss)}`).join("") }))),
      runs.map((run) => points(run, "validation").map(([step, loss]) =>
        element("i", { style: `left: ${x(step)}%; top: ${y(loss)}%; color: ${colourOf(run.system)}`, title: `Step ${step}: ${figure(loss, 3)}` }))),
      ticks(least, most).map((loss) => element("small.y", { style: `top: ${y(loss)}%` }, String(loss))),
      ticks(0, lastStep).map((step) => element("small.x", { style: `left: ${x(step)}%` }, step.toLocaleString("en")))),
    element("figcaption", {}, runs.map(legend)));
}
