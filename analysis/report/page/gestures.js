// Moves the view by buttons, keys, the mouse and fingers.
function listenToButtons() {
  for (const boot of boots) byId("boot").add(new Option(`${boot.name}, ${day(boot.stretches.at(-1).first)}`));
  byId("boot").hidden = boots.length < 2;
  byId("boot").onchange = () => show(boots[byId("boot").selectedIndex]);
  byId("every").onchange = () => {
    shownRows = rowsOf(view.boot, byId("every").checked);
    drawTimeline();
  };
  const actions = {
    "zoom-in": [["+", "="], () => zoom(0.5)],
    "zoom-out": [["-"], () => zoom(2)],
    earlier: [["ArrowLeft"], () => pan(-0.25)],
    later: [["ArrowRight"], () => pan(0.25)],
    "zoom-all": [["0", "Home"], () => show(view.boot)],
  };
  for (const [id, [, act]] of Object.entries(actions)) byId(id).onclick = act;
  byId("lanes").onkeydown = (event) => {
    const [, act] = Object.values(actions).find(([keys]) => keys.includes(event.key)) ?? [];
    if (!act || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    act();
  };
}

function listenToPointers() {
  const lanes = byId("lanes"), brush = byId("brush"), held = new Map();
  const left = () => lanes.querySelector(".plot").getBoundingClientRect().left;
  const xOf = (event) => event.clientX - left();
  const placeOf = (event) => view.start + xOf(event) / view.scale;
  const rowOf = (event) => shownRows[[...lanes.children].findIndex((row) => row.getBoundingClientRect().bottom > event.clientY) - 1];
  let pressed, brushing, moved;

  function describe(event) {
    const told = xOf(event) < 0 ? [] : rowOf(event)?.describe(view, xOf(event)) ?? [];
    byId("pointed").replaceChildren(...told.slice(0, 2).map((text) => element("div", "", text)));
  }

  // Each finger keeps hold of the place on which it came down.
  function follow() {
    const [a, b] = held.values();
    const scale = b && (a.x - b.x) / (a.place - b.place);
    const length = scale > 0 ? clamp(view.width / scale, NARROWEST, view.boot.length) : view.end - view.start;
    show(view.boot, a.place - (a.x / view.width) * length, length);
  }

  lanes.onpointerdown = (event) => {
    if (event.button) return;
    lanes.setPointerCapture(event.pointerId);
    held.set(event.pointerId, { x: xOf(event), place: placeOf(event) });
    pressed = { ...held.get(event.pointerId) };
    moved = held.size > 1;
    brushing = held.size === 1 && (event.shiftKey || !rowOf(event));
  };
  lanes.onpointermove = (event) => {
    if (!held.has(event.pointerId)) return describe(event);
    const x = xOf(event);
    held.get(event.pointerId).x = x;
    moved ||= Math.abs(x - pressed.x) > SLACK;
    if (!moved) return;
    if (!brushing) return follow();
    brush.hidden = false;
    brush.style.left = `${left() - lanes.getBoundingClientRect().left + Math.max(Math.min(x, pressed.x), 0)}px`;
    brush.style.width = `${Math.abs(clamp(x, 0, view.width) - clamp(pressed.x, 0, view.width))}px`;
  };
  lanes.onpointercancel = (event) => {
    held.delete(event.pointerId);
    brush.hidden = true;
  };
  lanes.onpointerup = (event) => {
    if (!held.has(event.pointerId)) return;
    lanes.onpointercancel(event);
    if (moved && brushing) {
      const ends = [pressed.place, placeOf(event)].map((place) => clamp(place, view.start, view.end));
      show(view.boot, Math.min(...ends), Math.abs(ends[0] - ends[1]));
    } else if (!moved) {
      describe(event);
      const row = rowOf(event), [mark] = row?.className === "marks" ? pointedAt(view, xOf(event), row.notes) : [];
      if (mark) showFinding(mark);
    }
  };
  lanes.onpointerleave = (event) => event.pointerType === "mouse" && byId("pointed").replaceChildren();
  lanes.ondblclick = (event) => zoom(0.2, placeOf(event));
  // The wheel alone scrolls the page, as the table is below.
  lanes.addEventListener("wheel", (event) => {
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (!sideways && !event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    if (sideways) pan(event.deltaX / view.width);
    else zoom(2 ** clamp(event.deltaY / 100, -0.5, 0.5), placeOf(event));
  }, { passive: false });
}
