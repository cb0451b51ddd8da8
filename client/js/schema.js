// Reads .proto files as they are, so that a page needs no generated code. protoc has checked them
// when the module was built, so this keeps only what encoding needs.
import { enumCoder, messageCoder, SCALARS } from './codec.js';

/** @import { Coder, EnumType, Field } from './codec.js' */

/**
 * @typedef {Omit<Field, 'coder'> & { typeName: string, keyName?: string }} DeclaredField
 *
 * @typedef {object} Declaration A message. The Schema fills in `fields` and `reply`.
 * @property {string} name
 * @property {string} shortName
 * @property {number} opcode 0 for one that is only data.
 * @property {string} [replyName]
 * @property {DeclaredField[]} declared
 * @property {Field[]} fields
 * @property {Declaration} [reply]
 *
 * @typedef {Map<string, Declaration | EnumType>} Types By full name.
 */

const TOKEN = /\/\/.*|\/\*[^]*?\*\/|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w.+-]+|\S)/g;
const LABELS = ['optional', 'required', 'repeated'];
/** @type {Record<string, string>} */
const CLOSERS = { '{': '}', '[': ']' };

/** @type {(scope: string, name: string) => string} */
const within = (scope, name) => (scope ? `${scope}.${name}` : name);

class Parser {
  #tokens;
  #at = 0;

  /**
   * @param {string} text
   * @param {Types} types
   */
  constructor(text, types) {
    this.#tokens = [...text.matchAll(TOKEN)].filter((match) => match[1]);
    this.types = types;
  }

