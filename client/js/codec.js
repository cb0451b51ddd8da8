// Between plain objects and protobuf's wire format, for the types of a Schema.

/**
 * @typedef {Record<string, any>} Message Its fields by name. Only the schema knows their types.
 *
 * @typedef {object} Coder Between a value and what Reader.value gives. A scalar type is just this.
 * @property {number} wire
 * @property {(value: any) => boolean} fits
 * @property {() => unknown} blank The value of a field that is not sent.
 * @property {(value: any) => any} pack
 * @property {(packed: any) => unknown} unpack
 *
 * @typedef {{ name: string, values: Map<string, number> }} EnumType
 * @typedef {{ name: string, fields: Field[] }} MessageType
 *
 * @typedef {object} Field
 * @property {string} name
 * @property {number} number
 * @property {Coder} coder For a map, that of its entries.
 * @property {string} [label] `optional`, `required`, `repeated` or `map`.
 * @property {string} [oneof]
 */

const [VARINT, FIXED64, DELIMITED, FIXED32] = [0, 1, 2, 5];

const encoder = new TextEncoder();
const decoder = new TextDecoder('utf-8', { ignoreBOM: true });

class Reader {
  at = 0;

  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  get isDone() {
    return this.at === this.bytes.length;
  }

  /** @param {number} size */
  take(size) {
    if (size > this.bytes.length - this.at) throw new RangeError('the message is cut short');
    return this.bytes.subarray(this.at, (this.at += size));
  }

  varint() {
    for (let number = 0n, shift = 0n; shift < 64n; shift += 7n) {
      const [byte] = this.take(1);
      number |= BigInt(byte & 127) << shift;
      if (byte < 128) return number;
    }
    throw new RangeError('a number is too long');
  }

  /**
   * A bigint for a varint, and otherwise bytes.
   * @param {number} wire
   */
  value(wire) {
    if (wire === VARINT) return this.varint();
    if (wire === DELIMITED) return this.take(Number(this.varint()));
    if (wire === FIXED32 || wire === FIXED64) return this.take(wire === FIXED32 ? 4 : 8);
    throw new RangeError(`wire type ${wire} is not supported`);
  }
}

/**
 * The reverse of Reader.value.
 * @param {number[]} out
 * @param {number} wire
 * @param {any} value
 */
function put(out, wire, value) {
  if (wire === VARINT) {
    let rest = BigInt.asUintN(64, BigInt(value));
    for (; rest > 127n; rest >>= 7n) out.push(Number(rest & 127n) | 128);
    out.push(Number(rest));
    return;
  }
  if (wire === DELIMITED) put(out, VARINT, value.length);
  for (const byte of value) out.push(byte);
}

/** @type {(bytes: Uint8Array) => any} Its methods are picked by name. */
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);

/**
 * @param {string} kind As DataView names it.
 * @param {number} size
 * @param {(value: any) => number | bigint} convert
 * @returns {Pick<Coder, 'wire' | 'pack' | 'unpack'>}
 */
function fixed(kind, size, convert) {
  return {
    wire: size === 4 ? FIXED32 : FIXED64,
    pack(value) {
      const bytes = new Uint8Array(size);
      viewOf(bytes)[`set${kind}`](0, convert(value), true);
      return bytes;
    },
    unpack: (bytes) => viewOf(bytes)[`get${kind}`](0, true),
  };
}

/**
 * @param {32 | 64} bits
 * @returns {[string, Coder][]}
 */
function integers(bits) {
  const convert = bits === 64 ? BigInt : Number;
  /** @type {Coder[]} */
  const [signed, unsigned] = [BigInt.asIntN, BigInt.asUintN].map((wrap) => ({
    wire: VARINT,
    blank: () => convert(0),
    // A larger Number may have been rounded already.
    fits: (value) =>
      (typeof value === 'bigint' || Number.isSafeInteger(value)) &&
      wrap(bits, BigInt(value)) === BigInt(value),
    pack: BigInt,
    unpack: (number) => convert(wrap(bits, number)),
  }));
  /** @type {Pick<Coder, 'pack' | 'unpack'>} */
  const zigzag = {
    pack: (value) => (BigInt(value) << 1n) ^ (BigInt(value) >> 63n),
    unpack: (number) => signed.unpack((number >> 1n) ^ -(number & 1n)),
  };
  const prefix = bits === 64 ? 'Big' : '';
  return [
    [`int${bits}`, signed],
    [`uint${bits}`, unsigned],
    [`sint${bits}`, { ...signed, ...zigzag }],
    [`fixed${bits}`, { ...unsigned, ...fixed(`${prefix}Uint${bits}`, bits / 8, convert) }],
    [`sfixed${bits}`, { ...signed, ...fixed(`${prefix}Int${bits}`, bits / 8, convert) }],
  ];
}

/** @type {(kind: string, blank: unknown) => Pick<Coder, 'fits' | 'blank'>} */
const primitive = (kind, blank) => ({ fits: (value) => typeof value === kind, blank: () => blank });

