"""What one request may hold, and how many may wait."""

BODY_BYTES = 32_000_000
BODY_SECONDS = 60
QUEUE = 32

PICTURE_FORMATS = ("PNG", "JPEG", "MPO", "WEBP", "GIF", "BMP", "TIFF", "HEIF", "AVIF", "SVG")
# Of all the pictures of one brief or layout.
PICTURE_PIXELS = 64_000_000
# A3 at 300 dpi.
CANVAS_PIXELS = 18_000_000
# Of one text, at a square of its size for each character.
TYPE_PIXELS = 4 * CANVAS_PIXELS
COORDINATE = 100_000

# Of a light request: its canvas, and a picture that is only checked.
LIGHT_PIXELS, LIGHT_BYTES = 4_000_000, 2_000_000
# Of a PPTX file, and of a feed.
UNPACKED_BYTES, ROWS = 256_000_000, 500

# Of a brief, and of a layout, which may be a past ad with all its ornaments.
ELEMENTS, LAYERS = 32, 100
RELATIONS, ZONES = 128, 32
TEXT_LENGTH, NAME_LENGTH = 2000, 200
OPTIONS, CANDIDATES = 12, 64
