// Usage: websocket.js AUTHORITY_FILE URL..., from the top of the checkout.
'use strict';
const assert = require('node:assert/strict');
const { on, once } = require('node:events');
const fs = require('node:fs');
const test = require('node:test');
const protobuf = require('protobufjs');
const WebSocket = require('ws');

const [authorityFile, ...urls] = process.argv.slice(2);
const ca = fs.readFileSync(authorityFile);
const schema = protobuf.parse(fs.readFileSync('examples/world/world.proto', 'utf8')).root;
const types = schema.lookup('world').nestedArray.filter((each) => each instanceof protobuf.Type);
const opcodeOf = (type) => type.getOption('(troupe.message).opcode');

const HEADER_BYTES = 8;
const [ERROR, PING, PONG] = [0, 1, 2];

function frame(opcode, call, body) {
  const header = Buffer.alloc(HEADER_BYTES);
  header.writeUInt16LE(opcode, 0);
  header.writeUInt32LE(call, 4);
  return Buffer.concat([header, body]);
}

async function connect(url, options = {}) {
  const socket = new WebSocket(url, { ca, ...options });
  const messages = on(socket, 'message');
  const closed = new Promise((resolve) => socket.on('close', resolve));
  await once(socket, 'open');

  async function receive() {
    const [data, isBinary] = (await messages.next()).value;
    assert(isBinary);
    const [opcode, status] = [data.readUInt16LE(0), data.readUInt16LE(2)];
    return { opcode, status, call: data.readUInt32LE(4), body: data.subarray(HEADER_BYTES) };
  }
  function send(name, call, fields = {}) {
    const type = schema.lookupType(name);
    socket.send(frame(opcodeOf(type), call, type.encode(fields).finish()));
  }
  // Skips what the movements of other players cause.
  async function expect(name, call) {
    for (;;) {
      const received = await receive();
      const type = types.find((each) => opcodeOf(each) === received.opcode);
      if (type?.name === 'Moved' && name !== 'Moved') continue;
      assert.deepEqual([type?.name, received.status, received.call], [name, 0, call]);
      return type.decode(received.body);
    }
  }
  return { socket, closed, receive, send, expect };
}

for (const url of urls) {
  test(`${url}: guests look, whisper and walk`, async () => {
    const [first, second] = [await connect(url), await connect(url)];
    first.send('Look', 1);
    assert.equal((await first.receive()).status, 3);
    first.send('Guest', 2);
    second.send('Guest', 2);
    const from = (await first.expect('Welcome', 2)).player;
    const to = (await second.expect('Welcome', 2)).player;

    for (let number = 1; number <= 500; number++) first.send('Whisper', 0, { to, number, text: 'é' });
    for (let number = 1; number <= 500; number++) {
      const heard = await second.expect('Whispered', 0);
      assert.deepEqual([`${heard.from}`, Number(heard.number), heard.text], [`${from}`, number, 'é']);
    }
    first.send('Look', 3);
    assert.equal((await first.expect('View', 3)).greeting, 'Welcome to the world');
    first.send('Move', 0, { x: 0.5, y: 0.5 });
    assert.equal(`${(await first.expect('Moved', 0)).player}`, `${from}`);

    for (const client of [first, second]) {
      client.socket.close(1000);
      assert.equal(await client.closed, 1000);
    }
  });

  test(`${url}: a message may come in fragments around a ping`, async () => {
    const client = await connect(url);
    const whole = frame(PING, 7, Buffer.alloc(65536 - HEADER_BYTES, 'abc'));
    const ponged = once(client.socket, 'pong');
    client.socket.send(whole.subarray(0, 3), { fin: false });
    client.socket.ping('there?');
    client.socket.send(whole.subarray(3), { fin: true });
    assert.equal(`${(await ponged)[0]}`, 'there?');
    const body = whole.subarray(HEADER_BYTES);
    assert.deepEqual(await client.receive(), { opcode: PONG, status: 0, call: 7, body });
    client.socket.terminate();
  });

  test(`${url}: a wrong message gets a reason and a close code`, async () => {
    for (const [message, status, code] of [[Buffer.alloc(65537), 7, 1009], ['text', 2, 1003]]) {
      const client = await connect(url);
      client.socket.send(message);
      const received = await client.receive();
      assert.deepEqual([received.opcode, received.status], [ERROR, status]);
      assert.equal(await client.closed, code);
    }
  });

  test(`${url}: only its own host and the configured origin are admitted`, async () => {
    for (const origin of ['http://127.0.0.1:8080', 'https://game.example'])
      (await connect(url, { origin })).socket.terminate();
    await assert.rejects(connect(url, { origin: 'https://other.example' }), /403/);
    await assert.rejects(connect(`${url}/other`), /404/);
  });
}
