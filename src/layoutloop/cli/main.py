"""The `layoutloop` command. Each subcommand imports what it needs itself, which keeps start-up short."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from layoutloop.errors import exit_on_user_error

app = typer.Typer(
    help="Train layout generators, a judge and an aligned model.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Workspace = Annotated[Path, typer.Option(metavar="DIR", help="The workspace.")]


class Protocol(StrEnum):
    RALF = "ralf"
    UNI_LAYOUT = "uni-layout"


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[str | None, typer.Option(metavar="NAME", help="smoke, demo (the default) or cpu.")] = None,
) -> None:
    """Make a workspace, or restore the links and the graph of an existing one."""
    from layoutloop.scaffold.workspace import init_workspace

    init_workspace(folder, preset)
    print(f"{folder} is ready: edit its params.yaml, then run `layoutloop run` in it")


@app.command()
def run(
    stage: Annotated[str | None, typer.Argument(help="Run only this stage and what it needs.")] = None,
    workspace: Workspace = Path(),
) -> None:
    """Run the stages that are stale, under Prefect."""
    from layoutloop.cli.run import run_pipeline

    run_pipeline(workspace.resolve(), stage)


@app.command()
def status(workspace: Workspace = Path()) -> None:
    """Say which stages are up to date, stale or waiting, and why."""
    from layoutloop.cli.status import describe_stages

    print("\n".join(describe_stages(workspace.resolve())))


@app.command()
def metrics(
    layouts: Annotated[Path, typer.Argument(metavar="LAYOUTS", help="A .json or .jsonl file.")],
    protocol: Annotated[Protocol, typer.Option(help="Whose definitions to follow.")],
    per_layout: Annotated[bool, typer.Option("--per-layout", help="Print a line for each layout.")] = False,
    reference: Annotated[Path | None, typer.Option(metavar="LAYOUTS", help="Real layouts, for Max IoU.")] = None,
) -> None:
    """Measure layouts. Needs no workspace."""
    from layoutloop.cli.metrics import metric_lines

    print("\n".join(metric_lines(layouts, protocol.value, per_layout, reference)))


def main() -> None:
    with exit_on_user_error():
        app()
