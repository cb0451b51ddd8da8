// Draws overview.json once a second. Rates are differences between two overviews. Text reaches the
// page only as text nodes, so a name that a user chose can never become markup.

/**
 * @typedef {{ref: string, type: string, scene: string}} Entity
 * @typedef {Entity & {entities: number, skipped_ticks: number}} Scene
 * @typedef {{handler: string, type: string, message: string, runs: number, sampled_ns: number}} Handler
 * @typedef {{name: string, address: string, state: string, since_ms: number, workers: number, trouble: string}} Member
 * @typedef {Record<string, number>} Outcomes
 *
 * @typedef {object} Figures
 * @property {number} idle_ms
 * @property {number} messages
 * @property {number} backlog_messages
 * @property {number} moves
 * @property {Outcomes} calls
 * @property {Outcomes} client_calls
 * @property {{counts: number[], total_ns: number}} ticks
 * @property {Scene[]} scenes
 * @property {number} scene_count
 *
 * A worker that has never answered has no figures.
 * @typedef {{worker: number, stuck: boolean, answered: boolean} & Partial<Figures>} Worker
 * @typedef {(worker: Partial<Figures>) => number | undefined} Figure
 * @typedef {{pid?: number, uptime_ms: number, workers: Partial<Figures>[], handlers: Handler[]}} Past
 *
 * @typedef {object} Overview
 * @property {string} node
 * @property {string} state
 * @property {number} pid
 * @property {number} uptime_ms
 * @property {number} reloads
 * @property {number} sessions
 * @property {number} [resident_bytes]
 * @property {string[]} modules
 * @property {string[]} problems
 * @property {Worker[]} workers
 * @property {Handler[]} handlers
 * @property {{actor: Entity, bytes: number, behind: string | null}[]} backlogs
 * @property {Member[]} nodes
 *
 * @typedef {(value: number) => string} Format
 * @typedef {{title: string, format: Format, measure: (i: Interval) => number, values: number[]}} Chart
 */

const PERIOD_MS = 1000;
const CHART_POINTS = 120;
const RANKED_OVER = 10; // Handlers are ranked over this many periods, which steadies the samples.
const ROWS = 10;

