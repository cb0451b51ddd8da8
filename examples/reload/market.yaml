workers: 2
modules: [libmarket.so]
settings:
  price_list: prices.txt
  currency: crowns
scenes:
  harbour: { type: Market, tick_hz: 0 }
  palace:
    type: Market
    tick_hz: 0
    settings: { cry_every_ms: 3000, markup_percent: 50 }
