// The charts take one tab stop each, and the grid starts at this run.

document.addEventListener("DOMContentLoaded", () => {
  for (const chart of document.querySelectorAll(".chart")) {
    const points = [...chart.querySelectorAll(".point")];
    chart.addEventListener("keydown", (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      if (step) points[points.indexOf(event.target) + step]?.focus();
    });
  }
  const grid = document.querySelector(".nights");
  if (grid) grid.scrollLeft = grid.scrollWidth;
});
