"""The commands. Each imports its workflow when it runs, so that the others cost it no time."""

import atexit
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from seqkit.cli.compare import compare
from seqkit.cli.cross_validate import cross_validate
from seqkit.cli.explain import explain
from seqkit.cli.export import export
from seqkit.cli.serve import serve
from seqkit.cli.stream import stream_rows
from seqkit.cli.tune import TAKES_STRAY_ARGUMENTS, tune
from seqkit.errors import UserError
from seqkit.notes import collecting
from seqkit.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

RecipePath = Annotated[Path, typer.Argument(metavar="RECIPE", help="A YAML recipe.")]
RunPath = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe for its newest run.")]
DataPath = Annotated[str | None, typer.Argument(metavar="FILE", help="A data file, or - for standard input.")]
Overrides = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Override a key, as in train.epochs=2.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's own log lines.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE", help="Write the answers here, by its extension."),
]
GENERATION = "Text generation"


def _print_version(asked: bool) -> None:
    if asked:
        print(f"seqkit {__version__}")
        raise typer.Exit


@app.callback()
def _seqkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, judge and use recurrent networks from a few lines of YAML."""


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A data file.")],
    task: Annotated[
        str | None, typer.Option(metavar="T", help="The task, if the file does not tell.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COL", help="The column to predict.")] = None,
    horizon: Annotated[int | None, typer.Option(metavar="N", min=1, help="Steps to forecast.")] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="RECIPE", help="Write the recipe here.")
    ] = None,
) -> None:
    """Look at a data file, and write a recipe that trains as it stands."""
    import shlex

    from seqkit.cli import console
    from seqkit.workflows.init import init

    draft = init(file, task, target, horizon, output)
    console.warnings(draft.notes)
    console.say("Guessed:")
    for guessed in draft.guesses:
        console.say(f"  {guessed}")
    if output:
        console.say(f"Wrote {output}. Next: seqkit train {shlex.quote(str(output))}")
    else:
        print(draft.text, end="")
        console.say("Next: save it with -o recipe.yaml, then run seqkit train recipe.yaml")


@app.command()
def check(
    recipe: RecipePath, overrides: Overrides = None, as_json: AsJson = False, verbose: Verbose = False
) -> None:
    """Show how a recipe and its data are understood. Trains nothing."""
    from seqkit.cli import console
    from seqkit.cli.check import show_understood
    from seqkit.workflows.check import check

    understood = check(recipe, overrides or [], verbose)
    console.warnings(understood["warnings"])
    (console.as_json if as_json else show_understood)(understood)


@app.command()
def train(
    recipe: RecipePath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder; by default runs/NAME.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="Go on from this run's weights.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from the last checkpoint.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train a network, score it beside a baseline, and write a run folder."""
    from seqkit.cli import console
    from seqkit.cli.progress import watching
    from seqkit.training.progress import describe_devices
    from seqkit.workflows.train.command import train

    with watching() as watch:
        run = train(recipe, out, overrides or [], watch, verbose, start, resume, console.say)
    if run is None:
        console.say("This worker has done its part. The chief has the run.")
        return
    training = run.manifest["training"]
    kept = f"kept epoch {training['kept_epoch']} of {training['epochs']}"
    more = f" The last fit went on for {n} more." if (n := training["last_fit_epochs"]) else ""
    devices = describe_devices(training["device"], training["devices"])
    console.say(f"Training {training['stopped']}, and {kept}.{more} It ran on {devices}.")
    console.scores(run.metrics, as_json)
    console.advice(run.metrics["advice"])
    console.say(f"Saved in {run.path}")


@app.command()
def evaluate(run: RunPath, file: DataPath = None, output: Output = None, as_json: AsJson = False) -> None:
    """Score a run on a file, or show its held-out scores."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.evaluate import evaluate
    from seqkit.workflows.predict import check_output

    console.heed_ctrl_c()
    folder = RunFolder.open(run)
    check_output(folder, file, output)
    evaluation = evaluate(folder, file, with_predictions=output is not None)
    if evaluation.answers is not None:
        with _warning():
            console.answers(evaluation.answers, output)
    console.scores(evaluation.result, as_json)


@app.command()
def predict(
    run: RunPath,
    file: DataPath = None,
    output: Output = None,
    text: Annotated[
        str | None, typer.Option("--text", "--prompt", help="One text, in place of a file.")
    ] = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the answers, as .png or .svg.")
    ] = None,
    threshold: Annotated[
        float | None, typer.Option(help="The rare label's probability, or the anomaly score, to flag from.")
    ] = None,
    beam: Annotated[int | None, typer.Option(help="Translations to keep in the search.")] = None,
    length: Annotated[int | None, typer.Option(help="Tokens to write.", rich_help_panel=GENERATION)] = None,
    temperature: Annotated[
        float | None,
        typer.Option(help="0 is safest, 1 is as learned; default 0.8.", rich_help_panel=GENERATION),
    ] = None,
    top_k: Annotated[
        int | None, typer.Option(help="Draw from the K likeliest.", rich_help_panel=GENERATION)
    ] = None,
    top_p: Annotated[
        float | None,
        typer.Option(help="Draw from the likeliest that add up to P.", rich_help_panel=GENERATION),
    ] = None,
    samples: Annotated[int | None, typer.Option(help="How many texts.", rich_help_panel=GENERATION)] = None,
    seed: Annotated[
        int | None, typer.Option(help="Makes the text repeat.", rich_help_panel=GENERATION)
    ] = None,
) -> None:
    """Predict for a file, continue a series, or write text."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.tasks.options import PredictOptions
    from seqkit.workflows.predict import check_output, predict

    console.heed_ctrl_c()
    folder = RunFolder.open(run)
    check_output(folder, file, output)
    with _warning() as notes:
        options = PredictOptions(length, temperature, top_k, top_p, samples, seed, threshold, beam)
        if plot:
            from seqkit.workflows.plot import predict_and_plot

            answers = predict_and_plot(folder, file, text, options, plot)
            console.say(f"Drew {plot}")
        else:
            answers = predict(folder, file, text, options)
        if output or not as_json:
            console.answers(answers, output, prose=folder.task.task_layout.plain_text)
    if as_json:
        console.as_json({"run": str(folder.path), "answers": console.as_records(answers), "warnings": notes})


app.command(context_settings=TAKES_STRAY_ARGUMENTS)(tune)
app.command()(cross_validate)
app.command()(explain)
app.command()(compare)
app.command()(serve)
app.command()(export)
app.command("stream")(stream_rows)


@contextmanager
def _warning() -> Iterator[list[str]]:
    from seqkit.cli import console

    with collecting() as notes:
        yield notes
    console.warnings(notes)


def main() -> None:
    from seqkit.cli.progress import showing_files
    from seqkit.workflows import tensorflow_setup

    tensorflow_setup.owns_process = True
    # Libraries make millions of lasting objects as they load. Searching them for garbage, then and at
    # exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        with showing_files():
            app(prog_name="seqkit")  # Typer turns Ctrl-C into status 130, and a closed pipe into silence
    except UserError as error:
        message = str(error)
        print(message if error.file or error.key else message[0].upper() + message[1:], file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"{error.filename or 'seqkit'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(1)
