// Usage: node dashboard.js BROWSER URL SCREENSHOT PID_OF_NODE_B
'use strict';

const assert = require('node:assert/strict');
const test = require('node:test');
const { chromium } = require('playwright-core');

const [executablePath, url, screenshot, peer] = process.argv.slice(2);

test('the dashboard shows the node live, keeps names as text, and fetches nothing else', async (t) => {
  const args = ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  const browser = await chromium.launch({ executablePath, args });
  t.after(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 1100, height: 700 } });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  page.on('console', (message) => faults.push(message.text()));
  page.on('request', (request) => request.url().startsWith(url) || faults.push(request.url()));
  page.setDefaultTimeout(90000);
  const shows = (selector, hasText) => page.locator(selector, { hasText }).first().waitFor();

  await page.goto(url);
  await shows('#handlers tr:nth-child(2)', 'fidget');
  await shows('#backlogs tr:nth-child(2)', /Patient 1.*<img src=x id=planted>.*consult/);
  await shows('.scene', '<img src=x id=planted>');
  await shows('#nodes tr:nth-child(2)', /^a.*self2$/);
  await shows('#nodes tr:nth-child(3)', /^b.*in contact2$/);
  process.kill(Number(peer), 'SIGKILL');
  await shows('#problems', /node b has been unreachable for \d+ s: \w/);
  await page.waitForSelector('polyline[points*=" "]', { state: 'attached' });
  await page.screenshot({ path: screenshot });
  assert.equal(await page.locator('#planted').count(), 0);
  assert.doesNotMatch(await page.textContent('body'), /confidential|NaN|undefined/);
  assert.deepEqual(faults, []);

  await page.route('**/overview.json', (route) => route.abort());
  await shows('#problems', 'does not answer');
});
