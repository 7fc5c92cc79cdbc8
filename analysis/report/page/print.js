// Paper has everything that the screen keeps behind a click.
const PRINTED_WIDTH = 500;

function listenToPrinter() {
  let closed = [];
  window.addEventListener("beforeprint", () => {
    closed = [...closed, ...document.querySelectorAll("details:not([open])")];
    for (const details of closed) details.open = true;
    drawTable(Infinity);
    // It can run to many pages.
    byId("inputs").after(byId("unexpected"));
    if (!view) return;
    drawTimeline(PRINTED_WIDTH);
    drawCloseUps(PRINTED_WIDTH);
    byId("other-boots").replaceChildren(...boots.filter((boot) => boot !== view.boot || !view.whole).flatMap((boot) => {
      const whole = new View(boot, 0, boot.length, PRINTED_WIDTH);
      const drawn = element("div", "chart", ...chart(whole, rowsOf(boot, byId("every").checked)));
      return [element("h3", "", `All of ${boot.name}, ${whole.words}`), drawn, element("p", "quiet", remarks(whole, drawn))];
    }));
  });
  window.addEventListener("afterprint", () => {
    for (const details of closed.splice(0)) details.open = false;
    byId("other-boots").replaceChildren();
    byId("timeline").after(byId("unexpected"));
    redraw();
  });
}
