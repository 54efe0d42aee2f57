// The open sample and its player. Its view comes by a script tag, since a page on disk cannot fetch.

const MAX_ZOOM = 32, MIN_PIXELS_PER_S = 8, MIN_PIXELS_PER_BAR = 36, MOST_SQUEEZE = 1.8, LEAD_IN_S = 4;
const audio = $("audio"), views = new Map();
const shown = { sample: null, view: null, zoom: 1, stem: null };

function viewLoaded(name, view) {
  views.set(name, view);
  if (shown.sample.view === name && !shown.view) showView();
}

function openSample(sample, startAt = null) {
  if (!sample) return;
  Object.assign(shown, { sample, view: null, startAt, resumes: !audio.paused });
  audio.pause();
  markOpenRow();
  if (views.has(sample.view)) return showView();
  showCard(element("p.soft.empty", {}, sample.problem ?? "Loading…"));
  if (sample.view) {
    const onerror = () => shown.sample === sample && showCard(missing());
    document.head.append(element("script", { src: `${DATA.assets}/${sample.view}.js`, onerror }));
  }
}

const missing = () => element("p.notice", {}, `This sample's files are missing. Keep the folder “${DATA.assets}” beside this page.`);

function showCard(...body) {
  const { sample } = shown, peers = DATA.samples.filter((other) => other.item === sample.item && other.task === sample.task);
  const facts = [sample.seed !== null && `seed ${sample.seed}`, sample.cut && `cut: ${spoken(sample.cut)}`, sample.seconds !== null && `${figure(sample.seconds, 0)} s of new music`];
  const hasSeeds = peers.length > new Set(peers.map((other) => other.system)).size;
  const peer = (other) => choice([named(other.system), hasSeeds && other.seed !== null && element("small", {}, ` seed ${other.seed}`)], other === sample,
    () => chooseSample(other, shown.view && sample.task !== "compose" ? position() : null));
  fill($("#viewer"),
    element("header", {}, element("h3", {}, sample.title),
      element("span.soft", {}, named(sample.system), facts.filter(Boolean).map((fact) => ` · ${fact}`), " · ", element(`span.${sample.tier}`, {}, sample.tier))),
    peers.length > 1 && element("div.controls.peers", {}, element("span.soft", {}, "Same request"), peers.map(peer)),
    body, sample.matches.filter((match, i) => match.is_quote || !i).map(matchOf), detailsOf(sample));
}

const barsNamed = (first, last) => (first === last ? `bar ${first}` : `bars ${first}–${last}`);

function matchOf(match) {
  const bars = element("a", { href: "#", onclick: () => (shown.view && (seek(match.start_s), play(audio)), false) }, barsNamed(match.first_bar, match.last_bar));
  const changes = [match.semitones && `${signed(match.semitones, 0)} semitones`, Math.abs(match.tempo_ratio - 1) > 0.02 && `tempo × ${figure(match.tempo_ratio)}`];
  return element(match.is_quote ? "p.notice.quote" : "p.soft.note", {},
    match.is_quote ? element("b", {}, "Quotes training data: ") : "No quotation. Nearest in the training data: ", bars,
    ", like ", match.source_first_bar && `${barsNamed(match.source_first_bar, match.source_last_bar)} of `,
    `“${match.title}” at ${clock(match.source_start_s)}–${clock(match.source_end_s)}`, changes.filter(Boolean).map((text) => `, ${text}`),
    `. ${match.license}, `, element(`span.${match.license_tier}`, {}, match.license_tier), ", piece ", element("code", {}, match.piece_id), ".");
}

function detailsOf(sample) {
  const entry = (name, value, isWeak) => element(isWeak ? "div.unknown" : "div", {}, element("dt", {}, name), element("dd", {}, value));
  const details = element("details", { ontoggle: () => (shown.hasDetails = details.open), open: shown.hasDetails ? "" : null },
    element("summary.soft", {}, "Measures and settings"),
    element("dl.facts", {},
      DATA.measures.map(({ name }) => Object.hasOwn(sample.measures, name)
        && entry(columnName(name), figure(sample.measures[name]), sample.concern?.[1].includes(name)))),
    Object.entries(sample.not_measured).map(([name, reason]) => element("p.soft", {}, `${columnName(name)}: not measured. ${reason}`)),
    element("dl.facts.soft", {},
      Object.entries({ ...sample.options, id: sample.id, artifact: sample.artifact }).map(([name, value]) =>
        value !== null && entry(spoken(name), typeof value === "object" ? JSON.stringify(value) : String(value)))));
  return details;
}

