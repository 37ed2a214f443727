# The demo, on more data and trained longer.
gate: {minimum: 200}
