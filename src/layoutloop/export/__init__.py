"""Finishes a layout as a poster, and writes it as PNG, SVG or PPTX."""
