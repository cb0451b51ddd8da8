workers: 2
modules: [libdungeon.so]
scenes:
  town: { type: Town, tick_hz: 0 }
