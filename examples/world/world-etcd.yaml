# The same world on nodes that come and go, with etcd and PostgreSQL. `./dev elastic` starts it all.
# By hand, start each node with --node, and with a secret that all share:
#
#     troupe run world-etcd.yaml --node a --set cluster.secret_file=PATH
#
# A further node needs only a name and a port: --node d --set nodes.d.listen=127.0.0.1:7103
nodes:
  a: { listen: 127.0.0.1:7100 }
  b: { listen: 127.0.0.1:7101 }
  c: { listen: 127.0.0.1:7102 }
cluster:
  etcd: http://127.0.0.1:2379
modules: [libworld.so]
scenes:
  map: { type: Map, count: 4, tick_hz: 20 }
store:
  url: postgresql:///troupe
gate:
  node: a
  listen: 127.0.0.1:7000
  websocket: 127.0.0.1:7001
