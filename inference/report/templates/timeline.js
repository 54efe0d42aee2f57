// A sample on its clock: lanes of labels, the piano roll, pedals and waves. All is placed by shares
// of the width, so zooming is only a change of width.

const N_SHADES = 5, MIN_PITCHES = 24, MAX_RULER_MARKS = 24;
const bytesOf = (text) => Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
const shareOf = (view, time) => (time - view.start) / (view.end - view.start);

function placed(view, start, end) {
  const [left, right] = [start, end].map((time) => 100 * Math.min(Math.max(shareOf(view, time), 0), 1));
  return `left: ${left}%; width: ${right - left}%`;
}

// Gives [name, lane] for each lane that has something to show, and the marks that cross them all.
function timelineOf(sample, view) {
  const labels = (kind, spans) => {
    const shown = (spans ?? []).filter(([start, end]) => end > view.start && start < view.end);
    return shown.length > 0 && element(`div.lane.${kind}`, {}, shown.map(([start, end, text]) =>
      element("span", { style: placed(view, start, end), title: text, "data-kind": text?.split(",")[0] }, text)));
  };
  const bars = view.bars?.slice(1).map((end, bar) => [view.bars[bar], end, String(bar + 1)]);
  const quotes = sample.matches.filter((match) => match.is_quote);
  const lanes = [
    ["Bar", labels("bars", bars)],
    [sample.task === "song" ? "Section" : "Plan", labels("sections", view.sections)],
    ["Chords", labels("chords", view.chords)],
    ["Recalls", labels("motifs", view.motifs)],
    ["Lyrics", labels("lyrics", view.lyrics)],
    ["Quotes", labels("quotes", quotes.map((match) => [match.start_s, match.end_s, match.title]))],
    [sample.task === "song" ? "Melody" : "", view.notes && roll(sample, view)],
    ...Object.entries(view.pedals ?? {}).map(([name, presses]) => [name, labels("pedal", presses)]),
    ...Object.entries(view.waves ?? {}).map(([stem, levels]) => [stemName(stem), wave(stem, bytesOf(levels))]),
    ["", ruler(view)],
  ].filter(([, lane]) => lane);
  const marks = [
    quotes.map((match) => element("div.quoted", { style: placed(view, match.start_s, match.end_s) })),
    sample.join_s !== null && element("div.join", { style: placed(view, view.start, sample.join_s) }),
  ];
  return { lanes, marks };
}

const stemName = (stem) => ({ song: "Mix", vocal: "Vocal", backing: "Backing" })[stem];

function roll(sample, view) {
  const [onsets, lengths, pitches, velocities] = view.notes, seconds = view.end - view.start;
  const low = pitches.reduce((a, b) => Math.min(a, b), pitches[0] ?? 60), high = pitches.reduce((a, b) => Math.max(a, b), low);
  const margin = Math.max(2, (MIN_PITCHES - high + low) / 2), top = high + margin, height = high - low + 2 * margin;
  const strokes = { prompt: Array(N_SHADES).fill(""), made: Array(N_SHADES).fill("") };
  onsets.forEach((onset, i) => {
    const shade = Math.min(Math.floor(velocities[i] / 20), N_SHADES - 1), length = Math.max(lengths[i] - 0.012, 0.045);
    strokes[onset < (sample.join_s ?? 0) ? "prompt" : "made"][shade] += `M${onset - view.start} ${top - pitches[i]}h${length}`;
  });
  const cs = Array.from({ length: 11 }, (_, octave) => 12 * octave).filter((pitch) => pitch < top - 2 && pitch > top - height);
  const grid = cs.map((pitch) => `M0 ${top - pitch + 0.5}h${seconds}`).join("") + (view.bars ?? []).map((time) => `M${time - view.start} 0v${height}`).join("");
  const lane = element(`div.lane.roll.${sample.task}`, {},
    element("svg", { viewBox: `0 0 ${seconds} ${height}`, preserveAspectRatio: "none", role: "img", "aria-label": `Piano roll of ${counted(onsets.length, "note")}` },
      element("path.grid", { d: grid }),
      Object.entries(strokes).map(([part, shades]) => shades.map((d, shade) => d && element(`path.${part}`, { d, opacity: 0.4 + 0.15 * shade })))));
  lane.keys = sample.task !== "song" && cs.map((pitch) => element("small", { style: `top: ${(100 * (top - pitch)) / height}%` }, `C${pitch / 12 - 1}`));
  return lane;
}

function wave(stem, levels) {
  const side = (sign) => Array.from(levels, (level, i) => `${i} ${260 + sign * (level + 4)}`);
  return element("div.lane.wave", { "data-stem": stem }, element("svg", { viewBox: `0 0 ${levels.length} 520`, preserveAspectRatio: "none" },
    element("path", { d: `M${[...side(1), ...side(-1).reverse()].join("L")}z` })));
}

function ruler(view) {
  const step = [2, 5, 10, 15, 30, 60].find((seconds) => (view.end - view.start) / seconds <= MAX_RULER_MARKS / 2) ?? 120, marks = [];
  for (let time = Math.ceil(view.start / step) * step; time < view.end - step / 2; time += step) {
    marks.push(element("span", { style: placed(view, time, time + step) }, clock(time)));
  }
  return element("div.lane.ruler", {}, marks);
}

function similarityOf(sample, view, seek) {
  const values = bytesOf(view.similarity), n = Math.round(Math.sqrt(values.length));
  if (!n) return null;
  const canvas = element("canvas", { width: n, height: n, role: "img", "aria-label": "Bar self-similarity" });
  const image = new ImageData(n, n), caption = element("figcaption", {}, "Self-similarity of the bars");
  values.forEach((value, i) => image.data.set([62, 112, 214, 255 * (value / 255) ** 1.5], 4 * i));
  canvas.getContext("2d").putImageData(image, 0, 0);
  const barAt = (offset) => Math.min(Math.max(Math.floor((n * offset) / canvas.clientWidth), 0), n - 1);
  canvas.onclick = (event) => seek(view.bars[barAt(event.offsetX)]);
  canvas.onpointermove = (event) => {
    const [a, b] = [barAt(event.offsetX), barAt(event.offsetY)];
    fill(caption, `Bars ${a + 1} and ${b + 1}: ${figure(values[n * b + a] / 255)}`);
  };
  canvas.onpointerleave = () => fill(caption, "Self-similarity of the bars");
  const join = sample.join_s !== null && barShare(view, sample.join_s);
  return element("figure.similarity", {},
    element("div", {}, canvas, join > 0 && element("div.join", { style: `width: ${100 * join}%; height: ${100 * join}%` }), element("div.playhead")), caption);
}

function barShare({ bars }, time) {
  const next = bars.findIndex((line) => line > time);
  return next <= 0 ? -next : (next - 1 + (time - bars[next - 1]) / (bars[next] - bars[next - 1])) / (bars.length - 1);
}
