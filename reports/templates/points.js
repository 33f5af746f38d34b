// Shows the commit and the value under the pointer. Each commit has an equal share of a grid line's width.
document.addEventListener("pointermove", ({ target, clientX }) => {
  const timeline = target.closest("figure > svg")?.closest(".timeline");
  if (!timeline) return;
  const { left, width } = timeline.querySelector('[stroke="#DDDDDD"]').getBoundingClientRect();
  const lines = timeline.querySelector("pre").textContent.split("\n");
  const place = Math.floor(((clientX - left) / width) * lines.length);
  timeline.querySelector("output").textContent = lines[Math.max(0, Math.min(place, lines.length - 1))];
});
