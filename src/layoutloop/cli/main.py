"""The `layoutloop` command. Each subcommand imports what it needs itself, which keeps start-up short."""

import sys
from contextlib import chdir, nullcontext
from pathlib import Path
from typing import Annotated, Literal

import typer

from layoutloop.cli import design, labels
from layoutloop.cli.design import Fonts, Kit
from layoutloop.cli.labels import Every, Workspace
from layoutloop.errors import UserError, exit_on_user_error
from layoutloop.params.formats import Format

app = typer.Typer(
    help="Train layout models on your own data, and make posters with them.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(design.app)
app.add_typer(labels.app, name="labels")


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR")],
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="tune, smoke, demo (the default), cpu, publaynet, small-vlm or paper."),
    ] = None,
    designs: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Past ads to learn a brand from: PPTX, PSD or styled JSON.")
    ] = None,
) -> None:
    """Make a workspace, or update a cloned or older one. It then says what would run again."""
    from layoutloop.cli.status import describe_new_methods, describe_reruns
    from layoutloop.scaffold.upgrade import lack_for_migration, mend_first_release_files
    from layoutloop.scaffold.workspace import init_workspace
    from layoutloop.store import paths
    from layoutloop.store.graph import is_workspace, only_run_in

    if is_workspace(folder) and (lack := lack_for_migration(folder)):
        if (folder / paths.SAMPLES).exists():
            raise UserError(lack)
        mend_first_release_files(folder)
        print(lack)  # no error, so that `init . && dvc pull` goes on in a fresh clone
        return
    with only_run_in(folder) if is_workspace(folder) else nullcontext():
        added = init_workspace(folder, preset, designs)
    if added:
        print(f"params.yaml has new keys: {', '.join(added)}")
    for line in describe_new_methods(folder):
        print(line)
    is_new_brand = designs and not (folder / paths.LOCK).exists()
    print(f"{folder} is ready: run `layoutloop run` in it" if is_new_brand else "\n".join(describe_reruns(folder)))


@app.command()
def run(
    stage: Annotated[str | None, typer.Argument(help="Run only this stage and what it needs.")] = None,
    every: Every = None,
    force: Annotated[bool, typer.Option("--force", help="Rerun STAGE even if it is up to date.")] = False,
    workspace: Workspace = Path(),
) -> None:
    """Run the stages that are stale, under Prefect."""
    from layoutloop.cli.run import run_pipeline, serve_pipeline

    if force and (stage is None or every is not None):
        raise UserError("--force reruns one stage, once; name the stage, and leave out --every")
    if every is None:
        run_pipeline(workspace.resolve(), stage, force)
    else:
        serve_pipeline(workspace.resolve(), stage, every)


@app.command()
def monitor(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Move the workspace's address there.")] = None,
    workspace: Workspace = Path(),
) -> None:
    """Show the workspace's runs in Prefect. Its pages are served on this machine's loopback."""
    from layoutloop.cli.run import show_runs

    show_runs(workspace.resolve(), port)


@app.command()
def deploy(
    pool: Annotated[str, typer.Option(metavar="NAME", help="A process work pool on the server at PREFECT_API_URL.")],
    every: Annotated[float | None, typer.Option(metavar="MINUTES", min=0.2, help="Schedule the pipeline.")] = None,
    labels_every: Annotated[float | None, typer.Option(metavar="MINUTES", min=0.2, help="Schedule the sync.")] = None,
    workspace: Workspace = Path(),
) -> None:
    """Hand the pipeline and `labels sync` to a Prefect work pool. It prints the deployments' names."""
    from layoutloop.cli.run import deploy_flows

    print("\n".join(deploy_flows(workspace.resolve(), pool, every, labels_every)))


@app.command()
def status(workspace: Workspace = Path()) -> None:
    """Say which stages would run, and why."""
    from layoutloop.cli.status import describe_stages
    from layoutloop.label_commands.snapshot import has_new_picks

    print("\n".join(describe_stages(workspace.resolve())))
    if has_new_picks(workspace):
        print("the web page has new picks, which `layoutloop run` takes in first", file=sys.stderr)


