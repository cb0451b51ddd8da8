workers: 2
modules: [libauction.so]
scenes:
  house: { type: House, tick_hz: 0 }
  bidder: { type: Bidder, count: 3, tick_hz: 0 }
