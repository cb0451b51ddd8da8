// Usage: js_client.js ADDRESS RESUME_GRACE_MS TLS_ADDRESS, from the top of the checkout.
'use strict';
const assert = require('node:assert/strict');
const { EventEmitter, once } = require('node:events');
const fs = require('node:fs');
const test = require('node:test');
const startRelay = require('./relay.js');

const [address, graceMs, tlsAddress] = process.argv.slice(2);

// A connection through a relay of its own, with its callbacks as events.
async function open(t, { isTls, ...options } = {}) {
  const { connect, Schema, Status } = await import('../../client/js/troupe.js');
  const schema = new Schema(fs.readFileSync('examples/world/world.proto', 'utf8'));
  const [relay, events] = [await startRelay(isTls ? tlsAddress : address), new EventEmitter()];
  const again = () => connect(`${isTls ? 'wss' : 'ws'}://127.0.0.1:${relay.port}`, schema, {
    onError: (error) => events.emit('refusal', error),
    onDrop: () => events.emit('drop'),
    onResume: () => events.emit('resume'),
    ...options,
  });
  const gate = await again();
  t.after(() => (gate.close(), relay.close()));
  return { gate, relay, events, again, Status };
}

test('calls get replies or errors, and pushes reach their listeners', async (t) => {
  const { gate, events, Status } = await open(t);
  await assert.rejects(gate.call('Look'), { status: Status.DENIED });
  const { player } = await gate.call('Guest');
  assert.deepEqual(await gate.call('world.Transfer', { map: 0 }), { map: 0 });
  await assert.rejects(gate.call('Move'), /no reply/);

  gate.send('Move', { x: -1 });
  assert.equal((await once(events, 'refusal'))[0].status, Status.INVALID_ARGUMENT);
  gate.send('Whisper', { to: player, text: 'é' });
  const heard = await new Promise((resolve) => gate.on('Whispered', resolve));
  assert.deepEqual(heard, { from: player, number: 0n, text: 'é' });

  const cancelled = gate.call('Look');
  gate.close();
  await assert.rejects(cancelled, { status: Status.CANCELLED });
  assert.throws(() => gate.send('Move'), { status: Status.UNREACHABLE });
});

test('calls have a deadline and a limit', async (t) => {
  const { gate, relay, Status } = await open(t, { maxCalls: 1 });
  relay.freeze();
  const first = gate.call('Guest', {}, { timeoutMs: 10 });
  await assert.rejects(gate.call('Look'), { status: Status.OVERLOADED });
  await assert.rejects(first, { status: Status.TIMED_OUT });
});

test('a close by the server gives its reason, and is final', async (t) => {
  const { gate, Status } = await open(t, { onDrop: assert.fail });
  gate.send('Whisper', { text: 'a'.repeat(70000) });
  assert.equal((await gate.closed).status, Status.TOO_LARGE);
});

test('a gate that is not there is unreachable', async (t) => {
  const { relay, again, Status } = await open(t);
  relay.isDown = true;
  await assert.rejects(again(), { status: Status.UNREACHABLE });
});

// Cuts one resume after `offset` bytes, then one after `offset + stride`, and so on until a resume
// is too short to be cut. Each has a message and a call to replay. Returns the number of cuts.
async function cutResumes(t, { isTls, isToGate, isReset, offset, stride }) {
  const { gate, relay } = await open(t, { isTls });
  const { player } = await gate.call('Guest');
  const received = [];
  let notify;
  gate.on('Whispered', ({ number }) => (received.push(Number(number)), notify()));
  for (let count = 0; ; count++, offset += stride) {
    const plan = (relay.plannedCut = { offset, isToGate, isReset });
    const pushed = new Promise((resolve) => (notify = resolve));
    relay.cut();
    gate.send('Whisper', { to: player, number: count });
    await Promise.all([gate.call('Look'), pushed]);
    plan.isCancelled = true;
    await gate.call('Look');
    assert.deepEqual(received, [...Array(count + 1).keys()]);
    if (!plan.wasCut) return count;
  }
}

