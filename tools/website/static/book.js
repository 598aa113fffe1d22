// Sliders that need no kernel, films that stop, figures that open at full size, and equations that say when they are cut off.
"use strict";

function connectSlider(slider) {
  const stops = JSON.parse(slider.dataset.stops);
  const input = slider.querySelector("input");
  const picture = slider.closest(".cell_output").querySelector("img");
  const frame = (stop) => `${slider.dataset.frames}/${stop}.webp`;
  const description = picture.alt;
  const label = slider.querySelector("span").textContent;
  const start = input.value;
  input.ariaValueText = stops[start];
  // Fetch the frames once the reader comes near, so that moving does not flicker.
  const fetchAll = () => stops.forEach((_, stop) => (new Image().src = frame(stop)));
  for (const event of ["pointerenter", "focusin"]) slider.addEventListener(event, fetchAll, { once: true });
  input.addEventListener("input", () => {
    picture.src = frame(input.value);
    const moved = `The figure at ${label} = ${stops[input.value]}. At ${stops[start]}, it was this: `;
    picture.alt = (input.value === start ? "" : moved) + description;
    slider.querySelector("output").value = input.ariaValueText = stops[input.value];
  });
}

function enlarge(picture) {
  const dialog = document.createElement("dialog");
  dialog.className = "enlarged";
  const close = Object.assign(document.createElement("button"), { textContent: "Close" });
  dialog.append(close, Object.assign(new Image(), { src: picture.src, alt: picture.alt }));
  dialog.addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

function offerToEnlarge(picture) {
  const button = Object.assign(document.createElement("button"), { className: "enlarge", textContent: "Enlarge" });
  for (const target of [button, picture]) target.addEventListener("click", () => button.hidden || enlarge(picture));
  picture.after(button);
  const update = () => (button.hidden = picture.hidden || picture.clientWidth >= 0.9 * picture.naturalWidth);
  new ResizeObserver(update).observe(picture);
  picture.addEventListener("load", update);
}

// A GIF cannot be paused, so a copy of its first frame takes its place. It plays again from the start.
async function offerToStop(film) {
  await film.decode();
  const still = Object.assign(document.createElement("canvas"), { role: "img", ariaLabel: film.alt, className: "still" });
  Object.assign(still, { width: film.naturalWidth, height: film.naturalHeight });
  still.style.width = `${film.getAttribute("width") ?? film.naturalWidth}px`;
  still.getContext("2d").drawImage(film, 0, 0);
  const button = Object.assign(document.createElement("button"), { className: "stop" });
  const setStopped = (isStopped) => {
    film.hidden = isStopped;
    still.hidden = !isStopped;
    button.textContent = isStopped ? "Play" : "Stop";
    if (!isStopped) film.src = film.src;
  };
  button.addEventListener("click", () => setStopped(!film.hidden));
  film.after(still, button);
  setStopped(matchMedia("(prefers-reduced-motion: reduce)").matches);
}

const isTooWide = (equation) => equation.querySelector("mjx-container")?.offsetWidth > equation.clientWidth + 1;

// An equation that is a little too wide is set smaller. One that is still too wide scrolls, and says so.
function fit(equation) {
  equation.classList.remove("own-line", "cut-off");
  equation.style.fontSize = "";
  if (!isTooWide(equation)) return;
  equation.classList.toggle("own-line", equation.matches("span"));
  for (const size of ["100%", "90%", "80%"]) {
    equation.style.fontSize = size;
    if (!isTooWide(equation)) break;
  }
  equation.classList.toggle("cut-off", isTooWide(equation));
}

function fitEquations() {
  // All are measured before any is changed, since each change has the browser lay the page out again.
  const needsWork = (equation) => isTooWide(equation) || equation.style.fontSize;
  [...document.querySelectorAll(".math")].filter(needsWork).forEach(fit);
}

// Formulas and pictures take up their room late, and would push the place that a link leads to off the screen.
async function settle() {
  await window.MathJax?.startup?.promise;
  await document.fonts.ready;
  fitEquations();
  const words = new URLSearchParams(location.search).get("find");
  const mark = words && showWords(words.split(" "));
  if (mark) mark.scrollIntoView({ block: "center", behavior: "instant" });
  else if (words) document.querySelector(":target")?.scrollIntoView({ behavior: "instant" });
  document.documentElement.dataset.settled = "true";
}

document.addEventListener("DOMContentLoaded", () => {
  document.querySelectorAll(".slider").forEach(connectSlider);
  document.querySelectorAll(".bd-article img").forEach(offerToEnlarge);
  document.querySelectorAll('.bd-article img:is([src^="data:image/gif"], [src$=".gif"])').forEach(offerToStop);
});
window.addEventListener("load", settle);
window.addEventListener("resize", fitEquations);
