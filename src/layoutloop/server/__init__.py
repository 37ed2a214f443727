"""`layoutloop serve`: an HTTP API over a designer, and one web page."""
