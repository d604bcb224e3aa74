"""The commands and their options. Each option has the name of the API argument that it feeds."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from typing import Any

from engine.cli import init

Option = tuple[str, dict[str, Any]]

_OPENING: list[Option] = [
    ("--data", {"metavar": "DIR", "help": "the input files (default: data/TASK)"}),
    ("--out", {"metavar": "DIR", "help": "results and the cache (default: build/TASK)"}),
    ("--memory", {"metavar": "SIZE", "help": "the memory budget, such as 1GB (default: half of the machine's)"}),
    ("--threads", {"metavar": "N", "type": int, "help": "default: one for each core"}),
    ("--variant", {"metavar": "NAME", "help": "a variant from the task's TOML file"}),
    ("--demo", {"action": "store_true", "help": "use the task's demo data, and build/TASK-demo"}),
    ("--sample", {"metavar": "SHARE", "type": float, "help": "work on this share of the entities, in OUT/sample"}),
]
_SCHEDULER: Option = ("--scheduler", {"metavar": "ADDRESS", "help": "run on the workers of this Dask scheduler"})
_ON_CLUSTERS = ("build", "validate", "audit", "predict")
_REPEATED = {"action": "append", "default": []}
_COMPARING: list[Option] = [
    ("--compare", {"metavar": "VARIANT", "nargs": "+", "action": "extend", "default": [], "help": "variants to add"}),
    ("--without", {"metavar": "FEATURES", "help": "measure what features such as 'team_*,age' are worth"} | _REPEATED),
    ("--no-audit", {"dest": "audit", "action": "store_false", "help": "skip the leak audit"}),
]

# For each command: what it does, an example, and its own options.
COMMANDS: dict[str, tuple[str, str, list[Option]]] = {
    "build": (
        "build what is stale; write submission.csv and save the models",
        "engine build --task churn --memory 1GB",
        [("--table", {"metavar": "NAME", "help": "build only this table and what it needs"})],
    ),
    "validate": (
        "score the task on its validation replay, beside its baselines",
        "engine validate --task churn --without 'spend_*'",
        _COMPARING,
    ),
    "audit": ("find features that see the future or the label", "engine audit --task churn", []),
    "shell": (
        "query the built tables in DuckDB's shell",
        "engine shell --task churn -c 'summarize features'",
        [("-c", {"dest": "sql", "metavar": "SQL", "help": "run this and leave"})],
    ),
    "plan": ("show the graph, what is stale and why", "engine plan --task churn", []),
    "score": (
        "check a submission against the task's rules, and score it against answers",
        "engine score --task churn submission.csv --answers answers.csv",
        [
            ("submission", {"nargs": "?", "help": "default: the one in OUT"}),
            ("--answers", {"metavar": "FILE", "help": "a file with the key and label of the validation's truth"}),
        ],
    ),
    "report": ("validate, and write report.html", "engine report --task churn", _COMPARING),
    "predict": (
        "score new files with the saved models; write predictions.csv",
        "engine predict --task churn --data march --reasons",
        [
            ("--model", {"metavar": "DIR", "help": "the saved models (default: OUT/model)"}),
            ("--reasons", {"action": "store_true", "help": "write each row's strongest reasons to reasons.csv"}),
        ],
    ),
}


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise ArgumentTypeError(f'"{text}" has no value. Write it as name=value')
    return name.strip(), value


def _add(parser: ArgumentParser, options: list[Option]) -> list[str]:
    return [parser.add_argument(flag, **about).dest for flag, about in options]


def make_parser() -> ArgumentParser:
    parser = ArgumentParser("engine", description="Features in DuckDB SQL, models in one memory budget, no leaks.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str, example: str) -> ArgumentParser:
        return commands.add_parser(
            name,
            help=purpose,
            description=f"{purpose[0].upper()}{purpose[1:]}.",
            epilog=f"example:\n  {example}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )

    init.add_options(add_command("init", init.PURPOSE, init.EXAMPLE))
    for name, (purpose, example, own) in COMMANDS.items():
        command = add_command(name, purpose, example)
        command.add_argument("--task", required=True, metavar="TASK", help="a task of this folder, or a built-in one")
        command.set_defaults(own=_add(command, own))
        command.set_defaults(opening=_add(command, _OPENING + [_SCHEDULER] * (name in _ON_CLUSTERS)))
        _add(command, [("--set", {"metavar": "NAME=VALUE", "type": _assignment, "help": "a parameter"} | _REPEATED)])
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser
