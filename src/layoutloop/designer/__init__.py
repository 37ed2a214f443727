"""From a brief to a layout that is fit to use: candidates, repair and ranking."""
