// The JavaScript client's reading of schemas and its encoding, with protobufjs as the judge.
'use strict';
const assert = require('node:assert/strict');
const { execSync } = require('node:child_process');
const fs = require('node:fs');
const test = require('node:test');
const protobuf = require('protobufjs');

const folder = 'tests/proto/schemas';
const include = `${execSync('pkg-config --variable=includedir libprotobuf-c')}`.trim();
const texts = [
  `${folder}/kinds.proto`, `${folder}/old-style.proto`, `${folder}/shared/point.proto`,
  `${include}/google/protobuf/struct.proto`, `${include}/google/protobuf/timestamp.proto`,
].map((file) => fs.readFileSync(file, 'utf8'));

async function load() {
  const { Schema } = await import('../../client/js/schema.js');
  return { Schema, schema: new Schema(...texts), ...(await import('../../client/js/codec.js')) };
}

const edges = {
  i32: -(2 ** 31), i64: -(2n ** 63n), u32: 2 ** 32 - 1, u64: 2n ** 64n - 1n, s32: -(2 ** 31),
  s64: 2n ** 63n - 1n, f32: 2 ** 32 - 1, f64: 2n ** 64n - 1n, sf32: -1, sf64: -(2n ** 63n),
  real: 0.5, precise: -Infinity, flag: true, colour: 'BLUE', wide: 0.1,
};
const everything = {
  scalars: edges,
  texts: ['', '\ufeffé🎭'],
  blobs: [Uint8Array.of(0, 255)],
  flags: [true, false],
  reals: [1.5, -2],
  unpacked: [-1, 1],
  colours: ['GREEN', 'RED'],
  points: [],
  places: new Map(),
  names: new Map([[-7, 'x'], [0, '']]),
  word: '',
  others: [],
};

test('every kind of field agrees with protobufjs, in both directions', async () => {
  const { schema, encode, decode } = await load();
  const root = new protobuf.Root();
  for (const text of texts) protobuf.parse(text, root, { keepCase: true });
  const [ours, theirs] = [schema.named('Everything'), root.lookupType('kinds.Everything')];

  const judged = theirs.decode(encode(ours, everything));
  const seen = theirs.toObject(judged, { longs: String, enums: String });
  for (const [name, value] of Object.entries(edges))
    assert.equal(`${seen.scalars[name]}`, `${value}`, name);
  assert.deepEqual(seen.names, { '-7': 'x', 0: '' });
  assert.deepEqual(decode(ours, theirs.encode(judged).finish()), everything);
});

test('options and nested names are read as protoc reads them', async () => {
  const { schema } = await load();
  assert.equal(schema.named('odd_names').opcode, 203);
  assert.equal(schema.named('odd_names').reply.opcode, 204);
  assert.equal(schema.numbered(204).reply.opcode, 202);
  assert.equal(schema.named('HTTPReply2go').reply.opcode, 201);
  assert.throws(() => schema.named('Plain'), /more than one/);
  assert.throws(() => schema.named('Missing'), /no message/);
});

test('a broken schema is refused with its place', async () => {
  const { Schema } = await load();
  assert.throws(() => new Schema('message A {\n int32 a = b; }'), /a number at line 2/);
  assert.throws(() => new Schema('message A { int32 a = 1;'), /the end/);
  assert.throws(() => new Schema('message A { B b = 1; }'), /A uses B/);
});

test('a value that does not fit is refused by name', async () => {
  const { schema, encode } = await load();
  const wrong = [
    { count: -1 }, { count: 2 ** 32 }, { count: 1.5 }, { count: '1' }, { word: 1 }, { texts: 'a' },
    { names: {} }, { colours: ['PINK'] }, { tre: {} }, { count: 1, word: 'a' }, { tree: 1 },
  ];
  for (const fields of wrong) {
    const message = new RegExp(`Everything.${Object.keys(fields).at(-1)} `);
    assert.throws(() => encode(schema.named('Everything'), fields), { name: 'TypeError', message });
  }
  assert.throws(() => encode(schema.named('Scalars'), { u64: 2 ** 53 }), /u64/);
});

test('unknown fields are skipped, and a message that is cut short is refused', async () => {
  const { schema, encode, decode } = await load();
  const bytes = encode(schema.named('Everything'), { again: everything });
  assert.deepEqual(decode(schema.named('Nothing'), encode(schema.named('Scalars'), edges)), {});
  for (let size = 1; size < bytes.length; size++)
    assert.throws(() => decode(schema.named('Everything'), bytes.subarray(0, size)), RangeError);
});
