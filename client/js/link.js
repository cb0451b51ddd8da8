// Frames to and from a gate, over one WebSocket after another. docs/protocol.md has the rules.

/**
 * @typedef {ReturnType<typeof unpack>} Frame
 *
 * @typedef {object} LinkOptions
 * @property {boolean} resume
 * @property {number} timeoutMs
 * @property {number} keepaliveMs
 * @property {number} maxUnsentBytes
 *
 * @typedef {object} Owner Hears of what happens to a link.
 * @property {() => void} open
 * @property {(frame: Frame) => void} frame
 * @property {() => void} away
 * @property {() => void} back
 * @property {(reason: TroupeError) => void} end Once, and last.
 */

export const [ERROR, PING, PONG] = [0, 1, 2];
const [RESUME, RESUMED, ACKNOWLEDGE, GOODBYE] = [96, 97, 98, 99];

/** The numbers in TroupeError.status. Those from 1000 up are the application's own. */
export const Status = Object.freeze({
  UNKNOWN_OPCODE: 1, BAD_MESSAGE: 2, DENIED: 3, NOT_FOUND: 4, TIMED_OUT: 5, OVERLOADED: 6,
  TOO_LARGE: 7, REPLACED: 8, SHUTTING_DOWN: 9, UNREACHABLE: 10, ALREADY_EXISTS: 11,
  INVALID_ARGUMENT: 12, FAILED: 13, CANCELLED: 14, DEADLOCK: 15, CANNOT_WAIT: 16,
});

export class TroupeError extends Error {
  name = 'TroupeError';

  /**
   * @param {number} status
   * @param {string} text
   */
  constructor(status, text) {
    super(text);
    this.status = status;
  }
}

/** @param {Frame} frame */
export const errorIn = (frame) =>
  new TroupeError(frame.status || Status.BAD_MESSAGE, new TextDecoder().decode(frame.body));

const HEADER_BYTES = 8;
const TOKEN_BYTES = 32;
const ACKNOWLEDGE_BYTES = 4096; // Each side acknowledges when it has received this much.
export const RESUME_CALL = 0xffffffff; // No other call has this number.
const [FIRST_PAUSE_MS, LONGEST_PAUSE_MS, ATTEMPT_MS] = [50, 2000, 5000];

/**
 * @param {number} opcode
 * @param {ArrayLike<number>} body
 */
function pack(opcode, call = 0, body = []) {
  const bytes = new Uint8Array(HEADER_BYTES + body.length);
  const view = new DataView(bytes.buffer);
  view.setUint16(0, opcode, true);
  view.setUint32(4, call, true);
  bytes.set(body, HEADER_BYTES);
  return bytes;
}

/** @param {ArrayBuffer} buffer */
function unpack(buffer) {
  const header = new DataView(buffer);
  return {
    opcode: header.getUint16(0, true),
    status: header.getUint16(2, true),
    call: header.getUint32(4, true),
    body: new Uint8Array(buffer, HEADER_BYTES),
    numbers: new DataView(buffer, HEADER_BYTES),
  };
}

/** @param {number} count */
function packCount(count) {
  const bytes = new Uint8Array(8);
  new DataView(bytes.buffer).setBigUint64(0, BigInt(count), true);
  return bytes;
}

export class Link {
  #url; #options; #owner;
  /** @type {WebSocket | null} */
  #socket = null;
  /** @type {'opening' | 'open' | 'away' | 'ended'} */
  #state = 'opening';
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #timer;
  #keepalive;
  #silentRounds = 0;
  /** @type {TroupeError | null} The latest frame, if an error of no call: why a close follows. */
  #lastError = null;

  /** @type {Uint8Array | null} Set while the session can be resumed. */
  #token = null;
  #graceMs = 0; #giveUpAt = 0; #pauseMs = 0;
  #isLastAttempt = false; // It began after #giveUpAt, so its failure ends the session.
  /** @type {Uint8Array<ArrayBuffer>[]} The frames sent after the first `#forgotten`. */
  #kept = [];
  #keptBytes = 0; #forgotten = 0;
  #received = 0; #unacknowledgedBytes = 0;

  /**
   * @param {string} url
   * @param {LinkOptions} options
   * @param {Owner} owner
   */
  constructor(url, options, owner) {
    this.#url = url;
    this.#options = options;
    this.#owner = owner;
    this.#attempt(options.timeoutMs);
    this.#keepalive = setInterval(() => this.#keepAlive(), options.keepaliveMs);
  }

