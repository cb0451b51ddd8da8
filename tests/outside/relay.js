// Stands between clients and a gate, so that a test can break their connections.
'use strict';
const { once } = require('node:events');
const net = require('node:net');

// Forwards `plan.offset` bytes. If there are more, it sets `plan.wasCut` and ends both sockets.
function forwardUntilCut(from, to, plan) {
  let remaining = plan.offset;
  from.on('end', () => to.end()).on('data', (bytes) => {
    if (plan.wasCut) return;
    if (plan.isCancelled || bytes.length <= remaining) {
      remaining -= bytes.length;
      return to.write(bytes);
    }
    plan.wasCut = true;
    to.unpipe();
    to.write(bytes.subarray(0, remaining), () => {
      for (const socket of [from, to])
        plan.isReset ? socket.resetAndDestroy() : socket.end().resume();
    });
  });
}

module.exports = async function startRelay(address) {
  const [host, port] = address.split(':');
  const sockets = new Set();
  const server = net.createServer((near) => {
    if (relay.isDown) return near.destroy();
    const far = net.connect(port, host);
    const plan = relay.plannedCut;
    relay.plannedCut = null;
    for (const [from, to] of [[near, far], [far, near]]) {
      sockets.add(from);
      from.setNoDelay().on('error', () => to.destroy()).on('close', () => sockets.delete(from));
      if (plan?.isToGate === (to === far)) forwardUntilCut(from, to, plan);
      else from.pipe(to);
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const relay = {
    port: server.address().port,
    isDown: false,
    // For the next connection: { offset, isToGate, isReset }.
    plannedCut: null,
    // Neither side hears of it.
    freeze: () => sockets.forEach((socket) => socket.unpipe()),
    cut() {
      sockets.forEach((socket) => socket.destroy());
      sockets.clear();
    },
    close() {
      server.close();
      relay.cut();
    },
  };
  return relay;
};
