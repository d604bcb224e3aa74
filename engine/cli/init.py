"""The options of `engine init`. Each has the name of the argument of `init_task` that it feeds."""

from argparse import ArgumentParser, Namespace

PURPOSE = "write a task for your own files, or copy a built-in one"
EXAMPLE = "engine init --task churn --kind time orders.csv --entity customer_id --horizon 30"
_COLUMNS = {
    "--entity": "whom each row is about; for flat, rows of one entity share a fold",
    "--time": "when each row happened (time, recommend)",
    "--known-at": "when each row became known, if that is later (time)",
    "--item": "what the user took (recommend)",
    "--label": "what to predict (flat), or to sum over the horizon (time; default: churn)",
    "--key": "what names each row (flat)",
}


def add_options(command: ArgumentParser) -> None:
    add = command.add_argument
    add("--task", required=True, metavar="TASK", help="the new task's name")
    add("--json", action="store_true", help="print the result as JSON")
    own = [
        add("files", nargs="*", metavar="FILE", help="CSV or parquet, or a folder of one table's parts"),
        add("--data", metavar="DIR", help="take every table of this folder (default: data/TASK)"),
        add("--kind", choices=("time", "recommend", "flat"), help="entities over time, recommendation, or one table"),
        add("--from", dest="copy", metavar="TASK", help="copy this built-in task, with its demo data"),
        *(add(flag, metavar="COLUMN", help=about) for flag, about in _COLUMNS.items()),
        add("--horizon", metavar="DAYS", help="how far ahead to predict, such as 30 or 4w (time, recommend)"),
        add("--static", metavar="TABLE", help="a table of what never changes about each entity (time)"),
        add("--objective", choices=("binary", "multiclass", "regression"), help="default: by the label (flat)"),
        add("--date-order", choices=("day first", "month first"), help="for dates that read both ways"),
        add("--encoding", metavar="NAME", help="for files that are not UTF-8, such as windows-1250"),
        add("--memory", metavar="SIZE", help="the memory for reading the files (default: half of the machine's)"),
        add("--threads", metavar="N", type=int, help="default: one for each core"),
    ]
    command.set_defaults(own=[option.dest for option in own])


def run(arguments: Namespace) -> int:
    from engine.starters import init_task

    started = init_task(arguments.task, **{name: getattr(arguments, name) for name in arguments.own})
    print(started.to_json() if arguments.json else started, flush=True)
    return 0
