// The checks of check_report.py that run inside the page. Each returns its defects in words.

const all = (selector) => [...document.querySelectorAll(selector)];
const shown = (selector) => all(selector).filter((element) => element.checkVisibility());
const words = (element) => element.textContent.trim().replace(/\s+/g, " ").slice(0, 60);
const place = (element) => element.closest("[id]")?.id ?? "the page";

// Everything that a filter must act on, found without the attributes that the filters use.
const ITEMS = ".matrix a, article, #differences tbody";

function clashingLabels() {
  const charts = shown("figure > svg");
  if (charts.length === 0) return ["there is no chart to check"];
  return charts.flatMap((chart) => {
    const frame = chart.getBoundingClientRect();
    const labels = [...chart.querySelectorAll("text")].map((text) => [words(text), text.getBoundingClientRect()]);
    return labels.flatMap(([text, a], index) => {
      const meets = ([, b]) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      const defects = labels.slice(0, index).filter(meets).map(([other]) => `overlaps "${other}"`);
      // A label's box is taller than its letters.
      const jut = Math.max(frame.left - a.left, a.right - frame.right, frame.top - a.top, a.bottom - frame.bottom);
      if (jut > 3) defects.push("is cut off");
      return defects.map((defect) => `${place(chart)}, ${words(chart.parentNode.querySelector("b"))}: "${text}" ${defect}`);
    });
  });
}

function pageOverflow() {
  const { scrollWidth, clientWidth } = document.documentElement;
  return scrollWidth > clientWidth ? [`the page is ${scrollWidth} px wide, and the window ${clientWidth}`] : [];
}

function scrollingTables() {
  const scrolling = shown(".scroll").filter((box) => box.scrollWidth > box.clientWidth);
  return scrolling.map((box) => `${place(box)}: "${words(box)}" scrolls sideways`);
}

// What the reader came for must be in sight without scrolling sideways.
function hiddenFigures() {
  const isOutside = (cell) => cell.getBoundingClientRect().right > document.documentElement.clientWidth;
  return shown(".vital").filter(isOutside).map((cell) => `${place(cell)}: "${words(cell)}" is off the screen`);
}

function unreachableParts() {
  const nameless = all("figure > svg").filter((chart) => !chart.ariaLabel);
  const skipped = all("code").filter((command) => command.tabIndex < 0);
  return [
    ...nameless.map((chart) => `${place(chart)}: a chart has no name`),
    ...skipped.map((command) => `"${words(command)}" cannot be reached by keyboard`),
  ];
}

// WCAG 2's relative luminance, and its least ratio for ordinary text.
const LEAST_CONTRAST = 4.5;

function luminance(colour) {
  const linear = (byte) => (byte / 255 <= 0.04045 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.match(/[\d.]+/g).map(linear);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function faintText() {
  const backgrounds = new Map([[null, "rgb(255, 255, 255)"]]);
  const background = (element) => {
    if (!backgrounds.has(element)) {
      const own = getComputedStyle(element).backgroundColor;
      backgrounds.set(element, own === "rgba(0, 0, 0, 0)" ? background(element.parentElement) : own);
    }
    return backgrounds.get(element);
  };
  const hasText = (element) => [...element.childNodes].some((node) => node instanceof Text && node.data.trim());
  const examples = new Map();
  for (const element of all("body :not(script)").filter(hasText)) {
    const colour = getComputedStyle(element)[element instanceof SVGElement ? "fill" : "color"];
    examples.set(`${colour} on ${background(element)}`, element);
  }
  return [...examples].flatMap(([colours, element]) => {
    const [dark, light] = colours.split(" on ").map(luminance).sort((a, b) => a - b);
    const ratio = (light + 0.05) / (dark + 0.05);
    return ratio >= LEAST_CONTRAST ? [] : [`"${words(element)}" is ${colours}, ${ratio.toFixed(1)} to 1`];
  });
}

function faultyFilters() {
  if (all(".matrix").length === 0) return [];
  const menus = shown("select");
  if (menus.map((menu) => menu.name).join() !== "op,dtype,subject") return ["a filter is missing"];
  const [first, last] = [all(".matrix a")[0], all(".matrix a").at(-1)].map((item) => item.dataset);
  // The last subject is that of a speed table, unless the report has no timings.
  const { op, dtype } = last;
  const subject = [...menus[2].options].at(-1).value;
  const choices = [{ op }, { ...first }, { dtype }, { subject }, {}];
  return choices.flatMap((choice) => {
    for (const menu of menus) menu.value = choice[menu.name] ?? "";
    menus[0].dispatchEvent(new Event("change", { bubbles: true }));
    const isChosen = (element) => Object.entries(choice).every(([name, value]) => element.dataset[name] === value);
    const wrong = all(`${ITEMS}, [data-op]`).filter((item) => item.checkVisibility() !== isChosen(item));
    const isFrame = (element) => [...element.querySelectorAll("[data-op]")].some(isChosen);
    wrong.push(...shown("section, .matrix, .matrix tbody tr, .group").filter((element) => !isFrame(element)));
    wrong.push(...shown(".matrix th[scope=col] + th").filter((th) => choice.op && th.textContent !== choice.op));
    wrong.push(...shown(".matrix th[scope=row]").filter((th) => choice.dtype && th.textContent !== choice.dtype));
    const state = (element) => (element.checkVisibility() ? "shown" : "hidden");
    return wrong.map((element) => `with ${JSON.stringify(choice)}, "${words(element)}" is ${state(element)}`);
  });
}

function needsScripts() {
  const hidden = all(`${ITEMS}, figure, table`).filter((element) => !element.checkVisibility());
  const idle = shown("select").map((menu) => `the filter by ${menu.name} is shown, and does nothing`);
  return [...hidden.map((element) => `"${words(element)}" is hidden`), ...idle];
}
