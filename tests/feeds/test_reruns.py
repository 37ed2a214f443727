"""A feed that is run again, stopped or killed."""

import errno
import itertools
import os
import random
import shutil
import signal
import sys
from pathlib import Path

import pytest
from PIL import Image

from layoutloop.cli import batches, jobs
from layoutloop.export import folder
from layoutloop.export.faces import installed_faces
from layoutloop.layout.files import read_layouts

MONDAY, TUESDAY = "A,$1 B,$2 C,$3 D,$4 E,$5", "A, B,$2 C,$33 E,$55 F,$6"


def contents(out):
    return {str(path.relative_to(out)): path.read_bytes() for path in Path(out).rglob("*") if path.is_file()}


def test_a_failed_row_and_one_that_left_lose_their_posters_and_no_users_file_is_lost(shop):
    shop.generate(MONDAY)
    for name in ("C.png", "D.png", "mine.png"):
        Path("out", name).write_text(name)
    done = shop.generate(TUESDAY)
    assert (done.exit_code, shop.listed(), shop.made) == (2, "B,$2 C,$33 E,$55 F,$6", ["B", "C", "E", "F"])
    assert "moved to out/earlier: A.png, D.png" in done.stderr
    kept = [Path("out", name).read_text() for name in ("C.old1.png", "earlier/D.png", "mine.png")]
    assert kept == ["C.png", "D.png", "mine.png"]


def test_only_what_changed_is_made_again_and_warnings_are_repeated(shop):
    shop.generate("A,$1 B,$2 C,$3,blue.png")
    assert "warning: B: a fault" in shop.generate("A,$1 B,$2 C,$3,blue.png").stderr and shop.made == []
    shop.generate("A,$9 B,$2 C,$3,blue.png")
    assert shop.made == ["A"]
    Image.new("RGB", (4, 4), "green").save("blue.png")
    Path("out/B.png").unlink()
    shop.generate("A,$9 B,$2 C,$3,blue.png")
    assert (shop.made, shop.listed()) == (["B", "C"], "A,$9 B,$2 C,$3")


def test_a_new_look_of_the_first_row_reaches_all(shop):
    shop.generate("A,$1 B,$2")
    shop.generate("A,$1,blue.png B,$2")
    assert [one.canvas.look.ground for one in read_layouts(Path("out/layouts.jsonl"))] == ["#0000FF"] * 2


@pytest.mark.parametrize("change", ["template", "kit", "logo", "font", "option", "model", "library"])
def test_whatever_else_decides_a_poster_makes_it_again(shop, monkeypatch, tmp_path, change):
    shutil.copy(next(iter(installed_faces().values()))[0].path, "own.ttf")
    Path("kit.yaml").write_text("logo: blue.png\nfonts: {default: own.ttf}\n")
    Path("models").mkdir()
    monkeypatch.setattr(jobs.ModelSet, "folder", lambda *_: tmp_path / "models")
    monkeypatch.syspath_prepend(tmp_path)
    shop.generate("A,$1", "--brand", "kit.yaml")
    shop.generate("A,$1", "--brand", "kit.yaml")
    assert shop.made == []
    if change == "template":
        Path("ad.json").write_text(Path("ad.json").read_text().replace("16", "17"))
    elif change == "logo":
        Image.new("RGB", (4, 4), "green").save("blue.png")
    elif change != "option":
        name = {"kit": "kit.yaml", "font": "own.ttf", "model": "models/weights", "library": "new-2.dist-info"}[change]
        with Path(name).open("a") as file:
            file.write("margin: 3")
    shop.generate("A,$1", "--brand", "kit.yaml", "--seed", str(int(change == "option")))
    assert shop.made == ["A"]


def test_another_format_joins_a_poster_only_while_its_row_is_the_same(shop):
    shop.generate("A,$1 B,$2")
    shop.generate("A,$1 B,$9", "--export", "jpeg")
    assert sorted(path.name for path in Path("out").glob("?.*g")) == ["A.jpg", "A.png", "B.jpg"]


@pytest.mark.parametrize("export", ["png", "none"])
def test_a_repeated_id_is_refused(shop, export):
    done = shop.generate("A,$1 A,$2", "--export", export)
    assert done.exit_code == 2 and "an earlier record has the id 'A'" in done.stderr
    assert [one.elements[0].text for one in read_layouts(Path("out/layouts.jsonl"))] == ["$1"]


def test_ctrl_c_publishes_what_is_done(shop):
    shop.generate(MONDAY)
    shop.before_each = lambda brief: brief.id == "E" and signal.raise_signal(signal.SIGINT)
    assert "stopped early" in shop.generate(TUESDAY).stderr
    assert shop.listed() == "B,$2 C,$33 D,$4 E,$5"
    shop.before_each = lambda brief: None
    shop.generate(TUESDAY)
    assert shop.made == ["E", "F"]


@pytest.mark.parametrize("room", [0, 2, 5, 7, 10, 13])
def test_a_full_disk_stops_the_feed_and_tears_nothing(shop, monkeypatch, room):
    shop.generate(MONDAY)
    writes, write_bytes, made = itertools.count(), Path.write_bytes, []

    def write_half(path, content):
        if next(writes) < room:
            return write_bytes(path, content)
        write_bytes(path, content[: len(content) // 2])
        made.append(list(shop.made))
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patched:
        patched.setattr(folder, "_WORK_A_PUBLICATION", 0)
        patched.setattr(Path, "write_bytes", write_half)
        assert "No space left" in str(shop.generate(TUESDAY).exception)
    assert made == [shop.made] and shop.listed()
    shop.generate(TUESDAY)
    assert shop.listed() == "B,$2 C,$33 E,$55 F,$6"


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_feed_that_is_killed_ends_with_the_same_files_as_an_unbroken_one(shop, monkeypatch):
    monkeypatch.setattr(folder, "_WORK_A_PUBLICATION", 0)
    monkeypatch.setattr(batches, "setup_key", lambda *_: "")
    shop.generate(MONDAY, out="monday")
    Path("monday/F.png").write_text("mine")

    def is_killed(out, point):
        """Just before that many of its writes and renames."""
        shutil.copytree("monday", out)
        if not (child := os.fork()):
            steps = itertools.count()

            def watch(event, details):
                if (event == "os.rename" or (event == "open" and details[1] in ("w", "a"))) and next(steps) == point:
                    os.kill(os.getpid(), signal.SIGKILL)

            try:
                sys.addaudithook(watch)
                shop.generate(TUESDAY, out=out)
                Path("steps").write_text(str(next(steps)))
            finally:
                os._exit(0)
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])

    assert not is_killed("unbroken", -1)
    for point in random.Random(0).sample(range(int(Path("steps").read_text())), 20):
        out = f"killed-{point}"
        assert is_killed(out, point)
        assert shop.listed(out, may_lack=True)
        shop.generate(TUESDAY, out=out)
        assert contents(out) == contents("unbroken"), point
