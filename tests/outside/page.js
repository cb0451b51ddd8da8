// Usage: page.js BROWSER SITE_FOLDER GATE_ADDRESS SCREENSHOT
'use strict';
const assert = require('node:assert/strict');
const { once } = require('node:events');
const fs = require('node:fs');
const http = require('node:http');
const path = require('node:path');
const test = require('node:test');
const { chromium } = require('playwright-core');
const startRelay = require('./relay.js');

const [executablePath, folder, address, screenshot] = process.argv.slice(2);
const TYPES = { '.html': 'text/html', '.css': 'text/css', '.js': 'text/javascript' };

function serve(request, response) {
  const file = path.join(folder, new URL(request.url, 'http://site').pathname);
  fs.readFile(file, (error, bytes) => {
    response.writeHead(error ? 404 : 200, { 'Content-Type': TYPES[path.extname(file)] ?? '' });
    response.end(bytes);
  });
}

test('a person walks, meets robots, whispers, changes maps and outlasts a drop', async (t) => {
  const site = http.createServer(serve);
  await once(site.listen(0, '127.0.0.1'), 'listening');
  const relay = await startRelay(address);
  t.after(() => (site.close(), relay.close()));
  const args = ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  t.after(() => browser.close());

  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  page.setDefaultTimeout(90000);
  const shows = (selector, hasText) => page.locator(selector, { hasText }).waitFor();
  const read = (selector) => page.textContent(selector);
  async function whisper(to, text) {
    await page.fill('#to', to);
    await page.fill('#text', text);
    await page.press('#text', 'Enter');
  }

  await page.goto(`http://127.0.0.1:${site.address().port}/index.html?port=${relay.port}`);
  await shows('#state', /^Connected$/);
  const player = await read('#player');

  const other = await page.textContent('#maps [aria-current=false]');
  await page.click(`#maps >> text=${other}`);
  await shows('#maps [aria-current=true]', other);

  // Towards the middle of the map, where the robots are thickest.
  const start = (await read('#position')).split(', ').map(Number);
  const [x, y] = start.map((value) => (value < 512 ? 640 : 10));
  await page.click('#field', { position: { x, y } });
  await page.locator('#position', { hasNotText: start.join(', ') }).waitFor();
  const later = (await read('#position')).split(', ').map(Number);
  for (const axis of [0, 1]) assert.equal(later[axis] > start[axis], start[axis] < 512);
  await shows('#met', /^([2-9]|\d\d+)$/);

  await whisper(player, '<b>Text</b> stays text');
  await shows('#log', `${player} whispers: <b>Text</b> stays text`);

  relay.isDown = true;
  relay.cut();
  await shows('#state', 'Reconnecting');
  await whisper(player, 'Said while away');
  relay.isDown = false;
  await shows('#log', `${player} whispers: Said while away`);
  await shows('#state', /^Connected$/);

  await page.screenshot({ path: screenshot });
  assert.deepEqual(faults, []);
});
