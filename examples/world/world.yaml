workers: auto
io: auto
modules: [libworld.so]
data: data
scenes:
  map: { type: Map, count: 4, tick_hz: 20 }
location: { shards: auto }
gate:
  listen: 127.0.0.1:7000
  websocket: 127.0.0.1:7001
admin:
  listen: 127.0.0.1:7002
