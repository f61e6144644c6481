// Panning and zooming the sheet on which the network is drawn.

import { $ } from "./dom.js";

const MARGIN = 14,
  NEAR = 0.72,
  FAR = 0.46,
  LARGEST_FIT = 1.15,
  MOST = 2.5,
  LEAST = 0.02,
  DRAG_PIXELS = 5;
const viewport = $("viewport"),
  sheet = $("sheet");
let size = [0, 0],
  x = 0,
  y = 0,
  zoom = 1,
  isFitted = true;

/** Whether the cards are too small to show their states' names. */
export const isFar = () => zoom < FAR;

function place(newX, newY, newZoom = zoom) {
  [x, y, zoom, isFitted] = [newX, newY, newZoom, false];
  sheet.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
  sheet.style.setProperty("--zoom", zoom);
  sheet.classList.toggle("far", isFar());
  sheet.classList.toggle("middling", !isFar() && zoom < NEAR);
  $("key-far").hidden = !isFar();
}

function centre(atX, atY, scale) {
  place(viewport.clientWidth / 2 - atX * scale, viewport.clientHeight / 2 - atY * scale, scale);
}

export function fit(newSize = size) {
  size = newSize;
  const room = [viewport.clientWidth, viewport.clientHeight];
  const scale = Math.min(
    LARGEST_FIT,
    ...room.map((length, at) => (length - 2 * MARGIN) / size[at]),
  );
  centre(size[0] / 2, size[1] / 2, Math.max(scale, LEAST));
  isFitted = true;
}

/** Bring a box to the middle, large enough to read. */
export function goTo([left, top, width, height]) {
  centre(left + width / 2, top + height / 2, Math.max(zoom, 1));
}

/** Move no further than it takes to show a box. */
export function reveal(box) {
  if (isFar()) return goTo(box);
  const shift = (start, length, room) =>
    Math.max(0, MARGIN - start) || Math.min(0, room - MARGIN - start - length);
  const [left, top, width, height] = box.map((length) => length * zoom);
  const dx = shift(x + left, width, viewport.clientWidth);
  const dy = shift(y + top, height, viewport.clientHeight);
  if (Math.abs(dx) + Math.abs(dy) > 1) place(x + dx, y + dy);
}

export function zoomBy(factor, atX = viewport.clientWidth / 2, atY = viewport.clientHeight / 2) {
  const ratio = Math.min(MOST, Math.max(LEAST, zoom * factor)) / zoom;
  place(atX - (atX - x) * ratio, atY - (atY - y) * ratio, zoom * ratio);
}

viewport.addEventListener(
  "wheel",
  (event) => {
    const states = event.target.closest(".states");
    if (!isFar() && states?.scrollHeight > states?.clientHeight) return;
    event.preventDefault();
    const frame = viewport.getBoundingClientRect();
    const rate = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.002; // Lines, a pinch, or pixels.
    zoomBy(Math.exp(-event.deltaY * rate), event.clientX - frame.left, event.clientY - frame.top);
  },
  { passive: false },
);

viewport.onpointerdown = (down) => {
  if (down.button || down.target.closest("#welcome")) return;
  const [startX, startY] = [x, y];
  viewport.onpointermove = (move) => {
    const [dx, dy] = [move.clientX - down.clientX, move.clientY - down.clientY];
    if (move.buttons && Math.hypot(dx, dy) > DRAG_PIXELS) {
      viewport.setPointerCapture(down.pointerId); // So the drag does not end in a click on a card.
      viewport.classList.add("dragging");
    }
    if (viewport.classList.contains("dragging")) place(startX + dx, startY + dy);
  };
};

viewport.onpointerup = viewport.onpointercancel = () => {
  viewport.onpointermove = null;
  viewport.classList.remove("dragging");
};

new ResizeObserver(() => isFitted && fit()).observe(viewport);
$("zoom-in").onclick = () => zoomBy(1.3);
$("zoom-out").onclick = () => zoomBy(1 / 1.3);
$("fit").onclick = () => fit();
