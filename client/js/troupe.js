// A client for a gate's WebSocket port, in a browser or Node.js. docs/clients.md is its manual.
import { decode, encode } from './codec.js';
import { ERROR, errorIn, Link, RESUME_CALL, Status, TroupeError } from './link.js';
import { Schema } from './schema.js';

export { Schema, Status, TroupeError };

/** @import { Message } from './codec.js' */
/** @import { Frame, LinkOptions } from './link.js' */
/** @import { Declaration } from './schema.js' */

/**
 * @typedef {object} ConnectionOptions
 * @property {number} maxCalls
 * @property {(error: TroupeError) => void} [onError]
 * @property {() => void} [onDrop]
 * @property {() => void} [onResume]
 *
 * @typedef {LinkOptions & ConnectionOptions} Options
 * @typedef {(message: Message) => void} Listener
 *
 * @typedef {object} Call
 * @property {Declaration} reply
 * @property {Listener} resolve
 * @property {(error: TroupeError) => void} reject
 * @property {ReturnType<typeof setTimeout>} timer
 */

const DEFAULTS = {
  resume: true,
  timeoutMs: 30000,
  keepaliveMs: 10000,
  maxCalls: 4096,
  maxUnsentBytes: 1 << 20,
};

/**
 * Resolves once the connection is open, or rejects with a TroupeError.
 * @param {string} url
 * @param {Schema} schema
 * @param {Partial<Options>} options
 * @returns {Promise<Connection>}
 */
export function connect(url, schema, options = {}) {
  return new Promise((resolve, reject) => {
    const connection = new Connection(url, schema, { ...DEFAULTS, ...options }, resolve);
    connection.closed.then(reject);
  });
}

export class Connection {
  #schema; #options; #link;
  /** @type {Map<number, Call>} */
  #calls = new Map();
  #lastCall = 0;
  /** @type {Map<number, Set<Listener>>} By opcode. */
  #listeners = new Map();

  /** @type {Promise<TroupeError>} Says why the session ended, after every call has. */
  closed;

  /**
   * Use `connect`.
   * @param {string} url
   * @param {Schema} schema
   * @param {Options} options
   * @param {(connection: Connection) => void} opened
   */
  constructor(url, schema, options, opened) {
    this.#schema = schema;
    this.#options = options;
    /** @type {(reason: TroupeError) => void} */
    let announce;
    this.closed = new Promise((resolve) => (announce = resolve));
    this.#link = new Link(url, options, {
      open: () => opened(this),
      frame: (frame) => this.#take(frame),
      away: () => options.onDrop?.(),
      back: () => options.onResume?.(),
      end: (reason) => {
        for (const number of this.#calls.keys()) this.#endCall(number)?.reject(reason);
        announce(reason);
      },
    });
  }

  /**
   * Sends a one-way message, or throws with nothing sent.
   * @param {string} name
   * @param {Message} fields
   */
  send(name, fields = {}) {
    const type = this.#schema.named(name);
    this.#link.send(type.opcode, 0, encode(type, fields));
  }

  /**
   * Resolves to the reply. A call that has timed out may still run.
   * @param {string} name
   * @param {Message} fields
   * @returns {Promise<Message>}
   */
  call(name, fields = {}, { timeoutMs = this.#options.timeoutMs } = {}) {
    return new Promise((resolve, reject) => {
      const type = this.#schema.named(name);
      if (!type.reply) throw new TypeError(`${type.name} has no reply; use send`);
      if (this.#calls.size >= this.#options.maxCalls)
        throw new TroupeError(Status.OVERLOADED, 'too many calls are open');
      const number = (this.#lastCall = (this.#lastCall % (RESUME_CALL - 1)) + 1);
      this.#link.send(type.opcode, number, encode(type, fields));
      const timer = setTimeout(() => {
        this.#endCall(number)?.reject(new TroupeError(Status.TIMED_OUT, 'no answer in time'));
      }, timeoutMs);
      this.#calls.set(number, { reply: type.reply, resolve, reject, timer });
    });
  }

  /**
   * Calls `listener` with each push of that name. Returns a function that undoes this.
   * @param {string} name
   * @param {Listener} listener
   */
  on(name, listener) {
    const { opcode } = this.#schema.named(name);
    const listeners = this.#listeners.get(opcode) ?? new Set();
    this.#listeners.set(opcode, listeners.add(listener));
    return () => listeners.delete(listener);
  }

  /** Ends the session. Open calls fail as cancelled. Safe to repeat. */
  close() {
    this.#link.end(new TroupeError(Status.CANCELLED, 'closed by the client'));
  }

  /** @param {number} number */
  #endCall(number) {
    const call = this.#calls.get(number);
    this.#calls.delete(number);
    clearTimeout(call?.timer);
    return call;
  }

  /** @param {Frame} frame */
  #take(frame) {
    if (frame.call) {
      const call = this.#endCall(frame.call);
      if (call) open(frame, call.reply, call.resolve, call.reject);
      return;
    }
    const fail = this.#options.onError ?? console.error;
    if (frame.opcode === ERROR) return fail(errorIn(frame));
    const type = this.#schema.numbered(frame.opcode);
    const listeners = [...(this.#listeners.get(frame.opcode) ?? [])];
    if (type && listeners.length)
      open(frame, type, (message) => listeners.forEach((listener) => listener(message)), fail);
  }
}

/**
 * Gives one of the two functions the message in a frame, or the reason why there is none.
 * @param {Frame} frame
 * @param {Declaration} type
 * @param {Listener} succeed
 * @param {(error: TroupeError) => void} fail
 */
function open(frame, type, succeed, fail) {
  if (frame.opcode === ERROR) return fail(errorIn(frame));
  let message;
  try {
    if (frame.opcode !== type.opcode) throw new RangeError(`its opcode is ${frame.opcode}`);
    message = decode(type, frame.body);
  } catch (cause) {
    const { message: reason } = /** @type {Error} */ (cause);
    return fail(new TroupeError(Status.BAD_MESSAGE, `not a ${type.name}: ${reason}`));
  }
  succeed(message);
}