// Sessions run side by side, since each waits for its backoff after a cut.
async function cutResumesInParallel(t, isTls, step) {
  const SESSION_COUNT = 8;
  for (const isToGate of [true, false]) {
    const runs = [false, true].flatMap((isReset) => Array.from({ length: SESSION_COUNT }, (_, i) =>
      cutResumes(t, { isTls, isToGate, isReset, offset: i * step, stride: SESSION_COUNT * step })));
    for (const count of await Promise.all(runs)) assert.ok(count > 0);
  }
}

// Makes the relay reject attempts while `shouldReject(count)` holds. The grace time passes during
// each of them, on the client's clocks only.
function rejectSlowly(t, relay, shouldReject) {
  let count = 0;
  for (const clock of [performance, Date]) {
    const getTime = clock.now.bind(clock);
    t.mock.method(clock, 'now', () => getTime() + count * graceMs);
  }
  Object.defineProperty(relay, 'isDown', { get: () => shouldReject(count) && ++count > 0 });
}

if (Number(graceMs)) {
  test('a session that the gate still has is resumed after the grace time', async (t) => {
    const { gate, relay } = await open(t);
    await gate.call('Guest');
    rejectSlowly(t, relay, (count) => count === 0);
    relay.cut();
    assert.equal((await gate.call('Look')).greeting, 'Welcome to the world');
  });

  test('a session ends when an attempt after the grace time fails', async (t) => {
    const { gate, relay, Status } = await open(t);
    rejectSlowly(t, relay, () => true);
    relay.cut();
    assert.equal((await gate.closed).status, Status.UNREACHABLE);
  });

  test('a cut at any byte of a resume loses nothing', (t) => cutResumesInParallel(t, false, 1));

  // The C client's tests cut TLS at every byte.
  test('a cut in a resume over TLS loses nothing', (t) => cutResumesInParallel(t, true, 37));

  test('nothing is lost, repeated or reordered while connections break', async (t) => {
    const { gate, relay, events } = await open(t);
    const { player } = await gate.call('Guest');
    const heard = [];
    gate.on('Whispered', ({ number }) => heard.push(Number(number)) === 2000 && events.emit('all'));
    const all = once(events, 'all');
    for (let number = 0; number < 2000; ) {
      const whisper = () => gate.send('Whisper', { to: player, number: number++ });
      for (let i = 0; i < 150; i++) whisper();
      await gate.call('Look');
      for (let i = 0; i < 45; i++) whisper();
      const [looked, resumed] = [gate.call('Look'), once(events, 'resume')];
      const dropped = once(events, 'drop');
      setTimeout(relay.cut, (number / 200) % 3);
      await dropped;
      for (let i = 0; i < 5; i++) whisper();
      await Promise.all([looked, resumed]);
    }
    await all;
    await gate.call('Look');
    assert.deepEqual(heard, [...Array(2000).keys()]);
  });

  test('a connection that goes silent is replaced', async (t) => {
    const { gate, relay } = await open(t, { keepaliveMs: 100 });
    await gate.call('Guest');
    relay.freeze();
    assert.equal((await gate.call('Look')).greeting, 'Welcome to the world');
  });

  test('what is kept while away is bounded, and acknowledged frames are not kept', async (t) => {
    const { gate, relay, events, Status } = await open(t, { maxUnsentBytes: 10000 });
    const { player } = await gate.call('Guest');
    const whisper = () => gate.send('Whisper', { to: player, text: 'a'.repeat(1000) });
    for (let i = 0; i < 50; i++) await (whisper(), gate.call('Look'));
    relay.isDown = true;
    relay.cut();
    await once(events, 'drop');
    assert.throws(() => Array.from({ length: 20 }, whisper), { status: Status.OVERLOADED });
    relay.isDown = false;
    await once(events, 'resume');
  });
} else {
  test('where the gate does not resume sessions, a drop ends the calls', async (t) => {
    const { gate, relay, Status } = await open(t);
    relay.cut();
    await assert.rejects(gate.call('Guest'), { status: Status.UNREACHABLE });
  });
}