@app.command()
def export(
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")], workspace: Workspace = Path()
) -> None:
    """Write the models and their settings to one folder. --workspace takes that folder on any machine."""
    from layoutloop.model_export import export_models

    print(f"{out} has the models {', '.join(export_models(workspace, out))}")


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes a free one.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Beyond loopback, set LAYOUTLOOP_TOKEN.")] = "127.0.0.1",
    fonts: Fonts = None,
    brand: Kit = None,
    workspace: Workspace = Path(),
) -> None:
    """Serve a web page and an HTTP API that make posters. It uses a workspace, an export or the starter models.

    With serve.picks on, picking needs the sign-in link that it prints, or LAYOUTLOOP_TOKEN.
    """
    from layoutloop.cli import serving

    serving.serve(workspace, host, port, fonts or (), brand)


@app.command()
def compare(
    first: Annotated[str, typer.Argument(metavar="RUN", help="A run's number or name, a git commit, or `workspace`.")],
    second: Annotated[str, typer.Argument(metavar="RUN")],
    workspace: Workspace = Path(),
) -> None:
    """Compare two runs. It shows the params that differ, the headline figures, and the same briefs side by side."""
    from layoutloop.flows.comparison import compare_runs

    print("\n".join(compare_runs(workspace.resolve(), [first, second])))


@app.command()
def experiment(name: Literal["evaluator", "alignment", "diffusion"], workspace: Workspace = Path()) -> None:
    """Run an experiment on the workspace's models. Finished variants are kept, so it resumes.

    evaluator, alignment: Uni-Layout's ablations.

    diffusion: UniLayDiff's network beside ours, and its ablations.
    """
    from layoutloop.store.graph import only_run_in
    from layoutloop.tasks.stage import log_progress

    log_progress()
    with only_run_in(workspace.resolve()), chdir(workspace):
        from layoutloop.flows.experiments import require_inputs, run_experiment

        require_inputs(Path.cwd(), name)
        print(run_experiment(name), end="")


@app.command()
def selftest(
    backbone: Annotated[
        Path | None, typer.Option(help="A copy of small-vlm's model, if the Hub is out of reach.")
    ] = None,
) -> None:
    """Try everything that uses a GPU, at a small size. It prints pass or fail, and a rate, for each part."""
    from layoutloop.flows.selftest import run_checks

    raise typer.Exit(0 if run_checks(str(backbone.resolve()) if backbone else None) else 1)


@app.command()
def convert(
    source: Annotated[Path, typer.Argument(metavar="SOURCE", help="A data set's folder, or one annotation file.")],
    format: Annotated[
        Format | None, typer.Option(case_sensitive=False, help="The source's format. A .pptx or .psd needs none.")
    ] = None,
    boxes: Annotated[str | None, typer.Option(metavar="xyxy|xywh", help="Required for uni-layout.")] = None,
    units: Annotated[str | None, typer.Option(metavar="pixels|fractions", help="Of the boxes.")] = None,
    boxes_on: Annotated[
        str | None, typer.Option(metavar="stored|upright", help="How the boxes lie on a picture that EXIF turns.")
    ] = None,
    domain: Annotated[str | None, typer.Option(metavar="NAME", help="By default, as its classes suggest.")] = None,
    renamings: Annotated[list[str] | None, typer.Option("--class", metavar="OLD=NEW", help="Rename a class.")] = None,
    files: Annotated[str | None, typer.Option(metavar="PATTERN", help="Read only these annotation files.")] = None,
    revision: Annotated[str | None, typer.Option(metavar="COMMIT", help="SOURCE is OWNER/NAME on the Hub.")] = None,
    save_pictures: Annotated[Path | None, typer.Option(metavar="DIR", help="Write the pictures there.")] = None,
) -> None:
    """Print a data set as JSONL layouts. Needs no workspace."""
    from layoutloop.cli.convert import print_layouts

    settings = {
        "format": format,
        "boxes": boxes,
        "domain": domain,
        "files": files,
        "revision": revision,
    }
    print_layouts({"path": source, "units": units, "boxes_on": boxes_on, **settings}, renamings or [], save_pictures)


@app.command()
def metrics(
    layouts: Annotated[Path, typer.Argument(metavar="LAYOUTS", help="A .json or .jsonl file.")],
    protocol: Annotated[Literal["ralf", "layoutdit", "uni-layout"], typer.Option(help="Whose definitions to follow.")],
    per_layout: Annotated[bool, typer.Option("--per-layout", help="Print a line for each layout.")] = False,
    reference: Annotated[Path | None, typer.Option(metavar="LAYOUTS", help="Real layouts, for Max IoU.")] = None,
) -> None:
    """Measure layouts. Needs no workspace."""
    from layoutloop.cli.metrics import metric_lines

    print("\n".join(metric_lines(layouts, protocol, per_layout, reference)))


def main() -> None:
    with exit_on_user_error():
        app()
