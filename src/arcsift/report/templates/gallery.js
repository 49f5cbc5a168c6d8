"use strict";
const PAGE = 60, MATCH_ARCSEC = 1, STORE = "arcsift-grades-1";
const COLUMNS = ["kind", "name", "image", "x", "y", "ra", "dec", "grade"];
const $ = (id) => document.getElementById(id);
const { items, grades: savedGrades } = JSON.parse($("data").textContent);
let shown = [], current = 0;

// Grades belong to places, not names, so that they outlive a search whose positions differ a little.
function separation(item, grade) {
  if (item.kind !== grade.kind) return Infinity;
  if (item.ra !== null && grade.ra !== null) {
    if (Math.abs(item.dec - grade.dec) > 0.001) return Infinity;
    const east = (((item.ra - grade.ra + 540) % 360) - 180) * Math.cos(item.dec * Math.PI / 180);
    return 3600 * Math.hypot(east, item.dec - grade.dec);
  }
  return item.image === grade.image ? item.pixel_scale * Math.hypot(item.x - grade.x, item.y - grade.y) : Infinity;
}

function stored() {
  try { return JSON.parse(localStorage.getItem(STORE)) ?? []; } catch { return []; }
}

function gradeAt(item, grades) {
  let best, least = MATCH_ARCSEC;
  for (const grade of grades) {
    const distance = separation(item, grade);
    if (distance <= least) [best, least] = [grade, distance];
  }
  return best;
}

function applyGrades() {
  const own = stored();
  for (const item of items) item.grade = (gradeAt(item, own) ?? gradeAt(item, savedGrades))?.grade ?? "";
}

function setGrade(index, grade) {
  const item = shown[index];
  item.grade = grade;
  // Read again first: another tab may have graded since. A neighbour's own grade within 1″ is left alone.
  const kept = stored().filter((other) => separation(item, other) > 0.01);
  kept.push(Object.fromEntries(COLUMNS.map((key) => [key, item[key]])));
  try {
    localStorage.setItem(STORE, JSON.stringify(kept));
  } catch {
    $("status").textContent = "This browser cannot keep grades: export them before you close the page.";
  }
  mark($("cards").children[index], item);
}

function mark(card, item) {
  for (const button of card.querySelectorAll("button")) button.setAttribute("aria-pressed", button.value === item.grade);
}

function cardOf(item, index) {
  const card = $("card").content.firstElementChild.cloneNode(true);
  const put = (selector, text) => { card.querySelector(selector).textContent = text; };
  card.querySelectorAll("svg").forEach((svg, n) => {
    svg.classList.toggle("flip", item.flip);
    svg.firstElementChild.setAttribute("href", "data:image/jpeg;base64," + (n ? item.subtracted : item.colour));
  });
  card.querySelector("path").setAttribute("d", item.outline);
  ["cx", "cy", "r"].forEach((key, n) => card.querySelector("circle").setAttribute(key, item.circle?.[n] ?? 0));
  put(".name", item.name);
  put(".known", item.known ? "known: " + item.known : "");
  const size = `${item.kind === "arc" ? "length" : "radius"} ${item.size.toFixed(1)}″`;
  put(".facts", `${item.kind}, score ${item.score.toFixed(3)}, ${size}, cutout ${item.width}″`);
  put(".image", `${item.image} (${item.x.toFixed(0)}, ${item.y.toFixed(0)})`);
  card.addEventListener("click", (event) => {
    select(index);
    if (event.target.value) setGrade(index, event.target.value === item.grade ? "" : event.target.value);
  });
  mark(card, item);
  return card;
}

function showMore() {
  const count = $("cards").childElementCount;
  $("cards").append(...shown.slice(count, count + PAGE).map((item, n) => cardOf(item, count + n)));
  $("more").hidden = count + PAGE >= shown.length;
}

function select(index) {
  if (index < 0 || index >= shown.length) return;
  if (index >= $("cards").childElementCount) showMore();
  $("cards").children[current]?.classList.remove("current");
  current = index;
  $("cards").children[index].classList.add("current");
  $("cards").children[index].scrollIntoView({ block: "nearest" });
}

function refresh() {
  const [kind, filter, text] = ["kind", "filter", "text"].map((id) => $(id).value);
  const passes = { "": () => true, ungraded: (item) => !item.grade, known: (item) => item.known, new: (item) => !item.known };
  const orders = {
    score: (a, b) => b.kind.localeCompare(a.kind) || b.score - a.score,
    size: (a, b) => b.size - a.size,
    name: (a, b) => (a.name > b.name) - (a.name < b.name),
    grade: (a, b) => (a.grade || "Z").localeCompare(b.grade || "Z"),
  };
  shown = items
    .filter((item) => (!kind || item.kind === kind) && item.score >= Number($("least").value))
    .filter(passes[filter] ?? ((item) => item.grade === filter))
    .filter((item) => `${item.name} ${item.image}`.toLowerCase().includes(text.toLowerCase()))
    .sort(orders[$("order").value]);
  $("cards").replaceChildren();
  $("empty").hidden = shown.length > 0;
  showMore();
  select(0);
}

function exportGrades() {
  // An apostrophe keeps a spreadsheet from running a file name as a formula.
  const cell = (value) => typeof value === "string" ? `"${value.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"` : value ?? "";
  // Grades of objects that this search did not list again are exported too, so that none is lost.
  const images = new Set(items.map((item) => item.image));
  const earlier = [...savedGrades, ...stored().filter((grade) => images.has(grade.image))];
  const unlisted = earlier.filter((grade) => !items.some((item) => separation(item, grade) <= MATCH_ARCSEC));
  const rows = [...items, ...unlisted].filter((row) => row.grade).map((row) => COLUMNS.map((key) => cell(row[key])).join(","));
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([[COLUMNS.join(","), ...new Set(rows), ""].join("\n")], { type: "text/csv" }));
  link.download = "grades.csv";
  link.click();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("#text, #least, #gamma") || !shown.length) return;
  const key = event.key.toUpperCase();
  if (["A", "B", "C", "N", "U"].includes(key)) {
    setGrade(current, key === "U" ? "" : key);
    if (key !== "U") select(current + 1);
  } else if (key === "ARROWRIGHT" || key === "ARROWLEFT") {
    select(current + (key === "ARROWRIGHT" ? 1 : -1));
  } else return;
  event.preventDefault();
});
for (const id of ["kind", "filter", "least", "text", "order"]) $(id).addEventListener("input", refresh);
$("gamma").addEventListener("input", () => {
  for (const channel of $("stretch").firstElementChild.children) channel.setAttribute("exponent", 2 ** -$("gamma").value);
});
$("outlines").addEventListener("input", () => document.body.classList.toggle("plain", !$("outlines").checked));
$("export").addEventListener("click", exportGrades);
$("more").addEventListener("click", showMore);
new IntersectionObserver(([entry]) => entry.isIntersecting && showMore(), { rootMargin: "600px" }).observe($("more"));
applyGrades();
refresh();
