// Panning and zooming.

/** Text is unreadable below this scale, so a large drawing opens partly visible. */
const READABLE_SCALE = 0.7;

const camera = { x: 0, y: 0, scale: 1, width: 1, height: 1 };

/** @param {{width: number, height: number}} size */
function computeFitScale(size) {
  const { width, height } = getById("canvas").getBoundingClientRect();
  return Math.max(0.01, Math.min(width / size.width, height / size.height) || 1);
}

/**
 * Fits a new drawing to the canvas if it stays readable, and pans until `focus` is visible.
 * @param {{width: number, height: number}} size @param {Box | null} focus @param {boolean} isNew
 */
function frameDrawing(size, focus, isNew) {
  const { width, height } = getById("canvas").getBoundingClientRect();
  Object.assign(camera, { width: size.width || 1, height: size.height || 1 });
  if (isNew) fitDrawing(READABLE_SCALE);
  if (focus) {
    const computeOffset = (
      /** @type {number} */ offset,
      /** @type {number} */ center,
      /** @type {number} */ extent,
      /** @type {number} */ viewport,
    ) => {
      const [position, margin] = [offset + center * camera.scale, 30];
      if (position > margin && position < viewport - margin && !isNew) return offset;
      const slack = viewport - extent * camera.scale;
      return slack >= 0
        ? slack / 2
        : Math.min(0, Math.max(slack, viewport / 2 - center * camera.scale));
    };
    camera.x = computeOffset(camera.x, focus.x, camera.width, width);
    camera.y = computeOffset(camera.y, focus.y, camera.height, height);
  }
  applyCamera();
}

function fitDrawing(minScale = 0) {
  const { width, height } = getById("canvas").getBoundingClientRect();
  camera.scale = Math.max(minScale, Math.min(1.25, computeFitScale(camera)));
  camera.x = (width - camera.width * camera.scale) / 2;
  camera.y = (height - camera.height * camera.scale) / 2;
  applyCamera();
}

/** @param {number} factor @param {Point} [pointer] The fixed point; by default the center. */
function zoomBy(factor, pointer) {
  const { left, top, width, height } = getById("canvas").getBoundingClientRect();
  const [x, y] = pointer ? [pointer.x - left, pointer.y - top] : [width / 2, height / 2];
  const ratio = Math.min(4, Math.max(0.02, camera.scale * factor)) / camera.scale;
  camera.x = x - (x - camera.x) * ratio;
  camera.y = y - (y - camera.y) * ratio;
  camera.scale *= ratio;
  applyCamera();
}

function applyCamera() {
  getById("drawing").setAttribute(
    "transform",
    `translate(${camera.x} ${camera.y}) scale(${camera.scale})`,
  );
}

function addCameraListeners() {
  const canvas = getById("canvas");
  /** @type {Point | null} */
  let dragOrigin = null;
  canvas.addEventListener(
    "pointerdown",
    (event) => (dragOrigin = { x: event.x - camera.x, y: event.y - camera.y }),
  );
  canvas.addEventListener("pointermove", (event) => {
    if (!dragOrigin || event.buttons === 0) return;
    const [x, y] = [event.x - dragOrigin.x, event.y - dragOrigin.y];
    if (!canvas.hasPointerCapture(event.pointerId) && Math.hypot(x - camera.x, y - camera.y) < 4)
      return;
    // Capturing also prevents a drag from ending as a click on a state.
    canvas.setPointerCapture(event.pointerId);
    Object.assign(camera, { x, y });
    applyCamera();
  });
  window.addEventListener("pointerup", () => (dragOrigin = null));
  const onWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    zoomBy(
      Math.exp(-event.deltaY * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 0.002 : 0.05)),
      event,
    );
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
  getById("zoom-in").addEventListener("click", () => zoomBy(1.3));
  getById("zoom-out").addEventListener("click", () => zoomBy(1 / 1.3));
  getById("fit").addEventListener("click", () => fitDrawing());
}
