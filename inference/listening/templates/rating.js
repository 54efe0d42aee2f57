// One rater's way through the test. It is kept in the browser, so that it can be left and resumed.

const MUST_HEAR_S = 5, BEST = 100, WORDS = ["Bad", "Poor", "Fair", "Good", "Excellent"];
const STORED = `listening-${TEST.id}`;
const audio = $("audio");
const TRIALS = new Map(TEST.parts.flatMap((part) => part.trials.map((trial) => [trial.id, { ...trial, text: part.text }])));
let rater = restored(), refresh = () => {};

// A browser may refuse storage. The test then works until the page is closed.
function restored() {
  try { return JSON.parse(localStorage.getItem(STORED)); } catch { return null; }
}

function keep() {
  try { localStorage.setItem(STORED, JSON.stringify(rater)); } catch { onbeforeunload = () => (rater && rater.savedRevision !== rater.revision) || undefined; }
}

const randomWords = (n) => crypto.getRandomValues(new Uint32Array(n));

function shuffled(items) {
  const ranks = randomWords(items.length);
  return items.map((item, i) => [ranks[i], item]).sort((a, b) => a[0] - b[0]).map(([, item]) => item);
}

function show(...content) {
  audio.pause();
  audio.removeAttribute("src");
  refresh = () => {};
  fill($("main"), content);
  $("h1").focus();
  scrollTo(0, 0);
}

const heading = (text) => element("h1", { tabindex: -1 }, text);

function welcome() {
  const minutes = Math.ceil([...TRIALS.values()].reduce((sum, trial) => sum + trial.clips.length * trial.seconds + 5, 0) / 60);
  const ask = (name, legend, yes, no) => element("fieldset", {}, element("legend", {}, legend),
    [yes, no].map((text) => element("label", {}, element("input", { type: "radio", name, value: text === yes, required: "" }), " ", text)));
  const onsubmit = (event) => {
    event.preventDefault();
    const said = new FormData(event.target);
    rater = {
      code: Array.from(randomWords(10), (word) => (word % 16).toString(16)).join(""),
      isMusician: said.get("musician") === "true", hasHeadphones: said.get("headphones") === "true",
      order: TEST.parts.flatMap((part) => shuffled(part.trials)).map((trial) => [trial.id, shuffled(trial.clips)]),
      scores: {}, revision: 0, at: 0,
    };
    go(0);
  };
  const tryLevel = () => { audio.src = `${TEST.folder}/${[...TRIALS.values()][0].clips[0]}.mp3`; play(audio); };
  show(heading("Listening test"),
    element("p", {}, `You will hear short clips of music and say what you think of them: ${counted(TRIALS.size, "question")}, about ${counted(minutes, "minute")}.`),
    element("ul", {},
      element("li", {}, "Find a quiet place, and keep the volume the same throughout."),
      element("li", {}, "Judge the music. The clips of a question are equally loud, and may be cut off at the end."),
      element("li", {}, "You can take a break: open this page in the same browser to go on."),
      element("li", {}, "Nothing is sent anywhere. At the end you download your answers, and pass the file on yourself.")),
    element("form", { onsubmit },
      ask("musician", "Are you a musician?", "Yes: I have had five years or more of lessons or regular playing, or I work in music", "No"),
      ask("headphones", "What will you listen on?", "Headphones", "Loudspeakers"),
      element("div.row", {}, element("button.main", { id: "start" }, "Start"),
        element("button", { type: "button", onclick: () => (audio.paused ? tryLevel() : audio.pause()) }, "Try the volume"))));
}

function go(at) {
  rater.at = at;
  keep();
  if (at < rater.order.length) question(TRIALS.get(rater.order[at][0]), rater.order[at][1]);
  else farewell();
}

