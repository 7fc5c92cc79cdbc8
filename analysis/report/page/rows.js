// A row of the timeline has a label and a height. draw(view) gives its shapes and the words on
// them, and describe(view, x) says what is at a column.
const SLACK = 4;

function shape(className, d) {
  const path = document.createElementNS("http://www.w3.org/2000/svg", "path");
  path.setAttribute("class", className);
  path.setAttribute("d", d);
  return path;
}

function bars(className, spans, top, height, narrowest = 1.5) {
  return shape(className, spans.map(([left, right]) => {
    const width = Math.max(right - left, narrowest);
    return `M${((left + right - width) / 2).toFixed(1)} ${top}h${width.toFixed(1)}v${height}h-${width.toFixed(1)}z`;
  }).join(""));
}

function placed(view, className, text, left, right = view.width) {
  const label = element("span", className, text);
  label.style.left = `${(100 * left) / view.width}%`;
  label.style.maxWidth = `${(100 * (right - left)) / view.width}%`;
  return label;
}

const inSight = (view, notes) => notes.map((note) => view.columns(note)).filter(Boolean);

function pointedAt(view, x, notes) {
  return notes.filter((note) => {
    const span = view.columns(note);
    return span && span[0] - SLACK <= x && x <= span[1] + SLACK;
  });
}

// Of notes, which are intervals with a text. The text stands on a bar that has room, and a tag beside it.
function noteRow(label, className, notes) {
  return notes.length ? [{
    label, className, notes, height: 20,
    draw(view) {
      const seen = notes.map((note) => [note, view.columns(note)]).filter(([, span]) => span);
      const words = [];
      let free = 0;
      for (const [{ text, tag }, [left, right]] of seen.sort((a, b) => a[1][0] - b[1][0])) {
        const room = 8 * (tag ?? text).length + (tag ? 20 : 8), at = tag ? Math.min(left, view.width - room) : left;
        if (tag && at < free) words.at(-1).classList.add("several");
        if (at < free || (!tag && right - left < room)) continue;
        words.push(placed(view, tag ? "tag" : "on", tag ?? text, at));
        free = at + room;
      }
      return { words, shapes: [bars("note", seen.map(([, span]) => span), 2, 16, 2.5)] };
    },
    describe: (view, x) => pointedAt(view, x, notes).map(({ text, more, first, last }) => (
      [text, first !== null && last !== null && between(first, last), more].filter(Boolean).join(", ")
    )),
  }] : [];
}
