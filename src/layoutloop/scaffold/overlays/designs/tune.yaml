# Over `tune`, for a folder of past ads. They give about 1,000 examples, and the synthetic sources are rehearsed.
synthetic:
  posters: {count: 150}
  products: {count: 60}
  adverts: {count: 400}
  documents: {count: 100}
limits: {rejected_share: 0.5}
split: {test: 0.2}
