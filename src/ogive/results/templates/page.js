"use strict";
const theme = JSON.parse(document.getElementById("theme").textContent);
const ink = getComputedStyle(document.body).color;
for (const part of ["axis", "legend", "header"]) {
  Object.assign(theme[part], { labelColor: ink, titleColor: ink });
}
Object.assign(theme.title, { color: ink, subtitleColor: ink });
Object.assign(theme, { background: null, text: { color: ink } });

const watcher = new IntersectionObserver(
  (entries) => entries.filter((entry) => entry.isIntersecting).forEach((entry) => draw(entry.target)),
  { rootMargin: "600px" },
);

async function draw(chart) {
  watcher.unobserve(chart);
  const spec = JSON.parse(chart.querySelector("script").textContent);
  await vegaEmbed(chart, spec, { config: theme, actions: false, renderer: "svg", mode: "vega-lite" });
  chart.classList.add("drawn");
}

document.querySelectorAll(".chart").forEach((chart) => watcher.observe(chart));