/** @type {Map<string, Coder>} */
export const SCALARS = new Map([
  ...integers(32),
  ...integers(64),
  ['float', { ...primitive('number', 0), ...fixed('Float32', 4, Number) }],
  ['double', { ...primitive('number', 0), ...fixed('Float64', 8, Number) }],
  ['bool', { ...primitive('boolean', false), wire: VARINT, pack: BigInt, unpack: Boolean }],
  ['string', {
    ...primitive('string', ''),
    wire: DELIMITED,
    pack: (text) => encoder.encode(text),
    unpack: (bytes) => decoder.decode(bytes),
  }],
  ['bytes', {
    fits: (value) => value instanceof Uint8Array,
    blank: () => new Uint8Array(),
    wire: DELIMITED,
    pack: (bytes) => bytes,
    unpack: (bytes) => new Uint8Array(bytes),
  }],
]);

/**
 * An enum's value is its name, or its number if it has none.
 * @param {EnumType} type
 * @returns {Coder}
 */
export function enumCoder({ values }) {
  const int32 = /** @type {Coder} */ (SCALARS.get('int32'));
  /** @param {unknown} number */
  const nameOf = (number) => [...values].find((pair) => pair[1] === number)?.[0] ?? number;
  return {
    wire: VARINT,
    blank: () => nameOf(0),
    fits: (value) => values.has(value) || int32.fits(value),
    pack: (value) => values.get(value) ?? value,
    unpack: (number) => nameOf(int32.unpack(number)),
  };
}

/**
 * @param {MessageType} type
 * @returns {Coder}
 */
export function messageCoder(type) {
  return {
    wire: DELIMITED,
    blank: () => undefined,
    fits: (value) => typeof value === 'object' && value !== null,
    pack: (value) => encode(type, value),
    unpack: (bytes) => decode(type, bytes),
  };
}

/**
 * The values to write for a field, or null if it is given the wrong kind of collection.
 * @param {Field} field
 * @param {unknown} given
 */
function itemsOf(field, given) {
  if (field.label === 'map')
    return given instanceof Map ? [...given].map(([key, value]) => ({ key, value })) : null;
  if (field.label === 'repeated') return Array.isArray(given) ? given : null;
  return [given];
}

/**
 * Throws a TypeError for an unknown field or a value that does not fit.
 * @param {MessageType} type
 * @param {Message} message
 */
export function encode(type, message) {
  /** @type {number[]} */
  const out = [];
  const oneofs = new Set();
  for (const [name, given] of Object.entries(message)) {
    /** @type {(reason: string) => never} */
    const refuse = (reason) => {
      throw new TypeError(`${type.name}.${name} ${reason}`);
    };
    const field = type.fields.find((each) => each.name === name) ?? refuse('is not a field');
    if (given === undefined || given === null) continue;
    if (field.oneof && oneofs.has(field.oneof)) refuse(`is a second value for ${field.oneof}`);
    oneofs.add(field.oneof);

    const { coder, label } = field;
    const items = itemsOf(field, given) ?? refuse(`takes ${label === 'map' ? 'a Map' : 'an Array'}`);
    for (const item of items) {
      if (!coder.fits(item)) refuse(`cannot hold the ${typeof item} ${item}`);
      put(out, VARINT, field.number * 8 + coder.wire);
      put(out, coder.wire, coder.pack(item));
    }
  }
  return Uint8Array.from(out);
}

/** @param {Field} field */
function blankOf(field) {
  if (field.label === 'map') return new Map();
  if (field.label === 'repeated') return [];
  return field.oneof || field.label === 'optional' ? undefined : field.coder.blank();
}

/**
 * @param {Message} message
 * @param {Field} field
 * @param {any} value
 */
function store(message, field, value) {
  if (field.label === 'map') message[field.name].set(value.key, value.value);
  else if (field.label === 'repeated') message[field.name].push(value);
  else message[field.name] = value;
}

/**
 * Skips unknown fields. Throws a RangeError for bytes that are no such message.
 * @param {MessageType} type
 * @param {Uint8Array} bytes
 */
export function decode(type, bytes) {
  /** @type {Message} */
  const message = {};
  for (const field of type.fields) {
    const blank = blankOf(field);
    if (blank !== undefined) message[field.name] = blank;
  }
  for (const reader = new Reader(bytes); !reader.isDone; ) {
    const tag = Number(reader.varint());
    const [number, wire] = [Math.floor(tag / 8), tag % 8];
    const value = reader.value(wire);
    const field = type.fields.find((each) => each.number === number);
    if (!field) continue;

    const { coder } = field;
    if (wire === coder.wire) {
      store(message, field, coder.unpack(value));
    } else if (wire === DELIMITED && field.label === 'repeated') {
      for (const packed = new Reader(/** @type {Uint8Array} */ (value)); !packed.isDone; )
        store(message, field, coder.unpack(packed.value(coder.wire)));
    } else {
      throw new RangeError(`${type.name}.${field.name} has the wrong wire type`);
    }
  }
  return message;
}
