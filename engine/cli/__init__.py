"""The command line: a thin layer over the Python API."""

import os
import sys
from argparse import Namespace
from typing import NoReturn

from engine.cli import init
from engine.cli.arguments import make_parser
from engine.errors import EngineError
from engine.report.blocks import printable

INTERRUPTED = 130


def main() -> NoReturn:
    arguments = make_parser().parse_args()
    _prepare_process()
    try:
        status = _run(arguments)
    except EngineError as error:
        status = _fail(arguments, str(error), error.exit_status)
    except BrokenPipeError:
        os._exit(1)
    except OSError as error:
        status = _fail(arguments, f"{error.filename or 'engine'}: {error.strerror or error}.", 1)
    except KeyboardInterrupt:
        status = _fail(
            arguments, "Interrupted. Finished work is kept, and the next run goes on from there.", INTERRUPTED
        )
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)  # every file is closed by now, and unloading the libraries would only take time


def _prepare_process() -> None:
    """Choices that only the owner of a process may make."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")  # threads that spin are ten times slower on a busy machine
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    sys.meta_path.insert(0, _UnusedLibraries())


class _UnusedLibraries:
    """LightGBM and Arrow load these whenever they can. No command needs them, and they cost 1.5 s and 110 MB."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in ("sklearn", "pandas"):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _run(arguments: Namespace) -> int:
    if arguments.command == "init":
        return init.run(arguments)

    from engine.cli.progress import showing_progress
    from engine.project import open_task

    options = {name: value for name, value in vars(arguments).items() if name in arguments.opening}
    own = {name: value for name, value in vars(arguments).items() if name in arguments.own}
    with showing_progress() as progress:
        project = open_task(arguments.task, parameters=dict(arguments.set), progress=progress, **options)
        if arguments.command == "shell":
            return project.shell(arguments.sql, arguments.json)
        result = getattr(project, arguments.command)(**own)
    print(result.to_json() if arguments.json else result, flush=True)
    return 0 if result.ok else 1


def _fail(arguments: Namespace, message: str, status: int) -> int:
    print(printable(message), file=sys.stderr)
    for note in getattr(sys.exception(), "__notes__", ()):
        print(printable(note), file=sys.stderr)
    if arguments.json:
        import json

        print(json.dumps({"error": message}))
    return status
