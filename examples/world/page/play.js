// Plays the world as a guest. The gate is on the page's own host, at ?port=7001 by default.
import { Field } from './field.js';
import { connect, Schema } from './troupe/troupe.js';

const LOOK_MS = 1000;
const LOG_LINES = 200;

/** @param {string} id */
const element = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const recipient = /** @type {HTMLInputElement} */ (element('to'));
const draft = /** @type {HTMLInputElement} */ (element('text'));

/** @type {(id: string, value: unknown) => void} */
const show = (id, value) => element(id).replaceChildren(String(value));

/** @param {string} text */
function showState(text, isTrouble = true) {
  show('state', text);
  element('state').classList.toggle('trouble', isTrouble);
}

/** @param {string} text */
function log(text, className = '') {
  const list = element('log');
  list.append(Object.assign(document.createElement('li'), { textContent: text, className }));
  if (list.children.length > LOG_LINES) list.children[0].remove();
  list.scrollTop = list.scrollHeight;
}

/** @param {Error} error */
const complain = (error) => log(error.message, 'trouble');

/**
 * @template {unknown[]} Given
 * @param {(...given: Given) => unknown} action
 * @returns {(...given: Given) => void} The same, with its failure shown in the log.
 */
const guarded = (action) => (...given) => (async () => action(...given))().catch(complain);

/** @param {import('./troupe/troupe.js').Connection} gate */
async function play(gate) {
  const { player, maps } = await gate.call('Guest');
  const met = new Set();
  let map = -1;

  const canvas = /** @type {HTMLCanvasElement} */ (element('field'));
  const field = new Field(canvas, guarded((place, other) => {
    if (other) {
      recipient.value = String(other);
      draft.focus();
    } else {
      gate.send('Move', (field.goal = place));
    }
  }));

  async function look() {
    const view = await gate.call('Look');
    if (view.map !== map) {
      map = view.map;
      field.arrive({ x: view.x, y: view.y });
      met.clear();
      log(`You are on map ${map}.`, 'hint');
    }
    for (const [index, button] of [...element('maps').children].entries())
      button.ariaCurrent = String(index === map);
    show('greeting', view.greeting);
    show('position', `${Math.round(view.x)}, ${Math.round(view.y)}`);
    show('population', view.population);
    show('met', met.size);
    show('host', `node ${view.node}, worker ${view.worker}`);
  }

  gate.on('Moved', ({ player: walker, x, y }) => {
    if (walker === player) {
      field.place = { x, y };
    } else {
      field.see(walker, { x, y });
      met.add(walker);
    }
  });
  gate.on('Whispered', ({ from, text }) => {
    log(`${from} whispers: ${text}`);
    recipient.value ||= from;
  });

  element('whisper').onsubmit = guarded((event) => {
    event.preventDefault();
    const [to, text] = [BigInt(recipient.value), draft.value];
    gate.send('Whisper', { to, text });
    log(`To ${to}: ${text}`, 'hint');
    draft.value = '';
  });
  for (let index = 0; index < maps; index++) {
    const onclick = guarded(() => gate.call('Transfer', { map: index }).then(look));
    const button = document.createElement('button');
    element('maps').append(Object.assign(button, { textContent: `Map ${index}`, onclick }));
  }

  await look();
  show('player', player);
  showState('Connected', false);
  const looking = setInterval(() => look().catch(() => {}), LOOK_MS); // The state says why not.
  const reason = await gate.closed;
  clearInterval(looking);
  showState(`Disconnected: ${reason.message}`);
}

const port = Number(new URLSearchParams(location.search).get('port') ?? 7001);
const url = `ws://${location.hostname}:${port}`;
try {
  const gate = await connect(url, await Schema.load('world.proto'), {
    onError: complain,
    onDrop: () => showState('Reconnecting'),
    onResume: () => showState('Connected', false),
  });
  addEventListener('pagehide', () => gate.close());
  await play(gate);
} catch (error) {
  showState(`Cannot play at ${url}: ${/** @type {Error} */ (error).message}`);
}
