// Draws the part of the map around the player, and turns clicks into places.

/** @typedef {{ x: number, y: number }} Place */

const MAP_SIZE = 1024;
const CELL_SIZE = 32;
const UNITS_SHOWN = 9 * CELL_SIZE;
const FADE_MS = 8000;
const TRACK_POINTS = 40;

/** @type {(value: number, least: number, most: number) => number} */
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

export class Field {
  place = { x: MAP_SIZE / 2, y: MAP_SIZE / 2 };
  /** @type {Place | null} */
  goal = null;
  /** @type {Map<bigint, { track: Place[], seenAt: number }>} By player, the latest place first. */
  #others = new Map();
  #camera = { ...this.place };
  #canvas;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {(place: Place, player?: bigint) => void} clicked Gets the player who is there, if any.
   */
  constructor(canvas, clicked) {
    this.#canvas = canvas;
    canvas.addEventListener('click', (event) => {
      /** @type {(offset: number, centre: number) => number} */
      const along = (offset, centre) =>
        clamp(centre + (offset / canvas.clientWidth - 0.5) * UNITS_SHOWN, 0, MAP_SIZE);
      const x = along(event.offsetX, this.#camera.x);
      const y = along(event.offsetY, this.#camera.y);
      const near = [...this.#others].find(
        ([, { track: [latest] }]) => Math.hypot(latest.x - x, latest.y - y) < 4);
      clicked({ x, y }, near?.[0]);
    });
    this.#draw();
  }

  /** @param {Place} place */
  arrive({ x, y }) {
    this.place = { x, y };
    this.#camera = { x, y };
    this.#others.clear();
  }

  /**
   * @param {bigint} player
   * @param {Place} place
   */
  see(player, place) {
    const earlier = this.#others.get(player)?.track.slice(0, TRACK_POINTS) ?? [];
    this.#others.set(player, { track: [place, ...earlier], seenAt: performance.now() });
  }

  #draw() {
    const pen = /** @type {CanvasRenderingContext2D} */ (this.#canvas.getContext('2d'));
    const scale = this.#canvas.width / UNITS_SHOWN;
    this.#camera.x += (this.place.x - this.#camera.x) / 4;
    this.#camera.y += (this.place.y - this.#camera.y) / 4;
    pen.reset();
    pen.scale(scale, scale);
    pen.translate(UNITS_SHOWN / 2 - this.#camera.x, UNITS_SHOWN / 2 - this.#camera.y);
    this.#drawGround(pen);
    this.#drawOthers(pen);
    if (this.goal) dot(pen, this.goal, 1.2, '#ffc85788');
    dot(pen, this.#camera, 3, '#ffc857');
    requestAnimationFrame(() => this.#draw());
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawGround(pen) {
    /** @param {number} value */
    const corner = (value) => value - (value % CELL_SIZE);
    pen.fillStyle = '#16222d';
    pen.fillRect(0, 0, MAP_SIZE, MAP_SIZE);
    pen.fillStyle = '#24394b';
    pen.fillRect(corner(this.place.x), corner(this.place.y), CELL_SIZE, CELL_SIZE);
    pen.fillStyle = '#263747';
    for (let line = 0; line <= MAP_SIZE; line += CELL_SIZE) {
      pen.fillRect(line, 0, 0.4, MAP_SIZE);
      pen.fillRect(0, line, MAP_SIZE, 0.4);
    }
  }

  /** @param {CanvasRenderingContext2D} pen */
  #drawOthers(pen) {
    for (const [player, { track, seenAt }] of this.#others) {
      const freshness = 1 - (performance.now() - seenAt) / FADE_MS;
      if (freshness <= 0) {
        this.#others.delete(player);
        continue;
      }
      const colour = `hsl(${150 + Number((player * 47n) % 180n)} 75% 68% / ${freshness})`;
      for (const point of track) dot(pen, point, 0.5, colour);
      dot(pen, track[0], 2.4, colour);
    }
  }
}

/**
 * @param {CanvasRenderingContext2D} pen
 * @param {Place} centre
 * @param {number} radius
 * @param {string} colour
 */
function dot(pen, { x, y }, radius, colour) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fill();
}
