"""Servers of the tests' own, on free ports of loopback, and what to send them."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache

import httpx
import uvicorn
from PIL import Image, ImageDraw

from layoutloop.cli.serving import _listening
from layoutloop.label_commands.imports import PickJournal
from layoutloop.layout.data_uris import to_data_uri
from layoutloop.layout.pictures import encode_picture
from layoutloop.scaffold.git import git
from layoutloop.server.app import create_app
from layoutloop.server.service import Service
from layoutloop.store import paths

TOKEN, PICK_TOKEN = "a-token-of-these-tests", "0123456789abcdef"
TEXT = {"id": "head", "label": "text", "role": "headline", "text": "Spring sale"}
BRIEF = {"id": "spring", "canvas": {"width": 300, "height": 200}, "elements": [TEXT]}
LAYOUT = BRIEF | {"elements": [TEXT | {"box": [20, 20, 200, 50]}]}


def client_for(url):
    return httpx.Client(base_url=url, timeout=300, trust_env=False)


@cache
def info_of(designer):
    return Service(designer).load_models()


@contextmanager
def serving(service, token=None, light=None, heavy=None):
    """Yields a client. Unless workers are given, one thread does the work of both lanes."""
    one = ThreadPoolExecutor(1)
    workers = [lambda call: one.submit(call.run, service)]
    info = info_of(service.designer).model_copy(update={"picks": "learned" if service.picks else "off"})
    app = create_app(info, light or workers, heavy or workers, token, PICK_TOKEN)
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with one, _listening("127.0.0.1", 0) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        try:
            with client_for(url) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


def keeping_picks(service, folder):
    """The same designer, with as much of a workspace in `folder` as picks need."""
    for name in (paths.PARAMS, paths.GRAPH, paths.MANIFEST):
        shutil.copy(service.designer.workspace / name, folder)
    git(folder, "init")
    return replace(service, picks=PickJournal.of(folder))


def scene(size=(400, 300)):
    """A ball on a wall, and its mask."""
    picture, mask = Image.new("RGB", size, "#cfe3ea"), Image.new("L", size)
    ball = (0.55 * size[0], 0.35 * size[1], 0.55 * size[0] + 0.45 * size[1], 0.8 * size[1])
    ImageDraw.Draw(picture).rectangle((0, 0.7 * size[1], *size), "#a9c4cf")
    ImageDraw.Draw(picture).ellipse(ball, "#d2452b")
    ImageDraw.Draw(mask).ellipse(ball, 255)
    return picture, mask


def uri_of(picture, file_format="PNG"):
    return to_data_uri(encode_picture(picture, file_format))


def pictured_brief():
    """It has its mask, so no saliency model is needed. The canvas has another shape, so the picture is cropped."""
    picture, mask = map(uri_of, scene())
    return BRIEF | {"canvas": {"width": 300, "height": 300, "image": picture, "saliency": mask}}