  /**
   * @param {string} wanted
   * @returns {never}
   */
  #fail(wanted) {
    const token = this.#tokens[this.#at];
    const place = token ? `line ${token.input.slice(0, token.index).split('\n').length}` : 'the end';
    throw new SyntaxError(`expected ${wanted} at ${place} of a schema`);
  }

  #take(pattern = /./, wanted = 'more') {
    const token = this.#tokens[this.#at]?.[1];
    if (!token || !pattern.test(token)) this.#fail(wanted);
    this.#at++;
    return token;
  }

  #name() {
    return this.#take(/^[\w.]+$/, 'a name');
  }

  #number() {
    const token = this.#take(/^-?(\d+|0x[\da-f]+)$/i, 'a number');
    return parseInt(token, /^-?0\d/.test(token) ? 8 : undefined);
  }

  /** @param {string} token */
  #accept(token) {
    const matches = this.#tokens[this.#at]?.[1] === token;
    if (matches) this.#at++;
    return matches;
  }

  /** @param {string} token */
  #expect(token) {
    if (!this.#accept(token)) this.#fail(`"${token}"`);
  }

  /** @param {string} end */
  #skipTo(end) {
    while (!this.#accept(end)) {
      const closer = CLOSERS[this.#take()];
      if (closer) this.#skipTo(closer);
    }
  }

  /** @param {() => void} statement */
  #block(statement) {
    this.#expect('{');
    while (!this.#accept('}')) if (!this.#accept(';')) statement();
  }

  /**
   * Takes what may stand in a file and in a message alike.
   * @param {string} scope
   */
  #definition(scope) {
    if (this.#accept('message')) this.#message(scope);
    else if (this.#accept('enum')) this.#enum(scope);
    else if (this.#accept('extend') || this.#accept('service')) this.#skipBlock();
    else return false;
    return true;
  }

  #skipBlock() {
    this.#name();
    this.#expect('{');
    this.#skipTo('}');
  }

  /** @param {string} scope */
  #enum(scope) {
    const type = { name: within(scope, this.#name()), values: new Map() };
    this.types.set(type.name, type);
    this.#block(() => {
      const name = this.#name();
      if (name !== 'option' && name !== 'reserved') {
        this.#expect('=');
        type.values.set(name, this.#number());
      }
      this.#skipTo(';');
    });
  }

  /** @param {string} scope */
  #message(scope) {
    const shortName = this.#name();
    const type = { name: within(scope, shortName), shortName, opcode: 0, declared: [], fields: [] };
    this.types.set(type.name, type);
    this.#block(() => this.#member(type));
  }

  /**
   * @param {Declaration} type
   * @param {string} [oneof]
   */
  #member(type, oneof) {
    if (this.#accept('option')) {
      this.#option(type);
    } else if (this.#accept('reserved') || this.#accept('extensions')) {
      this.#skipTo(';');
    } else if (this.#accept('oneof')) {
      const name = this.#name();
      this.#block(() => this.#member(type, name));
    } else if (!this.#definition(type.name)) {
      type.declared.push({ oneof, ...this.#field() });
    }
  }

  /** @param {Declaration} type */
  #option(type) {
    if (this.#accept('(') && /^\.?(troupe\.)?message$/.test(this.#name()) && this.#accept(')')) {
      if (this.#accept('=')) {
        this.#block(() => this.#setting(type, this.#name(), ':'));
      } else {
        this.#setting(type, this.#name().slice(1), '=');
      }
    }
    this.#skipTo(';');
  }

  /**
   * @param {Declaration} type
   * @param {string} key
   * @param {string} sign
   */
  #setting(type, key, sign) {
    this.#expect(sign);
    if (key === 'opcode') type.opcode = this.#number();
    else if (key === 'reply') type.replyName = this.#take().slice(1, -1);
    else this.#take();
    this.#accept(',');
  }

  /** @returns {DeclaredField} */
  #field() {
    let label = LABELS.find((each) => this.#accept(each));
    let typeName = this.#name();
    let keyName;
    if (this.#accept('<')) {
      label = 'map';
      keyName = this.#name();
      this.#expect(',');
      typeName = this.#name();
      this.#expect('>');
    }
    const name = this.#name();
    this.#expect('=');
    const number = this.#number();
    this.#skipTo(';');
    return { name, number, label, typeName, keyName };
  }

  file() {
    let scope = '';
    while (this.#at < this.#tokens.length) {
      if (this.#definition(scope)) continue;
      if (this.#accept('package')) scope = this.#name();
      this.#skipTo(';');
    }
  }
}

/** The messages of some .proto files. */
export class Schema {
  /** @type {Types} */
  #types = new Map();
  /** @type {Map<number, Declaration>} */
  #byOpcode = new Map();

  /** @param {...string} texts Each file, and those that it imports but for troupe/options.proto. */
  constructor(...texts) {
    for (const text of texts) new Parser(text, this.#types).file();
    for (const type of this.#types.values()) if ('fields' in type) this.#link(type);
  }

  /**
   * Fetches the files.
   * @param {...(string | URL)} urls
   */
  static async load(...urls) {
    const texts = urls.map(async (url) => {
      const response = await fetch(url);
      if (!response.ok) throw new Error(`cannot fetch ${url}: ${response.status}`);
      return response.text();
    });
    return new Schema(...(await Promise.all(texts)));
  }

  /**
   * The innermost scope wins.
   * @param {string} name
   * @param {string} scope
   */
  #resolve(name, scope) {
    for (const parts = name.startsWith('.') ? [] : scope.split('.'); ; parts.pop()) {
      const type = this.#types.get(within(parts.join('.'), name.replace(/^\./, '')));
      if (type) return type;
      if (!parts.length) throw new TypeError(`${scope} uses ${name}, which no file declares`);
    }
  }

  /**
   * @param {string} name
   * @param {string} scope
   * @returns {Coder}
   */
  #coder(name, scope) {
    const type = SCALARS.get(name) ?? this.#resolve(name, scope);
    return 'fields' in type ? messageCoder(type) : 'values' in type ? enumCoder(type) : type;
  }

  /** @param {Declaration} type */
  #link(type) {
    type.fields = type.declared.map(({ typeName, keyName, ...field }) => {
      const coder = this.#coder(typeName, type.name);
      if (!keyName) return { ...field, coder };
      const key = { name: 'key', number: 1, coder: this.#coder(keyName, type.name) };
      const fields = [key, { name: 'value', number: 2, coder }];
      return { ...field, coder: messageCoder({ name: `${type.name}.${field.name}`, fields }) };
    });
    if (type.replyName)
      type.reply = /** @type {Declaration} */ (this.#resolve(type.replyName, type.name));
    if (type.opcode) this.#byOpcode.set(type.opcode, type);
  }

  /**
   * The message that has an opcode and this name: in full, or short if only one has that.
   * @param {string} name
   */
  named(name) {
    const full = this.#types.get(name);
    if (full && 'opcode' in full && full.opcode) return full;
    const found = [...this.#byOpcode.values()].filter((type) => type.shortName === name);
    if (found.length === 1) return found[0];
    throw new TypeError(`${found.length ? 'more than one' : 'no'} message is called ${name}`);
  }

  /** @param {number} opcode */
  numbered(opcode) {
    return this.#byOpcode.get(opcode);
  }
}
