"""Runs in Label Studio's own environment: `python launcher.py PORT SECRETS`.

Label Studio's command takes its secrets as arguments, moves to another port unasked, and logs invitation links.
"""

import json
import logging
import os
import sys
import threading
from contextlib import redirect_stdout, suppress
from pathlib import Path
from secrets import token_urlsafe
from typing import Any

_LEAD = "lead@layoutloop.localhost"
_FINISHED = """<!doctype html><title>Finished</title><body style="font: 16px sans-serif; margin: 3em">
<h1>This project is finished</h1><p>It needs no more answers. <a href="/projects/">See the open projects</a>."""


def _application() -> Any:
    import label_studio
    from django.core.wsgi import get_wsgi_application

    sys.path.insert(0, str(Path(label_studio.__file__).parent))
    os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
    logging.basicConfig(level=logging.ERROR)
    with redirect_stdout(None):
        application = get_wsgi_application()
    _log_only_faults()

    from core.urls import urlpatterns
    from django.http import HttpResponse, HttpResponseNotFound
    from django.urls import path

    # This route makes the server call GitHub, and has no switch.
    urlpatterns.insert(0, path("heidi-tips/", lambda _: HttpResponseNotFound()))
    _always_lock_tasks()
    _take_second_answers()
    _keep_answers_through_skips()
    _explain_finished_projects()
    urlpatterns.insert(0, path("layoutloop/locks/", lambda _: HttpResponse(status=204)))
    return application


def _log_only_faults() -> None:
    """Label Studio logs a traceback for everything that it does not find, such as a next task at the queue's end."""
    from django.http import Http404
    from rest_framework.exceptions import NotFound

    logging.getLogger("django.server").disabled = True
    logging.getLogger("django.request").setLevel(logging.ERROR)
    for handler in logging.getLogger().handlers:
        handler.addFilter(lambda _: not isinstance(sys.exception(), Http404 | NotFound))


def _always_lock_tasks() -> None:
    """Label Studio ignores locks for a request with filters, and a link to the form always sends some, if empty.

    On SQLite it also lets two requests at once take the same task.
    """
    from data_manager.actions import next_task

    unguarded, turn = next_task.get_next_task, threading.Lock()

    def get_next_task(user: Any, tasks: Any, project: Any, _has_filters: Any) -> Any:
        with turn:
            return unguarded(user, tasks, project, False)

    next_task.get_next_task = get_next_task


def _take_second_answers() -> None:
    """Two tabs share a lock, and Label Studio refuses a second answer that carries that lock's id."""
    from tasks.serializers import NextTaskSerializer

    NextTaskSerializer.get_unique_lock_id = lambda *_: None


def _keep_answers_through_skips() -> None:
    """An answer that is given after a skip, or left by Skip, would stay flagged as skipped, and go to a colleague."""
    from tasks.serializers import AnnotationSerializer

    store = AnnotationSerializer.update

    def update(serializer: Any, annotation: Any, changes: dict[str, Any]) -> Any:
        if annotation.was_cancelled and changes.get("was_cancelled"):  # what is ticked on a skip stays no answer
            return annotation
        return store(serializer, annotation, changes | ({"was_cancelled": False} if changes.get("result") else {}))

    AnnotationSerializer.update = update


def _explain_finished_projects() -> None:
    """A sync deletes them, and their links would end in "Runtime error"."""
    from core.urls import urlpatterns
    from django.http import HttpResponseGone
    from django.urls import path, register_converter
    from django.urls.converters import IntConverter
    from projects.models import Project

    class Gone(IntConverter):
        def to_python(self, value: str) -> str:
            if Project.objects.filter(pk=value).exists():
                raise ValueError  # Django then tries the next route
            return value

    def explain(*_: Any, **__: Any) -> Any:
        return HttpResponseGone(_FINISHED, headers={"Cache-Control": "no-store"})

    register_converter(Gone, "gone")
    urlpatterns[:0] = [path(route, explain) for route in ("projects/<gone:id>/", "projects/<gone:id>/<path:page>")]


def _migrate() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        print("preparing the database, which takes about a minute", file=sys.stderr)
        with redirect_stdout(None):
            call_command("migrate", verbosity=0)


def _write_secrets(path: Path, url: str) -> None:
    """If the file was lost, the lead gets a new password."""
    from organizations.models import Organization
    from users.models import User

    password = json.loads(path.read_bytes())["password"] if path.exists() else token_urlsafe(18)
    lead = User.objects.filter(email=_LEAD).first() or User.objects.create_user(email=_LEAD, password=password)
    if not lead.check_password(password):
        lead.set_password(password)
    team = Organization.objects.first() or Organization.create_organization(
        created_by=lead, title="layoutloop", legacy_api_tokens_enabled=True
    )
    lead.active_organization = team
    lead.save()
    invitation = f"{url}/user/signup/?token={team.token}"
    content = {"url": url, "user": _LEAD, "password": password, "token": lead.auth_token.key, "invitation": invitation}
    partial = path.with_suffix(".partial")
    partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")
    partial.replace(path)


def main(port: str, secrets: str) -> None:
    from django.core.servers.basehttp import run

    url, application = f"http://127.0.0.1:{port}", _application()
    _migrate()
    _write_secrets(Path(secrets), url)

    def announce(_: int) -> None:
        print(f"Label Studio is at {url}", f"Your login and your team's invitation link are in {secrets}", sep="\n")
        sys.stdout.flush()

    run("127.0.0.1", int(port), application, threading=True, on_bind=announce)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(*sys.argv[1:])