function question(trial, clips) {
  const scores = { ...rater.scores[trial.id] }, letter = (clip) => String.fromCharCode(65 + clips.indexOf(clip));
  const needed = Math.min(MUST_HEAR_S, 0.7 * (trial.seconds - trial.mark));
  const heard = Object.fromEntries(clips.map((clip) => [clip, clip in scores ? needed : 0]));
  const isHeard = (clip) => heard[clip] >= needed, isComplete = () => clips.every((clip) => clip in scores);
  let current = null, heardUntil = 0;

  function start(clip, time) {
    if (clip !== current) {
      [current, heardUntil] = [clip, 0];
      audio.src = `${TEST.folder}/${clip}.mp3`;
    }
    if (time !== undefined) audio.currentTime = heardUntil = time;
    play(audio);
  }

  function answer(given) {
    Object.assign(scores, given);
    if (isComplete()) {
      rater.scores[trial.id] = { ...scores };
      rater.revision++;
      keep();
    }
    refresh();
  }

  const players = clips.map((clip) => {
    const button = element("button", { onclick: () => (clip === current && !audio.paused ? audio.pause() : start(clip)) });
    const bar = element("div"), tick = element("span.heard"), number = element("output");
    const track = element("div.track", { onclick: (event) => start(clip, (trial.seconds * (event.clientX - track.getBoundingClientRect().left)) / track.clientWidth) },
      bar, trial.mark > 0 && element("i", { style: `left: ${(100 * trial.mark) / trial.seconds}%`, title: "The mark" }));
    const rate = () => !slider.disabled && answer({ [clip]: Number(slider.value) });
    const slider = element("input", { type: "range", max: BEST, value: scores[clip] ?? BEST / 2, "aria-label": `Score of ${letter(clip)}`, oninput: rate, onpointerup: rate });
    const node = element("div.clip", { "data-clip": clip }, button, track, tick,
      !TEST.isPaired && [element("div.rating", {}, slider, element("div.words", {}, WORDS.map((word) => element("span", {}, word)))), number]);
    return { node, update() {
      const isPlaying = clip === current && !audio.paused, label = `${isPlaying ? "Pause" : "Play"} ${letter(clip)}`;
      if (button.textContent !== label) fill(button, label).classList.toggle("main", isPlaying);
      bar.style.width = `${clip === current ? Math.min((100 * audio.currentTime) / trial.seconds, 100) : 0}%`;
      tick.textContent = isHeard(clip) ? "heard" : "";
      number.textContent = scores[clip] ?? "–";
      slider.disabled = !isHeard(clip);
      slider.classList.toggle("unset", !(clip in scores));
    } };
  });
  const choices = [[`${letter(clips[0])}`, BEST], ["No preference", BEST / 2], [`${letter(clips[1])}`, 0]].map(([label, score]) =>
    [score, element("button", { onclick: () => answer({ [clips[0]]: score, [clips[1]]: BEST - score }) }, label)]);
  const next = element("button.main.last", { id: "next", onclick: () => go(rater.at + 1) }, "Next"), hint = element("span.soft");
  const isNewPart = rater.at > 0 && TRIALS.get(rater.order[rater.at - 1][0]).text !== trial.text;

  show(element("div.done", {}, element("div", { style: `width: ${(100 * rater.at) / TRIALS.size}%` })),
    element("div.row.soft", {}, `Question ${rater.at + 1} of ${TRIALS.size}`,
      rater.revision > 0 && element("button.plain.last", { onclick: farewell }, "Stop and download")),
    isNewPart && element("p.notice", {}, "The question changes here."),
    heading(trial.text), trial.mark > 0 && element("p.soft", {}, "The clips are the same up to the mark, which is the upright line."),
    players.map(({ node }) => node),
    TEST.isPaired && element("div.row.choices", {}, choices.map(([, button]) => button)),
    element("div.row", {}, rater.at > 0 && element("button", { onclick: () => go(rater.at - 1) }, "Back"), hint, next));

  refresh = () => {
    if (current && audio.readyState && !audio.seeking) {
      heard[current] += Math.max(audio.currentTime - Math.max(heardUntil, trial.mark), 0);
      heardUntil = audio.currentTime;
    }
    for (const player of players) player.update();
    for (const [score, button] of choices) {
      button.disabled = !clips.every(isHeard);
      button.setAttribute("aria-pressed", scores[clips[0]] === score);
    }
    next.disabled = !isComplete();
    hint.textContent = clips.every(isHeard) ? "" : `Listen to each clip${trial.mark ? " past the mark" : ""} first.`;
  };
  refresh();
}

function farewell() {
  const nAnswered = Object.keys(rater.scores).length, isWhole = nAnswered === TRIALS.size;
  const save = () => {
    const { code, isMusician, hasHeadphones, revision, scores } = rater;
    const answers = { format: TEST.format, test: TEST.id, rater: code, is_musician: isMusician, has_headphones: hasHeadphones, revision, scores };
    download(`answers-${code}.json`, JSON.stringify(answers, null, 1), "application/json");
    rater.savedRevision = revision;
    keep();
  };
  const handOver = () => {
    if (rater.savedRevision !== rater.revision && !confirm("Your answers have not been downloaded, and will be lost.")) return;
    rater = null;
    keep();
    welcome();
  };
  show(heading(isWhole ? "Thank you" : `You have answered ${nAnswered} of ${TRIALS.size}`),
    element("p", {}, "Download your answers, and send the file to whoever asked you to listen. It does not hold your name. Your code is ", element("code", {}, rater.code), "."),
    element("div.row", {}, element("button.main", { id: "download", onclick: save }, "Download my answers"),
      element("button", { onclick: () => go(Math.min(rater.at, TRIALS.size - 1)) }, isWhole ? "Back" : "Go on"),
      element("button.plain.last", { onclick: handOver }, "Start again for another listener")));
}

audio.ontimeupdate = audio.onplay = audio.onpause = () => refresh();
audio.onerror = () => $("#missing") || $("h1").after(element("p.notice", { id: "missing" },
  `The sound is missing. Unpack the whole folder, so that “${TEST.folder}” lies beside this page.`));
if (rater) go(rater.at);
else welcome();
