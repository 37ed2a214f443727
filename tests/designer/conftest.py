import pytest
from PIL import Image, ImageDraw

from layoutloop import Designer

KIT = """
fonts: {headline: DejaVu Serif}
colours: {ground: "#0B1F4B", ink: white, accent: FFC933}
logo: {light: light.png, dark: dark.png, anchor: bottom right, least_width: 60}
margin: 8%
keep_clear:
  540 x 960: [[0, 0, 540, 135], [0, 825, 540, 135]]
"""


@pytest.fixture
def kit(tmp_path):
    for name, colour in (("light", "white"), ("dark", "#0B1F4B")):
        logo = Image.new("RGBA", (150, 50))
        ImageDraw.Draw(logo).ellipse((0, 0, 149, 49), colour)
        logo.save(tmp_path / f"{name}.png")
    (tmp_path / "kit.yaml").write_text(KIT)
    return tmp_path / "kit.yaml"


@pytest.fixture(scope="package")
def designer(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("outside"))
        return Designer.load()
