// A boot's axis has its stretches of the clock end to end, with a fold between each two.
// A "time" is on the clock and a "place" is on the axis. Both are in microseconds.
const NARROWEST = 100;

class Boot {
  constructor({ boot, node, stretches }) {
    const busy = stretches.reduce((sum, [first, last]) => sum + last - first, 0);
    const margin = Math.max(Math.round(busy / 200), NARROWEST);
    let place = margin;
    this.stretches = stretches.map(([first, last]) => {
      const stretch = { first, last, place };
      place += last - first + 4 * margin;
      return stretch;
    });
    Object.assign(this, { boot, margin, length: place - 3 * margin });
    this.name = `boot ${boot}${node ? ` of ${node}` : ""}`;
    this.steps = this.own(data.steps);
  }

  own(things) {
    return things.filter((thing) => thing.boot === this.boot);
  }

  // A time that is in no stretch goes to the nearest one's margin.
  place(time) {
    const away = ({ first, last }) => Math.max(first - time, time - last);
    const { first, last, place } = this.stretches.reduce((a, b) => (away(b) < away(a) ? b : a));
    return place + clamp(time - first, -this.margin, last - first + this.margin);
  }

  time(place) {
    const stretch = this.stretches.findLast((each) => each.place - 2 * this.margin <= place) ?? this.stretches[0];
    return Math.round(stretch.first + place - stretch.place);
  }
}

// What is shown of a boot, in so many columns of pixels.
class View {
  constructor(boot, start, end, width) {
    Object.assign(this, { boot, start, end, width, scale: width / (end - start) });
    this.whole = end - start >= boot.length;
    this.parts = boot.stretches.map(({ first, last, place }) => ({
      first: Math.max(first - boot.margin, first + start - place),
      last: Math.min(last + boot.margin, first + end - place),
      x: (time) => (time - first + place - start) * this.scale,
    })).filter(({ first, last }) => first <= last);
  }

  x(time) {
    return (this.boot.place(time) - this.start) * this.scale;
  }

  // The columns of an interval, of which either end may be open. Null if it is out of sight.
  columns({ first, last }) {
    const ends = [first === null ? -Infinity : this.x(first), last === null ? Infinity : this.x(last)];
    const left = Math.min(...ends), right = Math.max(...ends);
    return right < 0 || left > this.width ? null : [Math.max(left, 0), Math.min(right, this.width)];
  }

  get folds() {
    return this.boot.stretches.slice(1)
      .map(({ place }) => [3, 1].map((margins) => (place - margins * this.boot.margin - this.start) * this.scale))
      .filter(([left, right]) => right > 0 && left < this.width);
  }

  // At round times, with room for each one's label.
  get ticks() {
    const round = [1, 2, 5].flatMap((n) => [1, 10, 100, 1e3, 1e4, 1e5].map((power) => n * power)).sort((a, b) => a - b);
    round.push(...[1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200].map((n) => n * SECOND));
    const digits = (step) => Math.max(0, 6 - Math.floor(Math.log10(step)));
    const room = (step) => 72 + 8 * digits(step);
    const step = round.find((each) => each * this.scale >= room(each)) ?? Math.ceil(90 / this.scale / DAY) * DAY;
    const ticks = [];
    for (const { first, last, x } of this.parts) {
      for (let time = Math.ceil(first / step) * step; time <= last; time += step) {
        if (ticks.length && x(time) - ticks.at(-1).x < room(step) - 1) continue;
        const label = step >= DAY ? day(time) : clock(time, digits(step));
        ticks.push({ x: x(time), label: x(time) + room(step) - 12 > this.width ? "" : label });
      }
    }
    return ticks;
  }

  get words() {
    const [first, last] = [this.start, this.end].map((place) => this.boot.time(place));
    return `${day(first)} ${clock(first)} to ${day(last) === day(first) ? "" : `${day(last)} `}${clock(last)}`;
  }
}

const boots = data.boots.map((boot) => new Boot(boot));
const bootOf = (thing) => boots.find(({ boot }) => boot === thing.boot);

// A time has its date if the log has more than one.
const dated = new Set(boots.flatMap(({ stretches }) => stretches.flatMap(({ first, last }) => [first, last])).map(day)).size > 1;
const stamp = (time) => `${dated ? `${day(time)} ` : ""}${clock(time)}`;
