// The rows of what the vehicle did, from its own log.
const CHARTS = { outputs: ["outputs", 72], altitude: ["altitude, m", 44], attitude: ["attitude, °", 44] };
const COLOURS = ["#0b62a4", "#c25400", "#00796b", "#8e3f9e", "#6d4c41", "#c2185b", "#5c6b00", "#37474f"];

const curves = data.flight.curves.map((curve) => ({ ...curve, times: sums(curve.steps), starts: new Set(curve.starts) }));

// Lines of points, with one beyond each edge of the view so that they reach it.
function lines(view, { times, values, starts }) {
  const found = [];
  for (const { first, last, x } of view.parts) {
    const from = Math.max(search(times, first) - 1, 0), to = Math.min(search(times, last + 1), times.length - 1);
    const own = [];
    for (let at = from; at <= to; at++) {
      if (at === from || starts.has(at)) own.push([]);
      own.at(-1).push([x(times[at]), values[at]]);
    }
    found.push(...own.filter((line) => line[0][0] <= x(last) && line.at(-1)[0] >= x(first)));
  }
  return found;
}

function curveRow(chart, all) {
  const [label, height] = CHARTS[chart], moving = all.filter((curve) => !curve.steady);
  const list = moving.length ? moving : all, names = [...new Set(list.map((curve) => curve.name))];
  const colour = (name) => COLOURS[names.indexOf(name) % COLOURS.length];
  const legend = () => names.filter((name) => name !== chart).map((name) => {
    const key = element("span", "curve-key", name);
    key.style.color = colour(name);
    return key;
  });
  return {
    label, height, legend, className: chart,
    draw(view) {
      const drawn = list.map((curve) => lines(view, curve)), values = drawn.flat(2).map(([, value]) => value);
      if (!values.length) return { shapes: [] };
      const least = values.reduce((a, b) => Math.min(a, b)), most = values.reduce((a, b) => Math.max(a, b));
      const y = (value) => (most > least ? 3 + ((most - value) / (most - least)) * (height - 6) : height / 2);
      const shapes = drawn.map((found, index) => {
        const d = found.map((line) => `M${line.map(([x, value]) => `${x.toFixed(1)} ${y(value).toFixed(1)}`).join("L")}h0`);
        const path = shape("curve", d.join(""));
        path.style.stroke = colour(list[index].name);
        return path;
      });
      return { shapes, words: [placed(view, "most", number(most), 0), placed(view, "least", number(least), 0)] };
    },
    describe(view, x) {
      const time = view.boot.time(view.start + x / view.scale);
      const samples = list.flatMap(({ name, times, values, starts }) => {
        const next = search(times, time + 1);
        return next > 0 && next < times.length && !starts.has(next) ? [[times[next - 1], `${name}: ${number(values[next - 1])}`]] : [];
      });
      const latest = Math.max(...samples.map(([at]) => at));
      return samples.length ? [`${label}, as of ${clock(latest)}: ${samples.map(([, words]) => words).join("; ")}`] : [];
    },
  };
}

function flightRows(boot) {
  const notes = (name, label) => noteRow(label, name, boot.own(data.flight[name]));
  const charts = grouped(boot.own(curves), (curve) => curve.chart);
  return [
    ...notes("logs", "flight log"), ...notes("armed", "armed"),
    ...notes("looping", "in flight, by its loop"), ...notes("modes", "mode"),
    ...Object.keys(CHARTS).filter((chart) => charts.has(chart)).map((chart) => curveRow(chart, charts.get(chart))),
    ...notes("commands", "commands"), ...notes("overruns", "overruns"),
  ];
}

// In words too, since a short bar has no room for its own, and paper cannot be pointed at.
function listFlight() {
  const rows = boots.flatMap((boot) => ["armed", "modes", "commands", "overruns"]
    .flatMap((name) => boot.own(data.flight[name]).map((note) => ({ ...note, name })))
    .sort((a, b) => boot.place(a.first) - boot.place(b.first))
    .map(({ name, first, last, text, more }) => tableRow({
      time: `${boots.length > 1 ? `${boot.name}, ` : ""}${clock(first, 3)}`,
      what: [
        name === "modes" ? `mode ${text}` : text,
        name === "armed" && last !== null && `until ${clock(last, 3)}`,
        more,
      ].filter(Boolean).join(", "),
    })));
  byId("flown").hidden = !rows.length;
  byId("flown-rows").replaceChildren(...rows);
  byId("flown-cut").hidden = !data.flight.cut;
}
