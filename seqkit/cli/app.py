"""The commands. Each imports its workflow when it runs, to keep start-up fast."""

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
from seqkit.cli.tune import ALLOW_EXTRA_ARGS, tune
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
RunPath = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run folder, or a recipe to use its newest run.")
]
DataPath = Annotated[str | None, typer.Argument(metavar="FILE", help="A data file, or - for standard input.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a recipe key, as in train.epochs=2."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show TensorFlow's log messages.")]
Output = Annotated[
    Path | None,
    typer.Option("-o", "--output", metavar="FILE", help="Write the predictions, in the extension's format."),
]
GENERATION = "Text generation"


def _print_version(requested: bool) -> None:
    if requested:
        print(f"seqkit {__version__}")
        raise typer.Exit


@app.callback()
def _seqkit(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Train, evaluate and serve recurrent networks from a few lines of YAML."""


@app.command()
def init(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A data file.")],
    task: Annotated[
        str | None, typer.Option(metavar="T", help="The task. Default: inferred from the file.")
    ] = None,
    target: Annotated[str | None, typer.Option(metavar="COL", help="The target column to predict.")] = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Forecast horizon, in steps.")
    ] = None,
    output: Annotated[
        Path | None, typer.Option("-o", "--output", metavar="RECIPE", help="Write the recipe to this file.")
    ] = None,
) -> None:
    """Inspect a data file and write a recipe that is ready to train."""
    import shlex

    from seqkit.cli import console
    from seqkit.workflows.init import init

    draft = init(file, task, target, horizon, output)
    console.print_notes(draft.notes)
    console.say("Guessed:")
    for guess in draft.guesses:
        console.say(f"  {guess}")
    if output:
        console.say(f"Wrote {output}. Next: seqkit train {shlex.quote(str(output))}")
    else:
        print(draft.text, end="")
        console.say("Next: save it with -o recipe.yaml, then run seqkit train recipe.yaml")


@app.command()
def check(
    recipe: RecipePath, overrides: Overrides = None, as_json: AsJson = False, verbose: Verbose = False
) -> None:
    """Validate a recipe, and show its columns, splits, layers and settings without training."""
    from seqkit.cli import console
    from seqkit.cli.check import show_check
    from seqkit.workflows.check import check

    summary = check(recipe, overrides or [], verbose)
    console.print_notes(summary["warnings"])
    (console.print_json if as_json else show_check)(summary)


@app.command()
def train(
    recipe: RecipePath,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The run folder to write. Default: runs/NAME.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option("--from", metavar="RUN", help="Fine-tune from this run's weights.")
    ] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Resume from the last checkpoint.")] = False,
    overrides: Overrides = None,
    as_json: AsJson = False,
    verbose: Verbose = False,
) -> None:
    """Train a network, score it against a baseline, and save a run folder."""
    from seqkit.cli import console
    from seqkit.cli.progress import training_progress
    from seqkit.training.progress import describe_devices
    from seqkit.workflows.train.command import train

    with training_progress() as on_progress:
        run = train(recipe, out, overrides or [], on_progress, verbose, start, resume, console.say)
    if run is None:
        console.say("This worker has finished. The chief saves the run.")
        return
    training = run.manifest["training"]
    kept = f"kept epoch {training['kept_epoch']} of {training['epochs']}"
    last_fit = f" The last fit ran for {n} more." if (n := training["last_fit_epochs"]) else ""
    devices = describe_devices(training["device"], training["devices"])
    console.say(f"Training {training['stopped']}, and {kept}.{last_fit} It ran on {devices}.")
    console.print_scores(run.metrics, as_json)
    console.print_advice(run.metrics["advice"])
    console.say(f"Saved in {run.path}")


@app.command()
def evaluate(run: RunPath, file: DataPath = None, output: Output = None, as_json: AsJson = False) -> None:
    """Score a run on a labelled file, or show its held-out scores."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.workflows.evaluate import evaluate
    from seqkit.workflows.predict import check_output

    console.enable_ctrl_c()
    folder = RunFolder.open(run)
    check_output(folder, file, output)
    evaluation = evaluate(folder, file, with_predictions=output is not None)
    if evaluation.answers is not None:
        with _printing_notes():
            console.write_predictions(evaluation.answers, output)
    console.print_scores(evaluation.result, as_json)


@app.command()
def predict(
    run: RunPath,
    file: DataPath = None,
    output: Output = None,
    text: Annotated[
        str | None, typer.Option("--text", "--prompt", help="One input text or prompt, instead of a file.")
    ] = None,
    as_json: AsJson = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plot the predictions to a .png or .svg file.")
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(help="Decision threshold on the rare label's probability or the anomaly score."),
    ] = None,
    beam: Annotated[int | None, typer.Option(help="Beam width of a translation's beam search.")] = None,
    length: Annotated[
        int | None, typer.Option(help="Number of tokens to generate.", rich_help_panel=GENERATION)
    ] = None,
    temperature: Annotated[
        float | None,
        typer.Option(
            help="Sampling temperature: 0 is greedy, 1 is the model's distribution. Default: 0.8.",
            rich_help_panel=GENERATION,
        ),
    ] = None,
    top_k: Annotated[
        int | None,
        typer.Option(help="Top-k sampling: keep the K most likely tokens.", rich_help_panel=GENERATION),
    ] = None,
    top_p: Annotated[
        float | None,
        typer.Option(
            help="Nucleus sampling: keep the most likely tokens with a total probability of P.",
            rich_help_panel=GENERATION,
        ),
    ] = None,
    samples: Annotated[
        int | None,
        typer.Option(help="Number of texts to generate for each prompt.", rich_help_panel=GENERATION),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Random seed, for reproducible text.", rich_help_panel=GENERATION)
    ] = None,
) -> None:
    """Predict on a file, forecast a series, or generate text."""
    from seqkit.cli import console
    from seqkit.runs.folder import RunFolder
    from seqkit.tasks.options import PredictOptions
    from seqkit.workflows.predict import check_output, predict

    console.enable_ctrl_c()
    folder = RunFolder.open(run)
    check_output(folder, file, output)
    with _printing_notes() as notes:
        options = PredictOptions(length, temperature, top_k, top_p, samples, seed, threshold, beam)
        if plot:
            from seqkit.workflows.plot import predict_and_plot

            predictions = predict_and_plot(folder, file, text, options, plot)
            console.say(f"Wrote {plot}")
        else:
            predictions = predict(folder, file, text, options)
        if output or not as_json:
            console.write_predictions(predictions, output, plain_text=folder.task.task_layout.plain_text)
    if as_json:
        console.print_json(
            {"run": str(folder.path), "answers": console.to_records(predictions), "warnings": notes}
        )


app.command(context_settings=ALLOW_EXTRA_ARGS)(tune)
app.command()(cross_validate)
app.command()(explain)
app.command()(compare)
app.command()(serve)
app.command()(export)
app.command("stream")(stream_rows)


@contextmanager
def _printing_notes() -> Iterator[list[str]]:
    from seqkit.cli import console

    with collecting() as notes:
        yield notes
    console.print_notes(notes)


def main() -> None:
    from seqkit.cli.progress import file_progress
    from seqkit.workflows import tensorflow_setup

    tensorflow_setup.owns_process = True
    # Libraries create millions of long-lived objects on import. Garbage-collecting them, then and at
    # exit, would take a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="replace")  # type: ignore[union-attr]
    try:
        with file_progress():
            app(prog_name="seqkit")  # Typer turns Ctrl-C into status 130, and a closed pipe into silence
    except UserError as error:
        message = str(error)
        print(message if error.file or error.key else message[0].upper() + message[1:], file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        print(f"{error.filename or 'seqkit'}: {error.strerror or error}", file=sys.stderr)
        sys.exit(1)
