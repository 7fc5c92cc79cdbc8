// Ties each finding and doubt to its moment, and draws that moment under each invariant's first.
const CLOSE_UPS = 6;

const timedMarks = data.marks.filter((mark) => mark.first !== null && bootOf(mark) && byId(`finding-${mark.number}`));
const closeUpMarks = [...grouped(timedMarks, (mark) => byId(`finding-${mark.number}`).parentElement).values()]
  .map(([first]) => first).slice(0, CLOSE_UPS);

// The files that it shares with the autopilot, or else its threads beside the autopilot's loop.
function scene(mark) {
  const boot = bootOf(mark), files = fileRows(boot).filter(({ path }) => mark.paths.includes(path));
  const threads = threadRows(boot, true), own = threads.filter(({ thread }) => thread?.process === mark.process);
  const loop = threads.find(({ thread }) => thread?.pilot);
  const rows = files.length ? files : [...new Set([own[0], loop])].filter(Boolean);
  return { boot, rows, beats: rows.flatMap((row) => row.kinds).filter((kind) => kind.thread?.pilot) };
}

function showFinding(mark) {
  const { boot, beats } = scene(mark);
  goTo(boot, mark.first, beats);
}

function drawCloseUps(printedWidth) {
  for (const mark of closeUpMarks) {
    const { boot, rows, beats } = scene(mark), place = byId(`finding-${mark.number}`).querySelector(".close-up");
    if (!rows.length) continue;
    place.hidden = false;
    const width = printedWidth ?? widthIn(place);
    const own = rows[0].path ? [] : noteRow("the finding", "marks", marksOf(boot).filter((each) => each.number === mark.number));
    place.replaceChildren(...chart(new View(boot, ...closeUp(boot, mark.first, beats, width), width), [...own, ...rows]));
  }
}

function linkFindings() {
  for (const mark of timedMarks) {
    byId(`finding-${mark.number}`).querySelector(".where").append(" ", button("Show on the timeline", () => showFinding(mark)));
  }
  data.doubts.forEach((doubt, index) => {
    const boot = bootOf(doubt);
    if (!boot || !hasTime(doubt)) return;
    const start = doubt.first === null ? 0 : boot.place(doubt.first), end = doubt.last === null ? boot.length : boot.place(doubt.last);
    const margin = Math.max(Math.abs(end - start) / 2, 10000);
    byId(`doubt-${index + 1}`).querySelector(".where").append(" ", button("Show on the timeline", () => {
      show(boot, Math.min(start, end) - margin, Math.abs(end - start) + 2 * margin);
      byId("timeline").scrollIntoView();
    }));
  });
}
