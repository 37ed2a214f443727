"""The `layoutloop labels` commands."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer

from layoutloop.models import HELD_OUT, LAYOUT_MODELS

app = typer.Typer(
    help="Collect labels in Label Studio, or import your own.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Workspace = Annotated[Path, typer.Option(metavar="DIR", help="The workspace.")]
Every = Annotated[float | None, typer.Option(metavar="MINUTES", min=0.2, help="Repeat it, as a Prefect flow.")]
Compared = StrEnum("Compared", {name: name for name in (*LAYOUT_MODELS, HELD_OUT)})  # type: ignore[misc]


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N")] = 8080, workspace: Workspace = Path()
) -> None:
    """Run Label Studio on loopback until Ctrl-C. The first time, it is installed."""
    from layoutloop.label_commands.snapshot import vault_of
    from layoutloop.labeling.studio import server
    from layoutloop.store import paths

    workspace = workspace.resolve()
    server.serve(vault_of(workspace) / "label-studio", workspace / paths.STUDIO_SECRETS, port)


@app.command()
def sync(
    export: Annotated[list[Path] | None, typer.Option(metavar="FILE", help="A project's JSON export.")] = None,
    every: Every = None,
    ask_again: Annotated[bool, typer.Option("--ask-again", help="Redo the work of a lost clone.")] = False,
    workspace: Workspace = Path(),
) -> None:
    """Collect people's answers, and move each batch on. It also publishes new batches."""
    from layoutloop.label_commands.sync import sync_labels
    from layoutloop.tasks.stage import log_progress

    log_progress()
    synced = sync_labels(workspace.resolve(), export or (), ask_again)
    print(*synced.status, f"{synced.labels} human labels, of which {synced.imported} were imported now", sep="\n")
    if synced.labels or synced.waiting:
        print("to share and back up the answers, commit data/labels.dvc and run `dvc push`", flush=True)
    if every is not None:
        from layoutloop.cli.run import serve_annotation

        serve_annotation(workspace.resolve(), every)


@app.command()
def admit(
    batches: Annotated[list[str] | None, typer.Argument(metavar="[BATCH]...", help="By default, all.")] = None,
    workspace: Workspace = Path(),
) -> None:
    """Use batches that failed an audit. Each label is weighted by its agreement, and marked as not accepted."""
    from layoutloop.label_commands.sync import admit_batches
    from layoutloop.tasks.stage import log_progress

    log_progress()
    print(*admit_batches(workspace.resolve(), batches or ()), sep="\n")


@app.command("import")
def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="Layouts with `qualified`, or a CSV.")],
    credit: Annotated[str, typer.Option(metavar="TEXT", help="Who made the labels. Cards and reports name them.")],
    layouts: Annotated[Path | None, typer.Option(metavar="FILE", help="The layouts that a CSV names.")] = None,
    pictures: Annotated[Path | None, typer.Option(metavar="DIR", help="The flat pictures that a CSV names.")] = None,
    labelled_by: Annotated[Literal["human", "model", "rules"], typer.Option(help="Who or what judged.")] = "human",
    origin: Annotated[Literal["real", "synthetic"], typer.Option(help="Of their pictures and copy.")] = "real",
    workspace: Workspace = Path(),
) -> None:
    """Import your own verdicts or pairs. A CSV has the columns id,qualified[,faults] or better,worse."""
    from layoutloop.label_commands.imports import import_file

    print(*import_file(workspace.resolve(), file, layouts, credit, labelled_by, origin, pictures), sep="\n")


@app.command()
def withdraw(
    name: Annotated[str, typer.Argument(metavar="IMPORT", help="Its name, as `labels status` gives it.")],
    workspace: Workspace = Path(),
) -> None:
    """Stop using an import's labels or a source's verdicts. The journal keeps them."""
    from layoutloop.label_commands.imports import withdraw_import

    print(withdraw_import(workspace.resolve(), name))


@app.command()
def guidelines(workspace: Workspace = Path()) -> None:
    """Print the annotators' guidelines. They are for the workspace's faults, in Markdown with the pictures inside."""
    from layoutloop.params.labels import RubricParams
    from layoutloop.report.guidelines import guidelines as written
    from layoutloop.store import paths

    print(written(RubricParams.load(workspace / paths.PARAMS)), end="")


@app.command()
def status(workspace: Workspace = Path()) -> None:
    """List the batches and imports, as of the last sync. An open batch has its link, and who it waits for."""
    from layoutloop.label_commands.snapshot import cache_of, journal_of
    from layoutloop.labeling.journal import Journal
    from layoutloop.labeling.ledger import Ledger
    from layoutloop.labeling.status import describe_batches, describe_imports
    from layoutloop.params.labels import PeopleParams
    from layoutloop.store import paths

    journal, people = journal_of(workspace.resolve()), PeopleParams.load(workspace / paths.PARAMS)
    ledger = Ledger(journal, cache_of(journal))
    print(
        *describe_batches(ledger, people),
        *describe_imports(ledger),
        f"{ledger.label_count()} human labels" + (" besides the imports" if ledger.imports else ""),
        sep="\n",
    )
    if set(Journal(workspace / paths.LABEL_SNAPSHOT).names()) - set(journal.names()):
        print(f"{paths.LABEL_SNAPSHOT} holds more than this; `layoutloop labels sync` takes it in")


@app.command()
def compare(
    model: Annotated[list[Compared] | None, typer.Option(help="By default, generator and aligned.")] = None,
    briefs: Annotated[int, typer.Option(min=1, help="Test briefs, each answered by every model.")] = 200,
    workspace: Workspace = Path(),
) -> None:
    """Have people judge several models' layouts blind. That gives each model's Human Pass Rate."""
    from layoutloop.label_commands.snapshot import merged_journal, owner_of
    from layoutloop.label_sampling import open_comparison
    from layoutloop.labeling.ledger import Ledger

    names = [str(name) for name in model or ("generator", "aligned")]
    with merged_journal(workspace.resolve()) as journal:
        batch = open_comparison(workspace.resolve(), Ledger(journal), names, briefs, owner_of(workspace))
    print(f"{batch} is open; `layoutloop labels sync` publishes it, and gives the rates once it is accepted")
