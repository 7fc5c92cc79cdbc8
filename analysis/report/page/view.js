// The one view that the timeline shows and the table is filtered by.
let view, shownRows;
const viewers = [];

// Of a plot in that element, as the style sheet lays it out.
function widthIn(parent) {
  const probe = element("div", "row", element("div", "label"), element("div", "plot"));
  parent.append(probe);
  const width = probe.lastChild.clientWidth;
  probe.remove();
  return Math.max(width, 100);
}

function drawTimeline(width = widthIn(byId("lanes"))) {
  view = new View(view.boot, view.start, view.end, width);
  byId("lanes").replaceChildren(...chart(view, shownRows));
  byId("range").textContent = `${boots.length > 1 ? `${view.boot.name}, ` : ""}${view.words}`;
  byId("remarks").textContent = remarks(view, byId("lanes"));
}

function show(boot, start = 0, length = boot.length) {
  if (boot !== view?.boot) shownRows = rowsOf(boot, byId("every").checked);
  length = clamp(Math.round(length), NARROWEST, boot.length);
  start = clamp(Math.round(start), 0, boot.length - length);
  view = { boot, start, end: start + length };
  byId("boot").selectedIndex = boots.indexOf(boot);
  drawTimeline();
  for (const viewer of viewers) viewer();
}

function zoom(factor, around = (view.start + view.end) / 2) {
  const length = view.end - view.start, kept = Math.max(factor, NARROWEST / length);
  show(view.boot, around - (around - view.start) * kept, length * kept);
}

const pan = (share) => show(view.boot, view.start + share * (view.end - view.start), view.end - view.start);

// So long a part of the axis that single turns of the loop show, with any pause at that time.
function closeUp(boot, time, beats, width) {
  const { times } = beats.filter((kind) => !kind.widest).reduce((a, b) => (b.total > a.total ? b : a), { total: 0, times: [] });
  const next = search(times, time), near = times.slice(Math.max(next - 20, 0), next + 20);
  const gaps = near.slice(1).map((each, index) => each - near[index]).filter(Boolean).sort((a, b) => a - b);
  const period = gaps[gaps.length >> 1] ?? 2500, length = (period * width) / 30, place = boot.place(time);
  const beat = (index) => (Math.abs(times[index] - time) < 10 * SECOND ? boot.place(times[index]) : place);
  const start = Math.max(Math.min(place - length / 5, beat(next - 1) - 2 * period), 0);
  return [start, Math.min(Math.max(place + (4 * length) / 5, beat(next) + 2 * period), boot.length)];
}

const pilotKinds = (boot) => boot.own(kinds).filter((kind) => kind.thread?.pilot);

function goTo(boot, time, beats = pilotKinds(boot)) {
  const [start, end] = closeUp(boot, time, beats, view.width);
  show(boot, start, end - start);
  byId("timeline").scrollIntoView();
  byId("lanes").focus({ preventScroll: true });
}