  /**
   * @param {number} opcode
   * @param {number} [call]
   * @param {Uint8Array} [body]
   */
  send(opcode, call, body) {
    if (this.#state === 'ended') throw new TroupeError(Status.UNREACHABLE, 'the session has ended');
    if (this.#isFull) throw new TroupeError(Status.OVERLOADED, 'too much is unsent');
    const bytes = pack(opcode, call, body);
    if (this.#token) {
      this.#kept.push(bytes);
      this.#keptBytes += bytes.length;
    }
    if (this.#state === 'open') this.#socket?.send(bytes);
  }

  get #isFull() {
    const unsent = this.#token ? this.#keptBytes - ACKNOWLEDGE_BYTES : this.#socket?.bufferedAmount;
    return (unsent ?? 0) >= this.#options.maxUnsentBytes;
  }

  /** @param {TroupeError} reason */
  end(reason) {
    if (this.#state === 'ended') return;
    if (this.#token && this.#state === 'open') this.#socket?.send(pack(GOODBYE));
    this.#state = 'ended';
    this.#letGo();
    clearInterval(this.#keepalive);
    this.#owner.end(reason);
  }

  #letGo() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
  }

  /** @param {number} limitMs */
  #attempt(limitMs) {
    // The gate's grace time begins when it notices the drop, and again after each request that it
    // gets. So it may still have the session at #giveUpAt, and the client asks once more.
    this.#isLastAttempt = this.#state === 'away' && performance.now() >= this.#giveUpAt;
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => this.#greet();
    socket.onmessage = ({ data }) => this.#receive(data);
    socket.onerror = () => {}; // A close follows.
    socket.onclose = () => this.#drop();
    this.#timer = setTimeout(() => this.#drop(), limitMs);
  }

  #greet() {
    if (!this.#options.resume) return this.#open();
    const token = this.#token ?? new Uint8Array(TOKEN_BYTES);
    this.#socket?.send(pack(RESUME, RESUME_CALL, [...token, ...packCount(this.#received)]));
  }

  #open() {
    const wasAway = this.#state === 'away';
    clearTimeout(this.#timer);
    this.#state = 'open';
    for (const bytes of this.#kept) this.#socket?.send(bytes);
    if (wasAway) this.#owner.back();
    else this.#owner.open();
  }

  #drop() {
    const wasOpen = this.#state === 'open';
    this.#letGo();
    if (wasOpen && this.#token) {
      this.#state = 'away';
      this.#giveUpAt = performance.now() + this.#graceMs;
      this.#pauseMs = 0;
    }
    if (!this.#token)
      return this.end(this.#lastError ?? new TroupeError(Status.UNREACHABLE, 'no connection'));
    if (!wasOpen && this.#isLastAttempt)
      return this.end(new TroupeError(Status.UNREACHABLE, 'the session was not resumed in time'));

    // The pauses vary, so that a crowd that was dropped together does not knock together. They
    // shrink towards the end of the grace time, so that a network that returns late is still used.
    const limitMs = Math.max((this.#giveUpAt - performance.now()) / 2, FIRST_PAUSE_MS);
    const pauseMs = (Math.min(this.#pauseMs, limitMs) * (1 + Math.random())) / 2;
    this.#timer = setTimeout(() => this.#attempt(ATTEMPT_MS), pauseMs);
    this.#pauseMs = Math.min(Math.max(2 * this.#pauseMs, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    if (wasOpen) this.#owner.away();
  }

  // A connection that has died quietly is known by pings that get no answer.
  #keepAlive() {
    if (this.#state !== 'open') return;
    if (++this.#silentRounds > 2 && this.#token) this.#drop();
    else if (!this.#isFull) this.send(PING);
  }

  /** @param {ArrayBuffer} data A text message has no length in bytes, so it is refused too. */
  #receive(data) {
    if (!(data.byteLength >= HEADER_BYTES))
      return this.end(new TroupeError(Status.BAD_MESSAGE, 'the server sent an impossible frame'));
    const frame = unpack(data);
    this.#silentRounds = 0;
    if (frame.opcode >= RESUME && frame.opcode <= GOODBYE) return this.#takeOwn(frame);
    this.#lastError = frame.opcode === ERROR && !frame.call ? errorIn(frame) : null;
    if (this.#state === 'open') {
      this.#count(data.byteLength);
      this.#owner.frame(frame);
    } else if (frame.opcode === ERROR && frame.call === RESUME_CALL) {
      if (this.#token) this.end(errorIn(frame));
      else this.#open(); // The gate does not resume sessions.
    }
  }

  /** @param {number} size */
  #count(size) {
    this.#received++;
    if (!this.#token || (this.#unacknowledgedBytes += size) < ACKNOWLEDGE_BYTES) return;
    this.#unacknowledgedBytes = 0;
    this.#socket?.send(pack(ACKNOWLEDGE, 0, packCount(this.#received)));
  }

  /** @param {Frame} frame */
  #takeOwn({ opcode, body, numbers }) {
    if (opcode === GOODBYE) {
      this.#token = null;
      return this.#drop();
    }
    const isAnswer = opcode === RESUMED;
    const count = body.length === (isAnswer ? TOKEN_BYTES + 12 : 8)
      ? Number(numbers.getBigUint64(isAnswer ? TOKEN_BYTES : 0, true)) - this.#forgotten
      : Infinity;
    if (count > this.#kept.length || (isAnswer && (count < 0 || this.#state === 'open')))
      return this.end(new TroupeError(Status.BAD_MESSAGE, 'the server miscounts the frames'));

    for (const bytes of this.#kept.splice(0, count)) {
      this.#keptBytes -= bytes.length;
      this.#forgotten++;
    }
    if (!isAnswer) return;
    this.#token = body.slice(0, TOKEN_BYTES);
    this.#graceMs = numbers.getUint32(TOKEN_BYTES + 8, true);
    this.#open();
  }
}
