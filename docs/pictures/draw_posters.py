"""Draws the README's picture with `layoutloop generate`: `python docs/pictures/draw_posters.py`."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

HEIGHT, GAP = 440, 14
SCENE = (1600, 1600)


def shaded(mask: Image.Image, colour: str) -> Image.Image:
    """Lit from the left, as a round thing is."""
    left, _, right, _ = mask.getbbox() or (0, 0, 1, 1)
    across = ((np.arange(mask.width) - left) / (right - left)).clip(0, 1)
    light = 0.62 + 0.42 * np.sin(np.pi * across**0.7) + 0.25 * np.exp(-(((across - 0.25) / 0.05) ** 2))
    body = Image.fromarray(
        (np.asarray(Image.new("RGB", mask.size, colour)) * light[:, None]).clip(0, 255).astype(np.uint8)
    )
    body.putalpha(mask)
    return body


def bottle(colour: str, width: int, height: int) -> Image.Image:
    parts = [
        ((0.3, 0, 0.7, 0.3), 0.05, "#3a3633"),
        ((0, 0.18, 1, 1), 0.22, colour),
        ((0, 0.48, 1, 0.78), 0, "#f1ece2"),
    ]
    cutout = Image.new("RGBA", (width, height))
    for corners, radius, paint in parts:
        mask = Image.new("L", cutout.size)
        ImageDraw.Draw(mask).rounded_rectangle(np.multiply(corners, 2 * cutout.size).tolist(), radius * width, 255)
        cutout.alpha_composite(shaded(mask, paint))
    ImageDraw.Draw(cutout).circle(
        (width / 2, 0.63 * height), min(0.17 * width, 0.09 * height), outline=colour, width=width // 22
    )
    return cutout


def scene(wall: str, table: str, things: list[tuple[Image.Image, int]]) -> Image.Image:
    """Each thing stands on the table, with its left edge where it is given."""
    picture, foot = Image.new("RGBA", SCENE, wall), 1420
    ImageDraw.Draw(picture).rectangle((0, 1270, *SCENE), table)
    for thing, left in things:
        shadow = Image.new("L", SCENE)
        ImageDraw.Draw(shadow).ellipse((left, foot - 40, left + 1.35 * thing.width, foot + 16), 110)
        picture.paste("black", mask=shadow.filter(ImageFilter.GaussianBlur(18)))
        picture.alpha_composite(thing, (left, foot - thing.height))
    return picture.convert("RGB")


def in_a_row(posters: list[Image.Image], height: int) -> Image.Image:
    posters = [one.resize((one.width * height // one.height, height), Image.Resampling.LANCZOS) for one in posters]
    lefts = np.cumsum([0, *(poster.width + GAP for poster in posters)]).tolist()
    sheet = Image.new("RGB", (lefts[-1] - GAP, height), "white")
    for poster, left in zip(posters, lefts, strict=False):
        sheet.paste(poster, (left, 0))
    return sheet


def main() -> None:
    briefs = [
        (
            scene("#f3d9cb", "#e7c3b0", [(bottle("#c8502f", 330, 720), 520), (bottle("#e09a52", 260, 460), 880)]),
            "--background",
            "1080x1350",
            "Spring sale",
            "Up to 40% off everything",
            "Shop now",
        ),
        (
            scene("#12303a", "#0c232b", [(bottle("#2fae9b", 330, 640), 1080)]),
            "--background",
            "1200x800",
            "The night collection",
            "With free delivery",
            "Discover",
        ),
        (bottle("#3d5fc4", 420, 760), "--product", "1080x1350", "春季新品上市", "全场低至五折 限时三天", None),
    ]
    posters = []
    with tempfile.TemporaryDirectory() as scratch:
        for picture, kind, size, headline, subline, button in briefs:
            picture.save(source := Path(scratch, "picture.png"))
            copy = [
                "--text",
                headline,
                "--text",
                subline,
                *(["--price", "From $29", "--button", button] if button else []),
            ]
            options = [kind, str(source), *copy, "--size", size, "--out", scratch]
            subprocess.run(
                [Path(sys.executable).with_name("layoutloop"), "generate", *options], check=True, cwd=scratch
            )
            posters.append(Image.open(Path(scratch, "poster.png")).copy())
    in_a_row(posters, HEIGHT).save(Path(__file__).with_name("posters.png"), optimize=True)


if __name__ == "__main__":
    main()
