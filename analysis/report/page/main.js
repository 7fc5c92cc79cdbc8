// Draws the counts at once, and again when the single events are unpacked.
function redraw() {
  if (view) drawTimeline();
  drawCloseUps();
  drawTable();
}

// The list of edges stands in for a drawing that is too wide to be read.
function fitGraph() {
  const picture = document.querySelector(".picture");
  if (!picture || picture.clientWidth < picture.dataset.narrowest) byId("edges")?.setAttribute("open", "");
}

listenToTable();
listenToPrinter();
listFlight();
fitGraph();
if (boots.length) {
  listenToButtons();
  listenToPointers();
  linkFindings();
  show([...data.marks, ...data.doubts].map(bootOf).find(Boolean) ?? boots.reduce((a, b) => (sum(b.own(kinds)) > sum(a.own(kinds)) ? b : a)));
} else {
  for (const part of document.querySelectorAll(".timed")) part.hidden = true;
  byId("remarks").textContent = "No event in the log has a time.";
  drawTable();
}
unpackSingles().then(() => {
  redraw();
  window.addEventListener("resize", redraw);
  byId("timeline").removeAttribute("aria-busy");
});
