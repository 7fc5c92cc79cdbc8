// Rows on one axis.
function doubtsOf(boot) {
  return data.doubts
    .map((doubt, index) => ({ ...doubt, text: byId(`doubt-${index + 1}`).firstElementChild.textContent }))
    .filter((doubt) => doubt.boot === null || doubt.boot === boot.boot);
}

const hasTime = ({ first, last }) => first !== null || last !== null;

function marksOf(boot) {
  return boot.own(data.marks).filter((mark) => mark.first !== null).map((mark) => ({
    ...mark, tag: String(mark.number),
    text: `Finding ${mark.number}: ${byId(`finding-${mark.number}`)?.querySelector(".told").textContent ?? "not listed"}`,
  }));
}

function rowsOf(boot, every) {
  return [
    ...noteRow("findings", "marks", marksOf(boot)),
    ...noteRow("blind", "blind", doubtsOf(boot).filter(hasTime)),
    ...noteRow("in doubt throughout", "blind", doubtsOf(boot).filter((doubt) => !hasTime(doubt))),
    ...flightRows(boot),
    ...fileRows(boot).slice(0, every ? Infinity : BRIEF.files),
    ...threadRows(boot, every),
  ];
}

function plot(view, height, shapes, words = []) {
  const picture = document.createElementNS("http://www.w3.org/2000/svg", "svg");
  picture.setAttribute("viewBox", `0 0 ${view.width} ${height}`);
  picture.setAttribute("preserveAspectRatio", "none");
  picture.style.height = `${height}px`;
  picture.append(...shapes);
  return element("div", "plot", picture, ...words);
}

function axisRow(view) {
  const { ticks } = view, labels = ticks.map(({ x, label }) => placed(view, "tick", label, x));
  const marks = bars("grid", ticks.map(({ x }) => [x, x]), 0, 20, 1);
  return element("div", "row axis", element("div", "label"), plot(view, 20, [marks, bars("fold", view.folds, 0, 20)], labels));
}

// A doubt about the whole boot has its own row, and does not tint the others.
function chart(view, rows) {
  const { boot } = view, at = (time) => ({ first: time, last: time });
  const behind = Object.entries({
    grid: view.ticks.map(({ x }) => [x, x]),
    fold: view.folds,
    shade: inSight(view, doubtsOf(boot).filter(hasTime)),
    step: inSight(view, boot.steps.map(({ time }) => at(time))),
    moment: inSight(view, boot.own(data.marks).filter(({ first }) => first !== null).map(({ first }) => at(first))),
  }).filter(([, spans]) => spans.length);
  return [axisRow(view), ...rows.map((row) => {
    const { shapes, words } = row.draw(view);
    // Among events, a finding's line would look like one.
    const ground = behind.filter(([name]) => name !== "moment" || !row.kinds).map(([name, spans]) => bars(name, spans, 0, row.height, 1));
    const label = element("div", "label", element("span", "name", wrapping(row.label)), element("span", "aside", ...(row.legend?.() ?? [row.aside ?? ""])));
    return element("div", `row ${row.className}`, label, plot(view, row.height, [...ground, ...shapes], words));
  })];
}

// What a reader must know of a view that has been drawn in that element, and cannot see.
function remarks(view, shown) {
  const told = [], { boot } = view, drawn = (name) => shown.querySelector(`.${name}`);
  if (drawn("counts")) {
    told.push("Pale bars are only counts: the log is too long for this page to have each event there."
      + " It has those of rare kinds and those nearest to each finding, and 'ellipsis query' gives the rest.");
  }
  if (drawn("bounded")) told.push("A thin band is the interval in which events lie: the log does not have their exact times.");
  const steps = boot.steps.filter(({ time }) => view.columns({ first: time, last: time }));
  for (const { time, seconds } of steps.slice(0, 3)) {
    told.push(`The clock was set ${seconds > 0 ? "forward" : "back"} by ${duration(Math.abs(seconds) * SECOND)} to ${clock(time)}`
      + `${seconds > 0 ? "" : ", so times that it showed twice have the events of both"}.`);
  }
  if (steps.length > 3) told.push(`It has ${counted(steps.length - 3, "smaller step")} more.`);
  if (view.folds.length) told.push("A grey column is a fold: the axis leaves out times at which nothing was logged.");
  return told.join(" ");
}
