modules: [libchat.so]
gate:
  listen: 127.0.0.1:7000
admin:
  listen: 127.0.0.1:7002 # The dashboard, /metrics and /healthz
scenes:
  hall: { type: Hall, count: 4 }
