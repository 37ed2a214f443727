"""Draws five past ads above posters that were learned from them: `python docs/pictures/draw_brand.py WORK`."""

import subprocess
import sys
from pathlib import Path

from draw_posters import bottle, in_a_row, scene
from PIL import Image

sys.path.append(str(Path(__file__).resolve().parents[2] / "benchmarks"))
from house_ads import write_house

PAINTS = [
    ("#f3d9cb", "#e7c3b0", "#c8502f"),
    ("#12303a", "#0c232b", "#2fae9b"),
    ("#dfe8d5", "#c5d3b6", "#4d7c3a"),
    ("#e3e0f2", "#cbc6e4", "#5a48b0"),
    ("#f6ecc9", "#e8d9a4", "#c99a1e"),
    ("#d6e9f5", "#b7d4e8", "#2f6fb3"),
    ("#3a1f2b", "#2a151f", "#e0688f"),
    ("#efe3d6", "#dcc9b4", "#7a4a2a"),
    ("#d9f0ec", "#b9e0d9", "#1f8a7a"),
]
BRIEFS = [
    ("1080x1080", "Time for tea", "Leaves for slow mornings", "£32"),
    ("1200x628", "Rose tinted", "New this Friday", "£18"),
    ("1080x1920", "Brew something good", "Roasted at dawn", "£9"),
    ("600x500", "Fresh", "With you by six", "£12"),
]
HEIGHT = 300


def main(work: Path) -> None:
    def layoutloop(folder: Path, *words: object) -> None:
        subprocess.run([Path(sys.executable).with_name("layoutloop"), *map(str, words)], check=True, cwd=folder)

    work.mkdir(parents=True, exist_ok=True)
    photos = [work / f"{number}.jpg" for number in range(len(PAINTS))]
    for path, (wall, table, paint) in zip(photos, PAINTS, strict=True):
        scene(wall, table, [(bottle(paint, 330, 720), 520), (bottle(paint, 260, 460), 880)]).save(path, quality=92)
    if not (brand := work / "brand").exists():
        write_house("pop", work, photos[:5], count=5)
        layoutloop(work, "init", brand, "--preset", "tune", "--designs", work / "ads")
    layoutloop(brand, "run")
    past, new = [], []
    for ad in sorted((work / "ads").iterdir())[:4]:
        layoutloop(work, "render", ad, "--out", "past")
        past.append(Image.open(work / "past" / f"{ad.stem}.png").copy())
    for photo, (size, headline, subline, price) in zip(photos[5:], BRIEFS, strict=True):
        copy = ["--text", headline, "--text", subline, "--price", price, "--button", "Shop now"]
        layoutloop(brand, "generate", "--background", photo, "--size", size, *copy, "--out", "out")
        new.append(Image.open(brand / "out/poster.png").copy())
    upper, lower = in_a_row(past, HEIGHT), in_a_row(new, HEIGHT)
    sheet = Image.new("RGB", (max(upper.width, lower.width), 2 * HEIGHT + 40), "white")
    sheet.paste(upper)
    sheet.paste(lower, (0, HEIGHT + 40))
    sheet.save(Path(__file__).with_name("brand.png"), optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