function showView() {
  const { sample } = shown, view = (shown.view = views.get(sample.view)), { lanes, marks } = timelineOf(sample, view);
  const track = element("div.track", { onclick: (event) => seek(view.start + ((view.end - view.start) * (event.clientX - track.getBoundingClientRect().left)) / track.clientWidth) },
    lanes.map(([, lane]) => lane), marks, element("div.playhead", { id: "playhead" }));
  showCard(
    element("div.picture", { style: `--system: ${sample.system === HUMAN ? "var(--ink)" : colourOf(sample.system)}` },
      element("div.timeline", {},
        element("div.names", {}, lanes.map(([name, lane]) => element("div", { class: lane.className }, name, lane.keys))),
        element("div.scroll", {}, track)),
      view.similarity && similarityOf(sample, view, seek)),
    view.lyrics?.length > 0 && element("p", { id: "line" }),
    element("div.controls", {},
      element("button.main", { id: "play", onclick: togglePlay }, "Play"),
      sample.join_s !== null && element("button", { onclick: () => { seek(sample.join_s - LEAD_IN_S); play(audio); } }, "Hear the join"),
      element("span.choices", { id: "stems" }), element("span.soft", { id: "time" }),
      element("span.soft.last", {}, sample.join_s !== null && [element("i.dot", { style: "color: var(--soft)" }), view.start ? "end of the prompt" : "prompt"]),
      element("span.choices", {},
        element("button", { onclick: () => zoom(shown.zoom / 2), "aria-label": "Zoom out" }, "−"),
        element("button", { onclick: () => zoom(shown.zoom * 2), "aria-label": "Zoom in" }, "+")),
      view.midi && element("button", { onclick: () => download(`${sample.id}.mid`, bytesOf(view.midi), "audio/midi") }, "MIDI")));
  const nBars = view.bars?.filter((line) => line >= view.start).length ?? 0;
  chooseStem(view.stems.includes(shown.stem) ? shown.stem : view.stems[0], shown.startAt ?? view.start, shown.resumes);
  const legibleZoom = Math.max((view.end - view.start) * MIN_PIXELS_PER_S, nBars * MIN_PIXELS_PER_BAR) / track.clientWidth;
  zoom(legibleZoom > MOST_SQUEEZE ? legibleZoom : 1);
}

function chooseStem(stem, time = position(), resumes = !audio.paused) {
  shown.stem = stem;
  audio.src = `${DATA.assets}/${shown.sample.view}.${stem}.mp3`;
  seek(time);
  if (resumes) play(audio);
  fill($("#stems"), shown.view.stems.length > 1 && shown.view.stems.map((each) => choice(stemName(each), each === stem, () => chooseStem(each))));
  for (const lane of document.querySelectorAll("[data-stem]")) lane.classList.toggle("heard", lane.dataset.stem === stem);
}

const position = () => shown.view.start + Math.max(audio.currentTime - shown.view.delay, 0);
const togglePlay = () => shown.view && (audio.paused ? play(audio) : audio.pause());

function seek(time) {
  const { start, end, delay } = shown.view;
  audio.currentTime = time > start ? Math.min(time, end) - start + delay : 0;
  follow(true);
}

function zoom(factor) {
  shown.zoom = Math.min(Math.max(factor, 1), MAX_ZOOM);
  $(".track").style.width = `${100 * shown.zoom}%`;
  follow(true);
}

function follow(scrolls) {
  const { view } = shown;
  if (!view) return;
  const time = position(), share = Math.min(shareOf(view, time), 1), frame = $(".timeline .scroll"), x = share * frame.scrollWidth;
  $("#playhead").style.left = `${100 * share}%`;
  if (scrolls && (x < frame.scrollLeft || x > frame.scrollLeft + 0.9 * frame.clientWidth)) frame.scrollLeft = x - 0.1 * frame.clientWidth;
  $(".similarity .playhead")?.style.setProperty("left", `${100 * barShare(view, time)}%`);
  const write = (node, text) => node && node.textContent !== text && fill(node, text);
  write($("#time"), `${clock(time)} / ${clock(view.end)}`);
  write($("#play"), audio.paused ? "Play" : "Pause");
  write($("#line"), view.lyrics?.find(([start, end]) => start <= time && time < end)?.[2] ?? "");
}

function animate() {
  cancelAnimationFrame(shown.frame);
  follow(!audio.paused);
  if (!audio.paused) shown.frame = requestAnimationFrame(animate);
}

audio.onplay = audio.onpause = audio.onseeked = animate;
audio.onerror = () => $(".picture")?.after(missing());
