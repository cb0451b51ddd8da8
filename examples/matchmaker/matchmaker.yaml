workers: 2
modules: [libmatchmaker.so]
scenes:
  lobby: { type: Lobby, tick_hz: 0 }
  crowd: { type: Crowd, tick_hz: 0 }
