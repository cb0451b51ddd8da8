modules: [build/libapp.so]
gate:
  listen: 127.0.0.1:7000
admin:
  listen: 127.0.0.1:7002 # The dashboard, /metrics, /healthz and /readyz
scenes:
  lobby: { type: Lobby }
