// Elements, numbers and times. Text from the log reaches the page only as text nodes.
const data = JSON.parse(document.getElementById("data").textContent);
const SECOND = 1e6, DAY = 86400 * SECOND;
const byId = (id) => document.getElementById(id);
const number = (value) => value.toLocaleString("en");
const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

// A path that wraps after a slash, rather than within a name.
const wrapping = (path) => element("span", "", ...path.split(/(?<=.\/)/).flatMap((part) => [element("wbr"), part]).slice(1));

function button(text, onclick) {
  return Object.assign(element("button", "link", text), { onclick });
}

function tableRow(cells) {
  return element("tr", "", ...Object.entries(cells).map(([label, content]) => {
    const cell = element("td", "", content ?? "");
    cell.dataset.label = label;
    return cell;
  }));
}

const iso = (time) => new Date(Math.floor(time / SECOND) * 1000).toISOString();
const day = (time) => iso(time).split("T")[0];

function clock(time, digits = 6) {
  const whole = Math.round(time), fraction = whole - Math.floor(whole / SECOND) * SECOND;
  const seconds = iso(whole).split("T")[1].slice(0, 8);
  return digits ? `${seconds}.${String(fraction).padStart(6, "0").slice(0, digits)}` : seconds;
}

const between = (first, last) => (first === last ? `at ${clock(first)}` : `${clock(first)} to ${clock(last)}`);

function duration(length) {
  const units = [[DAY, "days"], [3600 * SECOND, "h"], [SECOND, "s"], [1000, "ms"]];
  const [size, unit] = units.find(([each]) => length >= each) ?? [1, "µs"];
  return `${number(Number((length / size).toPrecision(4)))} ${unit}`;
}

// Of the first entry that is not below the value.
function search(sorted, value) {
  let low = 0, high = sorted.length;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function sums(steps) {
  let sum = 0;
  return steps.map((step) => (sum += step));
}