/** @type {(numbers: number[]) => number} */
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
/** @type {(overview: Past, figure: Figure) => number} */
const total = (overview, figure) => sum(overview.workers.map((w) => figure(w) ?? 0));
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
/** @type {Format} */
const count = (number) => compact.format(number);
/** @type {Format} */
const percent = (share) => `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
/** @type {Format} */
const bytes = (n) => {
  const power = [1e3, 1e3 * 2 ** 10, 1e3 * 2 ** 20].filter((limit) => n >= limit).length;
  return `${count(n / 1024 ** power)} ${['B', 'KiB', 'MiB', 'GiB'][power]}`;
};
/** @type {Format} */
const duration = (ns) => {
  const power = [1e3, 1e6, 1e9].filter((limit) => ns >= limit).length;
  return `${count(ns / 1000 ** power)} ${['ns', 'µs', 'ms', 's'][power]}`;
};
/** @type {Format} */
const span = (ms) => {
  /** @type {[string, number][]} */
  const units = [['days', 864e5], ['h', 36e5], ['min', 6e4]];
  const [unit, size] = units.find(([, length]) => ms >= 2 * length) ?? ['s', 1e3];
  return `${Math.floor(ms / size)} ${unit}`;
};
/** @type {(calls?: Outcomes) => number} */
const failures = (calls = {}) => sum(Object.values(calls)) - (calls.ok ?? 0);

/** @type {(tag: string, properties: object, ...children: (Node | string)[]) => Element} */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** @type {(id: string, ...children: (Node | string)[]) => void} */
const show = (id, ...children) => document.getElementById(id)?.replaceChildren(...children);

/** @type {(id: string, headings: string[], rows: string[][]) => void} */
function showTable(id, headings, rows) {
  /** @type {(tag: string, cells: string[]) => Element} */
  const row = (tag, cells) => element('tr', {}, ...cells.map((cell) => element(tag, {}, cell)));
  show(id, row('th', headings), ...(rows.length ? rows : [['none']]).map((r) => row('td', r)));
}

// What happened between two overviews.
class Interval {
  /** @param {Past} before @param {Overview} now */
  constructor(before, now) {
    this.before = before;
    this.now = now;
    this.ms = Math.max(now.uptime_ms - before.uptime_ms, 1);
  }
  /** @param {Figure} figure */
  gain(figure) {
    return total(this.now, figure) - total(this.before, figure);
  }
  /** @param {Figure} figure */
  rate(figure) {
    return (1000 * this.gain(figure)) / this.ms;
  }
  /** @param {number} index */
  load(index) {
    const idle = (this.now.workers[index].idle_ms ?? 0) - (this.before.workers[index].idle_ms ?? 0);
    return Math.min(Math.max(1 - idle / this.ms, 0), 1);
  }
  meanTickNs() {
    return this.gain((w) => w.ticks?.total_ns) / this.gain((w) => sum(w.ticks?.counts ?? [])) || 0;
  }
}

/** @type {[string, Format, Chart['measure']][]} */
const measures = [
  ['Messages a second', count, (i) => i.rate((w) => w.messages)],
  ['Busiest worker', percent, (i) => Math.max(...i.now.workers.map((w) => i.load(w.worker)))],
  ['Sessions', count, (i) => i.now.sessions],
  ['Memory', bytes, (i) => i.now.resident_bytes ?? 0],
  ['Messages in backlogs', count, (i) => total(i.now, (w) => w.backlog_messages)],
  ['Mean tick', duration, (i) => i.meanTickNs()],
  ['Failed calls a second', count, (i) => i.rate((w) => failures(w.calls) + failures(w.client_calls))],
  ['Moves a second', count, (i) => i.rate((w) => w.moves)],
];
/** @type {Chart[]} */
const charts = measures.map(([title, format, measure]) => ({ title, format, measure, values: [] }));

/** @param {Chart} chart */
function drawChart({ title, format, values }) {
  /** @param {string} tag */
  const svg = (tag) => document.createElementNS('http://www.w3.org/2000/svg', tag);
  const [plot, line] = [svg('svg'), svg('polyline')];
  const highest = Math.max(...values) || 1;
  /** @param {number} i */
  const x = (i) => (100 * i) / Math.max(values.length - 1, 1);
  plot.setAttribute('viewBox', '0 -5 100 110');
  plot.setAttribute('preserveAspectRatio', 'none');
  line.setAttribute('points', values.map((v, i) => `${x(i)},${100 - (100 * v) / highest}`).join(' '));
  plot.append(line);
  const caption = element('figcaption', {}, title, element('b', {}, format(values.at(-1) ?? 0)));
  return element('figure', { title: `From 0 to ${format(Math.max(...values))}` }, caption, plot);
}

/** @param {Scene} scene */
const isRuntimes = (scene) => scene.type.startsWith('trp_');

/** @param {Scene} scene */
function drawScene(scene) {
  const className = isRuntimes(scene) ? 'scene own' : 'scene';
  const title = `${scene.type}: ${scene.entities} entities, ${scene.skipped_ticks} ticks skipped`;
  return element('span', { className, title }, scene.scene, ' ', element('small', {}, count(scene.entities)));
}

/** @param {Worker} worker @param {number} load */
function drawWorker(worker, load) {
  const scenes = [...(worker.scenes ?? [])].sort((a, b) => Number(isRuntimes(a)) - Number(isRuntimes(b)));
  const more = (worker.scene_count ?? 0) - scenes.length;
  const state = worker.stuck ? 'stuck' : worker.answered ? percent(load) : 'silent';
  return element('div', { className: 'worker' },
    element('span', { className: worker.stuck || !worker.answered ? 'stuck' : '' },
      `Worker ${worker.worker}`, element('meter', { value: load }), state),
    element('span', {}, ...scenes.map(drawScene), more ? ` and ${more} more` : ''));
}

/** @param {Interval} interval */
function busiestHandlers({ before, now, ms }) {
  /** @param {Handler} h */
  const key = (h) => `${h.type} ${h.handler} ${h.message}`;
  const earlier = new Map(before.handlers.map((h) => [key(h), h]));
  /** @type {(h: Handler, figure: 'runs' | 'sampled_ns') => number} */
  const gain = (h, figure) => h[figure] - (earlier.get(key(h))?.[figure] ?? 0);
  return now.handlers
    .map((h) => ({ ...h, runs: gain(h, 'runs'), ns: gain(h, 'sampled_ns') }))
    .filter((h) => h.runs || h.ns)
    .sort((a, b) => b.ns - a.ns || b.runs - a.runs)
    .slice(0, ROWS)
    .map((h) => [h.handler, h.type, count((1000 * h.runs) / ms), percent(h.ns / 1e6 / ms),
      h.ns && h.runs ? duration(h.ns / h.runs) : '']);
}

/** @param {Member[]} nodes */
function lostContacts(nodes) {
  return nodes.filter((n) => n.state === 'unreachable').slice(0, ROWS).map(
    (n) => `node ${n.name} has been unreachable for ${span(n.since_ms)}${n.trouble && `: ${n.trouble}`}`);
}

/** @type {Past[]} */
let history = [];

/** @param {Overview} now */
function draw(now) {
  if (history.at(-1)?.pid !== now.pid || history[history.length - 1].uptime_ms > now.uptime_ms) {
    // Until there are two overviews of this run of the node, rates are since its start.
    const workers = now.workers.map(() => ({ idle_ms: 0 }));
    history = [{ uptime_ms: 0, workers, handlers: [] }];
  }
  const interval = new Interval(history[history.length - 1], now);
  history = [...history.slice(-RANKED_OVER), now];
  for (const chart of charts)
    chart.values = [...chart.values.slice(1 - CHART_POINTS), chart.measure(interval)];

  document.title = `Troupe: ${now.node}`;
  show('summary', [`node ${now.node}`, now.state, `up ${span(now.uptime_ms)}`, `reloads: ${now.reloads}`,
    ...now.modules].join(' · '));
  show('problems', ...[...now.problems, ...lostContacts(now.nodes)].map((problem) => `${problem}\n`));
  show('charts', ...charts.map(drawChart));
  show('workers', ...now.workers.map((w) => drawWorker(w, interval.load(w.worker))));
  showTable('handlers', ['Handler', 'On', 'Runs/s', 'Of a core', 'Each'],
    busiestHandlers(new Interval(history[0], now)));
  showTable('backlogs', ['Actor', 'Scene', 'Waiting', 'Behind'], now.backlogs.slice(0, ROWS).map(
    (b) => [`${b.actor.type} ${b.actor.ref}`, b.actor.scene, bytes(b.bytes), b.behind ?? '']));
  showTable('nodes', ['Name', 'Address', 'State', 'Workers'], now.nodes.map(
    (n) => [n.name, n.address, n.state, `${n.workers || ''}`]));
}

async function refresh() {
  try {
    const response = await fetch('overview.json', { signal: AbortSignal.timeout(10 * PERIOD_MS) });
    draw(await response.json());
  } catch (error) {
    show('problems', `The node does not answer: ${error}`);
  }
  setTimeout(refresh, PERIOD_MS);
}

refresh();
