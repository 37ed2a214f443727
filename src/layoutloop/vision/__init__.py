"""Work on pictures: erasing elements, and finding subjects."""
