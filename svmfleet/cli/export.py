"""`svmfleet export`."""

import sys
from pathlib import Path

import click

from svmfleet.cli.terminal import reader_may_leave, tell
from svmfleet.core.errors import InputError
from svmfleet.storage import drafts


@click.command()
@click.argument("model_path", metavar="MODEL")
@click.option(
    "--format",
    "kind",
    type=click.Choice(["json", "libsvm"]),
    default="json",
    help="json (the default) covers any model; libsvm is for svm-scale and svm-predict.",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="For json a file, by default standard output. For libsvm a folder, by default MODEL-libsvm here.",
)
@click.option("--overwrite", is_flag=True, help="Replace the files of an earlier export.")
def export(model_path: str, kind: str, out: Path | None, overwrite: bool) -> None:
    """Write a model for other programs to use.

    MODEL is a model file or its result folder.
    """
    from svmfleet.export.document import to_json
    from svmfleet.export.libsvm import KEY, to_libsvm
    from svmfleet.model.model import FILE_NAME, load

    model, source = load(model_path), Path(model_path).resolve()
    if kind == "libsvm":
        folder = out or Path(f"{source.name.removesuffix('.svmf')}-libsvm")
        if folder.is_file():
            raise InputError(f"A LIBSVM export is several files, so --out {folder} must be a folder.")
        _write({folder / name: text for name, text in to_libsvm(model).items()}, overwrite)
        tell(
            f"Wrote {folder}. Its {KEY} says what each target, index and label is. In that folder:",
            "  svm-scale -r target1.range ROWS > scaled",
            "  svm-predict scaled target1.model predictions",
        )
    elif out is not None:
        if out.is_file() and out.resolve() in (source, source / FILE_NAME):
            raise InputError(f"--out {out} would replace the model. Choose another file.")
        _write({out: to_json(model)}, overwrite)
    else:
        with reader_may_leave(sys.stdout):
            sys.stdout.write(to_json(model))


def _write(files: dict[Path, str], overwrite: bool) -> None:
    for path in files:
        if path.is_file() and not overwrite:
            raise InputError(f"{path} exists. Choose another --out, or replace it with --overwrite.")
        path.parent.mkdir(parents=True, exist_ok=True)
    with drafts(list(files)) as paths:
        for path, text in zip(paths, files.values(), strict=True):
            path.write_bytes(text.encode())
