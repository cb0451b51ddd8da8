# The same world on two nodes. Start each with --node, and with a secret that both share:
#
#     troupe run world-cluster.yaml --node a --set cluster.secret_file=PATH
nodes:
  a: { listen: 127.0.0.1:7100 }
  b: { listen: 127.0.0.1:7101 }
modules: [libworld.so]
scenes:
  map: { type: Map, count: 4, tick_hz: 20 }
store: { node: a }
gate:
  node: a
  listen: 127.0.0.1:7000
  websocket: 127.0.0.1:7001
